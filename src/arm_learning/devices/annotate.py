"""Draws what the tracker and the learner believe into the camera's image."""

import textwrap

import cv2
import numpy as np

from arm_learning.devices.images import Frame
from arm_learning.devices.tracker import Sighting

Point = tuple[float, float]

SEEN, PREDICTED, TARGET, DOUBT = (0, 230, 60), (0, 220, 255), (255, 70, 255), (255, 190, 0)
_LINE_HEIGHT = 18  # px, in an image 640 wide


def annotate(
    frame: Frame, sighting: Sighting, predicted: Point | None, target: Point | None, note: str = ""
) -> Frame:
    """A copy in RGB, with a ring on the seen hand, + on the predicted hand and × on the target."""
    picture = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB) if frame.ndim == 2 else frame.copy()
    zoom = max(picture.shape[1] / 640, 0.76)
    pen, line = round(2 * zoom), round(_LINE_HEIGHT * zoom)

    def mark(point: Point | None, colour: tuple[int, int, int], shape: int | None) -> None:
        if point is None or not np.all(np.abs(point) < 1e5):
            return
        pixel = round(point[0]), round(point[1])
        if shape is None:
            cv2.circle(picture, pixel, round(14 * zoom), colour, pen, cv2.LINE_AA)
        else:
            cv2.drawMarker(picture, pixel, colour, shape, round(16 * zoom), pen, cv2.LINE_AA)

    def write(text: str, left: float, row: int, colour: tuple[int, int, int]) -> None:
        place = round(left * zoom), row - line // 4
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(picture, text, place, font, 0.45 * zoom, colour, max(pen // 2, 1), cv2.LINE_AA)

    text = (note or sighting.reason).replace("×", "x")  # the font has only ASCII
    rows = textwrap.wrap(text, max(int(picture.shape[1] / (8.2 * zoom)), 10))
    picture[: line * len(rows)] //= 3
    picture[-line:] //= 3
    for number, row in enumerate(rows, 1):
        write(row, 6, number * line, DOUBT)
    for label, left, colour in (
        ("o seen", 6, SEEN),
        ("+ predicted", 75, PREDICTED),
        ("x target", 185, TARGET),
    ):
        write(label, left, picture.shape[0], colour)
    for spot in sighting.doubts:
        mark((spot.x, spot.y), DOUBT, None)
    mark(sighting.position, SEEN, None)
    mark(target, TARGET, cv2.MARKER_TILTED_CROSS)
    mark(predicted, PREDICTED, cv2.MARKER_CROSS)
    return picture
