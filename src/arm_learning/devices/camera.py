"""Reads a webcam or a video file directly, for setups with no camera driver."""

import os
from pathlib import Path

import cv2

from arm_learning.devices.images import Frame, check_size
from arm_learning.errors import InputError

_USUAL_RATE = 30.0  # Hz, for a file that states none


class Camera:
    """`source` is a device such as /dev/video0, a webcam's number, or a video file."""

    def __init__(self, source: str, width: int = 640, height: int = 480) -> None:
        self._source = source
        path = Path(source).expanduser()
        self.is_file = os.path.isfile(path)
        if self.is_file or not source.isdecimal():
            if not os.path.exists(path):
                raise InputError(f"source {source} does not exist; is the camera plugged in?")
            if not os.access(path, os.R_OK):
                hint = "" if self.is_file else "; join the group `video`, and log in again"
                raise InputError(f"no permission to read {source}{hint}")
            backend = cv2.CAP_ANY if self.is_file else cv2.CAP_V4L2
            self._capture = cv2.VideoCapture(str(path.resolve()), backend)
        else:
            self._capture = cv2.VideoCapture(int(source[:4]))
        if not self._capture.isOpened():
            causes = "not a video" if self.is_file else "absent, busy or not a camera"
            raise InputError(f"cannot open source {source}: it is {causes}")
        if not self.is_file:
            self._capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
            self._capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.rate: float = rate if 0.1 <= rate <= 1000 else _USUAL_RATE

    def read(self) -> Frame:
        """The next frame. A webcam blocks until it has one."""
        delivered, frame = self._capture.read()
        if not delivered:
            if self.is_file:
                raise InputError(f"the video {self._source} has ended")
            raise InputError(f"the camera {self._source} gives no image; is it unplugged or busy?")
        check_size(frame.shape[1], frame.shape[0])
        return cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)

    def close(self) -> None:
        self._capture.release()
