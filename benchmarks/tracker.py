"""The tracker against plain whole-frame OpenCV: time a frame, accuracy, and real photos."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from arm_learning.devices.images import Frame
from arm_learning.devices.tag_finder import TagFinder, centre_of, dictionary_named, make_detector
from arm_learning.devices.tracker import Tracker
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.sim.marker_scene import MarkerScene, draw_disc, draw_tag
from benchmarks.harness import DATA, Table, check, race

Locate = Callable[[Frame], Any]

# The marker, its diameter or side in pixels, and the frame's width and height.
CASES = [
    ("colour", 10, 640, 480),
    ("colour", 24, 640, 480),
    ("colour", 70, 640, 480),
    ("aruco", 24, 640, 480),
    ("aruco", 50, 640, 480),
    ("aruco", 110, 640, 480),
    ("apriltag", 50, 640, 480),
    ("colour", 60, 1920, 1080),
    ("aruco", 120, 1920, 1080),
]


def run(seed: int, quick: bool) -> list[Table]:
    cv2.setNumThreads(1)
    rows = [_follow(seed, *case, count=18 if quick else 48) for case in CASES[: 7 if quick else 9]]
    note = (
        "A marker moves about 8 px a frame over a cluttered, blurred, noisy synthetic table; tags "
        "turn and are tilted by 25°. OpenCV is whole-frame `detectMarkers` with its defaults, or "
        "for colour an HSV threshold and the centroid of the largest contour. CPU time on one "
        f"thread, look-alike checks included; errors are RMS. OpenCV {cv2.__version__}."
    )
    header = ["marker", "size, px", "frame", "ms", "OpenCV, ms", "faster by"]
    tables = [Table("Following a marker", note, [*header, "error, px", "OpenCV, px"], rows)]
    photos = DATA / "marker_photos"
    return [*tables, photo_table(photos)] if photos.is_dir() else tables


def _follow(seed: int, marker: str, size: int, width: int, height: int, count: int) -> list[Any]:
    settings = TrackerSettings(marker=marker, colour="red")
    scene, start = MarkerScene(seed, width, height), np.random.default_rng(seed).uniform(0, 6)
    turns = start + np.arange(count) * 0.06
    truth = np.column_stack([width / 2 + 160 * np.cos(turns), height / 2 + 110 * np.sin(turns)])
    frames = [
        scene.photograph(
            draw_disc(scene.table(), x, y, size / 2)
            if marker == "colour"
            else draw_tag(scene.table(), x, y, size, settings.dictionary, turn=turn, tilt=0.44)
        )
        for (x, y), turn in zip(truth, turns, strict=True)
    ]
    plain = _plain_colour if marker == "colour" else _plain_tags(settings.dictionary, 0)

    def ours() -> list[Any]:
        tracker = Tracker(settings)
        return [tracker.update(frame).position for frame in frames]

    seconds, found = race({"ours": ours, "plain": lambda: [plain(frame) for frame in frames]})
    found["plain"] = [centres[0] if centres else None for centres in found["plain"]]
    misses = {
        name: [
            np.hypot(*(true - at)) for true, at in zip(truth, ats, strict=True) if at is not None
        ]
        for name, ats in found.items()
    }
    check(len(misses["ours"]) >= 0.95 * count, f"the tracker sees the {marker} marker of {size} px")
    check(max(misses["ours"]) < 1, f"the {marker} marker of {size} px is placed within a pixel")
    times = [1000 * seconds[name] / count for name in ("ours", "plain")]
    errors = [float(np.sqrt(np.mean(np.square(misses[name])))) for name in ("ours", "plain")]
    return [marker, size, f"{width}×{height}", *times, times[1] / times[0], *errors]


def _plain_colour(frame: Frame) -> list[tuple[float, float]]:
    # Swapping red and blue keeps the hue from wrapping, which saves the peer a second threshold.
    mask = cv2.inRange(cv2.cvtColor(frame, cv2.COLOR_BGR2HSV), (112, 107, 40), (128, 255, 255))
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    moments = cv2.moments(max(contours, key=cv2.contourArea))
    return [(moments["m10"] / moments["m00"], moments["m01"] / moments["m00"])]


def _plain_tags(dictionary: str, marker_id: int) -> Locate:
    detect = make_detector(dictionary_named(dictionary))
    return lambda frame: [
        centre_of(corners)
        for found_id, corners in detect(cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY))
        if found_id == marker_id
    ]


def photo_table(folder: Path) -> Table:
    """`folder` holds OpenCV's test photo and the AprilTag project's, with their listed corners."""
    arucos = [
        (folder / "singlemarkersoriginal.jpg", "6X6_250", int(row[0]), row[1:])
        for row in np.loadtxt(folder / "derived_expected_corners.csv", delimiter=",", skiprows=1)
    ]
    apriltags = [
        (path.with_suffix(".jpg"), "36h11", 0, re.findall(r"\d+\.\d+", path.read_text()))
        for path in sorted(folder.glob("*.txt"))
    ]
    rows = []
    for name, cases in (("ArUco", arucos), ("AprilTag", apriltags)):
        totals = np.zeros(3, int)
        for photo, dictionary, marker_id, corners in cases:
            frame = cv2.cvtColor(cv2.imread(str(photo)), cv2.COLOR_BGR2RGB)
            listed = np.array([*map(centre_of, np.array(corners, float).reshape(-1, 4, 2))])
            ours = [spot[:2] for spot in TagFinder(dictionary, marker_id).find(frame)]
            theirs = _plain_tags(dictionary, marker_id)(frame)
            totals += len(listed), _matches(listed, ours), _matches(listed, theirs)
        check(totals[1] >= totals[2], f"at least as many {name} markers as OpenCV's defaults")
        rows.append([name, *totals.tolist()])
    note = (
        "Markers found within 2 px of their listed centres, in OpenCV's ArUco test photo and in "
        "three photos by NASA Kennedy from the AprilTag project."
    )
    return Table("Markers in photos", note, ["kind", "listed", "found", "OpenCV's defaults"], rows)


def _matches(listed: Frame, found: list[Any]) -> int:
    return sum(any(np.hypot(*(centre - at)) < 2 for at in found) for centre in listed)
