"""Checks that the camera runs and the tracker finds the hand's marker."""

import contextlib
import time
from collections import Counter
from collections.abc import Iterator

from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.devices.camera import Camera
from arm_learning.devices.images import Frame
from arm_learning.devices.tracker import Sighting, Tracker
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError

_WARM_UP_FRAMES = 10  # while a webcam finds its exposure
_FRAMES = 30
_SLOWEST_RATE = 10.0  # Hz


class MarkerCheck:
    def __init__(self, settings: TrackerSettings) -> None:
        self._tracker = Tracker(settings)
        self.sightings: list[Sighting] = []

    def add(self, frame: Frame) -> None:
        self.sightings.append(self._tracker.update(frame))

    def finding(self) -> Finding:
        if self._tracker.picking:
            text = "no colour is set; set one, or click the marker in rqt_image_view on each run"
            return Finding(NOTE, "marker", text)
        seen = [sighting.position for sighting in self.sightings if sighting.position]
        share = f"seen in {len(seen)} of {len(self.sightings)} frames"
        if len(seen) >= 0.9 * len(self.sightings):
            return Finding(OK, "marker", f"{share}, at ({seen[-1][0]:.0f}, {seen[-1][1]:.0f})")
        why = Counter(each.reason for each in self.sightings if each.reason).most_common(1)[0][0]
        fix = "check the light, the view, and the tracker's marker and colour"
        return Finding(FAULT, "marker", f"{share}: {why}; {fix}")


def check_camera(settings: TrackerSettings) -> Iterator[Finding]:
    check = MarkerCheck(settings)
    try:
        with contextlib.closing(Camera(settings.source, settings.width, settings.height)) as camera:
            for _ in range(0 if camera.is_file else _WARM_UP_FRAMES):
                camera.read()
            started = time.monotonic()
            for _ in range(_FRAMES):
                frame = camera.read()
                check.add(frame)
            rate = camera.rate if camera.is_file else _FRAMES / (time.monotonic() - started)
    except InputError as error:
        yield Finding(FAULT, "camera", f"{error} (the tracker's source setting names the camera)")
        return
    text = f"{settings.source} gives {frame.shape[1]}×{frame.shape[0]} at {rate:.0f} Hz"
    if rate < _SLOWEST_RATE:
        yield Finding(NOTE, "camera", f"{text}; add light, since webcams slow down in the dark")
    else:
        yield Finding(OK, "camera", text)
    yield check.finding()
