"""Finds blobs of one colour: coarsely in the whole frame, then each to a fraction of a pixel."""

import math

import cv2
import numpy as np

from arm_learning.devices.colours import Colour
from arm_learning.devices.images import Frame
from arm_learning.devices.spots import Spot, window
from arm_learning.errors import InputError

_MIN_RADIUS = 2.5  # px
_MAX_RADIUS_SHARE = 0.2  # of the frame's shorter side
_MIN_ROUNDNESS = 0.2  # below this it is a wire or an edge
_PALEST = 0.65  # of the marker's saturation, which dim light does not change
SIZE_RANGE = 2.0  # a marker's radius changes by less than this factor between sightings
_MAX_STRIDE = 10  # px; a coarser grid saves less than its wider margins cost
_MAX_BLOBS = 16
_SQUARE = np.ones((3, 3), np.uint8)


class ColourFinder:
    def __init__(self, colour: Colour) -> None:
        self._colour = colour
        self.name = f"{colour.name} marker"

    def find(self, frame: Frame, like: Spot | None = None, following: bool = False) -> list[Spot]:
        """Looks everywhere in every frame, so that a look-alike is noticed at once."""
        if frame.ndim == 2:
            if not self._colour.is_grey:
                raise InputError(
                    f"the images are grey, so a {self.name} cannot be seen; "
                    "use a white or black marker, an ArUco marker or an AprilTag"
                )
            frame = cv2.cvtColor(frame, cv2.COLOR_GRAY2RGB)
        height, width = frame.shape[:2]
        smallest, largest = _MIN_RADIUS, _MAX_RADIUS_SHARE * min(width, height)
        if like:
            smallest, largest = max(smallest, like.radius / SIZE_RANGE), like.radius * SIZE_RANGE
        if min(width, height) < _MAX_STRIDE:
            return []
        # A grid this fine cannot miss the smallest blob, or when following, one near its own size.
        fine = int(smallest * math.sqrt(2))
        stride = min(max(fine, round(like.radius)) if like and following else fine, _MAX_STRIDE)
        coarse = cv2.resize(
            frame, (0, 0), fx=1 / stride, fy=1 / stride, interpolation=cv2.INTER_NEAREST
        )
        boxes = [
            (x * stride, y * stride, (x + across) * stride, (y + down) * stride)
            for x, y, across, down in map(cv2.boundingRect, _outlines(self._colour.mask(coarse)))
            if max(across, down) * stride < 5 * largest
        ]
        boxes.sort(key=lambda box: (box[0] - box[2]) * (box[3] - box[1]))
        spots: list[Spot] = []
        for box in boxes[:_MAX_BLOBS]:
            spot = self._measure(frame, box, stride, smallest)
            if (
                spot
                and smallest <= spot.radius <= largest
                and spot.roundness >= _MIN_ROUNDNESS
                and not (like and spot.saturation < _PALEST * like.saturation)
                and all(spot.distance(other.x, other.y) > 1 for other in spots)
            ):
                spots.append(spot)
        if not like and spots:  # with no size to go by, only specks can be ruled out
            speck = max(spot.radius for spot in spots) / 3.5
            spots = [spot for spot in spots if spot.radius > speck]
        return spots

    def _measure(
        self, frame: Frame, box: tuple[int, int, int, int], stride: int, smallest: float
    ) -> Spot | None:
        margin = stride + 5
        patch, left, top = window(
            frame, (box[0] - margin, box[1] - margin, box[2] + margin, box[3] + margin)
        )
        outlines = _outlines(self._colour.mask(patch))
        if not outlines:
            return None
        outline = max(outlines, key=cv2.contourArea)
        x, y, across, down = cv2.boundingRect(outline)
        if max(across, down) < 1.5 * smallest:
            return None
        blob = np.zeros(patch.shape[:2], np.uint8)
        cv2.drawContours(blob, [outline], 0, (1,), cv2.FILLED)  # fills in a highlight
        cover = self._cover(patch, blob)
        if cover is None:
            return None
        moments = cv2.moments(cover)
        area, xx, xy, yy = (moments[key] for key in ("m00", "mu20", "mu11", "mu02"))
        longest = ((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy)) / area
        rgb = cv2.mean(patch, blob)[:3]
        x, y = x + left, y + top
        return Spot(
            left + moments["m10"] / area,
            top + moments["m01"] / area,
            radius=math.sqrt(area / math.pi),
            roundness=area / (4 * math.pi * max(longest, 1e-9)),
            at_edge=min(x, y) == 0 or x + across == frame.shape[1] or y + down == frame.shape[0],
            saturation=0.0 if self._colour.is_grey else 1 - min(rgb) / max(*rgb, 1),
        )

    def _cover(self, patch: Frame, blob: Frame) -> Frame | None:
        """How much of each pixel the marker covers, from 0 to 1."""
        core = cv2.erode(blob, _SQUARE)
        if not cv2.countNonZero(core):
            return None
        rim = cv2.dilate(blob, _SQUARE, iterations=2)
        surround = cv2.subtract(cv2.dilate(rim, _SQUARE), rim)
        strength = self._colour.strength(patch)
        inside, outside = cv2.mean(strength, core)[0], cv2.mean(strength, surround)[0]
        if inside - outside < 5:
            return None
        # Saturating at 20% and 80% keeps shading, on the marker or around it, from pulling.
        strength -= outside + 0.2 * (inside - outside)
        strength *= 1 / (0.6 * (inside - outside))
        np.minimum(strength, rim, out=strength)
        return np.maximum(strength, cv2.erode(core, _SQUARE), out=strength)


def _outlines(mask: Frame) -> list[Frame]:
    return list(cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
