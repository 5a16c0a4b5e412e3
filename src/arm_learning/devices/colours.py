"""Which pixels count as a colour."""

import colorsys
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from arm_learning.devices.images import Frame
from arm_learning.devices.spots import window
from arm_learning.devices.tracker_settings import HUES
from arm_learning.errors import InputError

_HUE_TOLERANCE = 14  # degrees
_MIN_SATURATION = 0.25
_MIN_VALUE = 0.18


@dataclass(frozen=True)
class Colour:
    """A box in OpenCV's HSV space, and the direction in RGB along which the colour grows."""

    name: str
    low: tuple[float, float, float]
    high: tuple[float, float, float]
    axis: Frame
    conversion: int = cv2.COLOR_RGB2HSV

    def mask(self, frame: Frame) -> Frame:
        return cv2.inRange(cv2.cvtColor(frame, self.conversion), self.low, self.high)  # type: ignore[call-overload,unused-ignore]

    def strength(self, frame: Frame) -> Frame:
        """Linear in the pixels, so that an edge pixel's strength tells how far it is covered."""
        return (frame.astype(np.float32).reshape(-1, 3) @ self.axis).reshape(frame.shape[:2])

    @property
    def is_grey(self) -> bool:
        return self.name in ("white", "black")


def colour_named(name: str) -> Colour:
    """`name` is one of `COLOUR_NAMES`, or '#rrggbb'."""
    if name == "white":
        return Colour(name, (0, 0, 205), (180, 70, 255), np.ones(3, np.float32))
    if name == "black":
        return Colour(name, (0, 0, 0), (180, 255, 55), -np.ones(3, np.float32))
    if name in HUES:
        return _of_hue(name, *HUES[name], saturation=0.25 if name == "pink" else 0.42)
    hue, saturation, value = colorsys.rgb_to_hsv(*(byte / 255 for byte in bytes.fromhex(name[1:])))
    if saturation < _MIN_SATURATION or value < _MIN_VALUE:
        raise InputError(
            f"the colour {name} is too grey or dark to follow; use a vivid marker, "
            "or set colour to white or black"
        )
    return _of_hue(name, hue * 360, _HUE_TOLERANCE, saturation=max(0.6 * saturation, 0.18))


def colour_at(frame: Frame, x: float, y: float) -> Colour:
    patch, _, _ = window(frame, (x - 2, y - 2, x + 3, y + 3))
    pixels = np.atleast_3d(patch) * np.ones(3)
    rgb: Sequence[int] = np.median(pixels, axis=(0, 1)).astype(int).tolist()
    return colour_named("#" + bytes(rgb).hex())


def _of_hue(name: str, hue: float, tolerance: float, saturation: float) -> Colour:
    vivid = np.array(colorsys.hsv_to_rgb(hue / 360, 1, 1), np.float32)
    conversion = cv2.COLOR_RGB2HSV
    if not tolerance < hue < 360 - tolerance:
        # Hue wraps at red. Reading RGB as BGR mirrors the wheel, and moves red to 240°.
        conversion, hue = cv2.COLOR_BGR2HSV, (240 - hue) % 360
    low = ((hue - tolerance) / 2, saturation * 255, 0.8 * _MIN_VALUE * 255)
    return Colour(name, low, ((hue + tolerance) / 2, 255, 255), vivid - vivid.mean(), conversion)
