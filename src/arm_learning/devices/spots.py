"""What the marker finders share. Whole coordinates are the centres of pixels, as in OpenCV."""

import math
from typing import NamedTuple, Protocol

from arm_learning.devices.images import Frame

#: While a marker is followed, costly searches for look-alikes run once in this many frames.
SURVEY_FRAMES = 8


class Spot(NamedTuple):
    """Something that looks like the marker."""

    x: float
    y: float
    radius: float  # of a disc with the same area
    roundness: float = 1.0  # an ellipse's short axis over its long one; less if not filled
    at_edge: bool = False
    saturation: float = 0.0

    def distance(self, x: float, y: float) -> float:
        return math.hypot(self.x - x, self.y - y)


class Finder(Protocol):
    name: str

    def find(self, frame: Frame, like: Spot | None = None, following: bool = False) -> list[Spot]:
        """Everything that could be the marker.

        `like` is the marker as last seen. If that was in the frame before, `following` lets the
        finder look only near it in most frames.
        """


def window(frame: Frame, box: tuple[float, float, float, float]) -> tuple[Frame, int, int]:
    """What the frame has of a box (left, top, right, bottom), and that part's left and top."""
    left, top, right, bottom = (max(int(edge), 0) for edge in box)
    return frame[top:bottom, left:right], left, top
