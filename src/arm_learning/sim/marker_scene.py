"""Synthetic camera frames with markers at exactly known places, to test and time the tracker."""

from collections.abc import Sequence

import cv2
import numpy as np

from arm_learning.devices.images import Frame
from arm_learning.devices.tag_finder import dictionary_named

_FINE = 8  # markers are drawn this many times larger, then averaged down


class MarkerScene:
    """An unevenly lit table with grey clutter. Draw on `table()`, then `photograph` it."""

    def __init__(self, seed: int, width: int = 640, height: int = 480) -> None:
        self._draw = np.random.default_rng(seed)
        shades = self._draw.uniform(110, 190, (6, 8, 1)) * (1.0, 0.97, 0.9)
        self._table = cv2.resize(shades.astype(np.uint8), (width, height))
        for _ in range(12):
            left, top = self._draw.integers(0, (width, height)).tolist()
            across, down = self._draw.integers(10, 90, 2).tolist()
            self._table[top : top + down, left : left + across] = self._draw.integers(30, 230)

    def table(self) -> Frame:
        return self._table.copy()

    def photograph(self, frame: Frame, noise: float = 3.0) -> Frame:
        """With a lens's blur and a sensor's noise, in grey levels."""
        blurred = cv2.GaussianBlur(frame, (0, 0), 0.7)
        grain = noise * self._draw.standard_normal(frame.shape, np.float32)
        return np.clip(blurred + grain + 0.5, 0, 255).astype(np.uint8)


def draw_disc(
    frame: Frame, x: float, y: float, radius: float = 10, rgb: Sequence[int] = (210, 35, 30)
) -> Frame:
    rows, columns = np.ogrid[-100:101, -100:101]
    sprite = np.dstack([np.full((201, 201, 3), rgb), 255 * (rows**2 + columns**2 <= 100**2)])
    return _paste(frame, sprite.astype(np.uint8), x, y, np.diag([radius / 100, radius / 100, 1]))


def draw_tag(
    frame: Frame,
    x: float,
    y: float,
    side: float = 40,
    dictionary: str = "4X4_50",
    marker_id: int = 0,
    turn: float = 0.0,
    tilt: float = 0.0,
) -> Frame:
    """A tag with a white margin, turned and then tilted away from a near camera, in radians."""
    codes = dictionary_named(dictionary)
    size = 20 * (codes.markerSize + 2)
    generate = getattr(codes, "generateImageMarker", None) or codes.drawMarker
    tag = np.pad(generate(marker_id, size), 20, constant_values=255) * 0.8 + 25
    sprite = np.dstack([tag, tag, tag, np.full_like(tag, 255)]).astype(np.uint8)
    cos, sin = side / size * np.cos(turn), side / size * np.sin(turn)
    perspective = np.array([[1, 0, 0], [0, np.cos(tilt), 0], [0, np.sin(tilt) / 400, 1]])
    return _paste(frame, sprite, x, y, perspective @ [[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _paste(frame: Frame, sprite: Frame, x: float, y: float, warp: Frame) -> Frame:
    """Blend in a square RGBA sprite, warped about its middle, with that middle at (x, y)."""
    half = int(len(sprite) * np.abs(warp[:2, :2]).max()) + 2
    left, top, middle = round(x) - half, round(y) - half, (len(sprite) - 1) / 2
    to_fine = np.diag([_FINE, _FINE, 1.0])
    to_fine[:2, 2] = _FINE * (np.array([x - left, y - top]) + 0.5) - 0.5
    centred = [[1, 0, -middle], [0, 1, -middle], [0, 0, 1]]
    sprite[..., :3] *= sprite[..., 3:] > 0
    fine = cv2.warpPerspective(sprite, to_fine @ warp @ centred, (2 * half * _FINE,) * 2)
    patch = cv2.resize(fine, (2 * half,) * 2, interpolation=cv2.INTER_AREA)
    under = frame[max(top, 0) : top + 2 * half, max(left, 0) : left + 2 * half]
    patch = patch[max(-top, 0) :, max(-left, 0) :][: under.shape[0], : under.shape[1]]
    under[:] = np.minimum(under * (1 - patch[..., 3:] / 255) + patch[..., :3] + 0.5, 255)
    return frame
