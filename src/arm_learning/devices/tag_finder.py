"""Finds one ArUco marker or AprilTag by its id, on OpenCV 4.5 to 5."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import cv2
import numpy as np

from arm_learning.devices.images import Frame
from arm_learning.devices.spots import SURVEY_FRAMES, Spot, window
from arm_learning.errors import InputError

_WORKING_CELL = 4.0  # px; a tag with larger cells is shrunk before it is searched for
_FINE_SPAN = 5.0  # px
_CORRECTABLE = {"36h11": 5, "36h10": 4, "25h9": 4, "16h5": 0}
_TUNING = {
    # Keep a tag's outline apart from that of its white margin.
    "minMarkerDistanceRate": 0.03,
    # Read the middle of each cell: its rim is blurred by its neighbours.
    "perspectiveRemovePixelPerCell": 8,
    "perspectiveRemoveIgnoredMarginPerCell": 0.25,
}
# One would do, but OpenCV 4.5 drops an outline that it finds only once.
_TWO_THRESHOLDS = {
    "adaptiveThreshWinSizeMin": 9,
    "adaptiveThreshWinSizeMax": 13,
    "adaptiveThreshWinSizeStep": 4,
}

# Where each edge is probed, and the least-squares line through the probes, at the edge's two ends.
_ALONG, _ACROSS = np.linspace(0.15, 0.85, 16), np.linspace(-1, 1, 13)
_LINE_ENDS = np.linalg.pinv(np.column_stack([1 - _ALONG, _ALONG]))

#: From a grey image to the four corners of each tag in it, with the tag's id.
Detector = Callable[[Frame], list[tuple[int, Frame]]]


def dictionary_named(name: str) -> Any:
    if not hasattr(cv2, "aruco"):
        raise InputError("this OpenCV has no aruco module; install opencv-contrib-python-headless")
    code = getattr(cv2.aruco, f"DICT_APRILTAG_{name}" if "h" in name else f"DICT_{name}")
    return cv2.aruco.getPredefinedDictionary(code)


def make_detector(dictionary: Any, **options: float) -> Detector:
    """OpenCV's detector, whose interface changed in 4.7. No options gives OpenCV's defaults."""
    aruco: Any = cv2.aruco
    modern = hasattr(aruco, "ArucoDetector")
    parameters = aruco.DetectorParameters() if modern else aruco.DetectorParameters_create()
    for name, value in options.items():
        setattr(parameters, name, value)
    detector = aruco.ArucoDetector(dictionary, parameters) if modern else None

    def detect(grey: Frame) -> list[tuple[int, Frame]]:
        if detector:
            corners, ids, _ = detector.detectMarkers(grey)
        else:
            corners, ids, _ = aruco.detectMarkers(grey, dictionary, parameters=parameters)
        if ids is None:
            return []
        return [(int(i), quad.reshape(4, 2)) for i, quad in zip(ids.flat, corners, strict=True)]

    return detect


class TagFinder:
    def __init__(self, dictionary: str, marker_id: int) -> None:
        codes = dictionary_named(dictionary)
        if marker_id >= len(codes.bytesList):
            last = len(codes.bytesList) - 1
            raise InputError(f"marker_id is {marker_id}, but {dictionary} has ids 0 to {last}")
        self.name = f"tag {marker_id} of {dictionary}"
        self._id = marker_id
        self._cells = codes.markerSize + 2
        self._frames = 0
        # OpenCV 4.5 corrects no bits of an AprilTag. With only 16 bits, correcting invents tags.
        codes.maxCorrectionBits = _CORRECTABLE.get(dictionary, codes.maxCorrectionBits)
        self._thorough = make_detector(codes, **_TUNING)
        self._quick = make_detector(codes, **_TUNING, **_TWO_THRESHOLDS)

    def find(self, frame: Frame, like: Spot | None = None, following: bool = False) -> list[Spot]:
        self._frames += 1
        if like and following:
            side = like.radius * math.sqrt(math.pi)
            scale = min(_WORKING_CELL * self._cells / side, 1.0)
            reach = 1.2 * side + 12 if self._frames % SURVEY_FRAMES else max(frame.shape)
            box = (like.x - reach, like.y - reach, like.x + reach, like.y + reach)
            spots = self._search(self._quick, *window(frame, box), scale=scale)
            if any(spot.distance(like.x, like.y) < 2 * side for spot in spots):
                return spots
        return self._search(self._thorough, frame)

    def _search(
        self, detect: Detector, patch: Frame, left: int = 0, top: int = 0, scale: float = 1.0
    ) -> list[Spot]:
        if min(patch.shape[:2]) * scale < self._cells:
            return []
        grey = patch if patch.ndim == 2 else cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY)
        small = grey if scale == 1 else cv2.resize(grey, (0, 0), fx=scale, fy=scale)
        spots: list[Spot] = []
        for found_id, corners in detect(small):
            if found_id == self._id:
                corners = (corners + 0.5) / scale - 0.5
                area = cv2.contourArea(corners)
                span = max(0.7 * math.sqrt(area) / self._cells, 1.8)  # short of the next cell
                if span > _FINE_SPAN:
                    corners, span = _sharpened(grey, corners, span), _FINE_SPAN
                x, y = centre_of(_sharpened(grey, corners, span))
                spot = Spot(left + x, top + y, math.sqrt(area / math.pi))
                if all(spot.distance(other.x, other.y) > spot.radius / 2 for other in spots):
                    spots.append(spot)
        return spots


def _sharpened(grey: Frame, corners: Frame, span: float) -> Frame:
    """Better corners: where lines meet that fit the outer edges, sought within `span` pixels."""
    edges = corners[[1, 2, 3, 0]] - corners
    outward = edges[:, ::-1] * (1, -1) / np.hypot(*edges.T)[:, None]  # the corners run clockwise
    places = corners[:, None] + edges[:, None] * _ALONG[:, None]
    probes = places[:, :, None] + outward[:, None, None] * (span * _ACROSS)[:, None]
    probes = probes.reshape(-1, len(_ACROSS), 2).astype(np.float32)
    levels = cv2.remap(grey, probes, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload,unused-ignore]
    rises = np.maximum(np.diff(levels.astype(float)), 0) ** 2 + 1e-6
    offsets = (rises @ (_ACROSS[1:] + _ACROSS[:-1]) * (span / 2) / rises.sum(axis=1)).reshape(4, -1)
    # How far each edge moves outward at its start and at its end.
    start, end = _LINE_ENDS @ offsets.T
    lines = [
        _join((*(corner + out * first), 1.0), (*(corner + edge + out * last), 1.0))
        for corner, edge, out, first, last in zip(corners, edges, outward, start, end, strict=True)
    ]
    meetings = np.array([_join(lines[i - 1], lines[i]) for i in range(4)])
    return meetings[:, :2] / meetings[:, 2:]


def centre_of(corners: Frame) -> tuple[float, float]:
    """Where the diagonals cross. Under perspective, the mean of the corners is not the centre."""
    a, b, c, d = ((x, y, 1.0) for x, y in corners.tolist())
    x, y, w = _join(_join(a, c), _join(b, d))
    return x / w, y / w


def _join(a: Sequence[float], b: Sequence[float]) -> tuple[float, float, float]:
    """In homogeneous coordinates: the line through two points, or the point on two lines."""
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
