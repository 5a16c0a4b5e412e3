"""How hand positions of one, two or three coordinates lie on a flat picture, and the way back."""

from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.views.tiles import extent

PLANES = {"xy": (0, 1), "xz": (0, 2), "yz": (1, 2)}


class Projection(NamedTuple):
    shown: tuple[int, ...]  # the coordinates that run across and up the picture
    y_down: bool

    @classmethod
    def choose(
        cls, places: Array, plane: str = "auto", y_axis: str = "auto", unit: str = ""
    ) -> "Projection":
        """By default, the plane that shows most of `places`, with y down for pixels."""
        dims = places.shape[1]
        shown = tuple(range(min(dims, 2)))
        if dims == 3 and plane != "auto":
            shown = PLANES[plane]
        elif dims == 3 and len(places) > 3:
            spread = np.cov(places.T)
            areas = {pair: np.linalg.det(spread[np.ix_(pair, pair)]) for pair in PLANES.values()}
            areas[0, 1] *= 4  # so that a picture does not flip between planes of a similar size
            shown = max(areas, key=areas.__getitem__)
        if y_axis != "auto":
            return cls(shown, y_axis == "down")
        if unit:
            return cls(shown, unit.lower().startswith(("px", "pix")))
        return cls(shown, dims == 2 and len(places) > 0 and _look_like_pixels(places))

    @property
    def labels(self) -> list[str]:
        return ["xyz"[axis] for axis in self.shown] + [""] * (2 - len(self.shown))

    def flatten(self, points: np.ndarray) -> np.ndarray:
        flat = np.zeros((len(points), 2), dtype=points.dtype)
        flat[:, : len(self.shown)] = points[:, self.shown]
        return flat

    def lift(self, flat: tuple[float, float], places: Array, hand: Array) -> list[float]:
        """The hand position under a point of the picture.

        A hidden coordinate comes from the plane of `places` if they lie in one, else from `hand`.
        """
        point = np.array(hand, dtype=float)
        point[list(self.shown)] = flat[: len(self.shown)]
        if len(point) == 3 and len(places) > 3:
            (hidden,) = {0, 1, 2} - set(self.shown)
            centre = places.mean(axis=0)
            across, depths = (places - centre)[:, self.shown], (places - centre)[:, hidden]
            slopes = np.linalg.lstsq(across, depths, rcond=None)[0]
            if np.std(across @ slopes - depths) < 0.025 * extent(places):
                # Tiles give the plane's tilt well, but its height only to half a tile.
                point[hidden] += (point - hand)[list(self.shown)] @ slopes
        return point.tolist()


def _look_like_pixels(places: Array) -> bool:
    """Only the picture's way up rests on this guess, and its axes are labelled either way."""
    low, middle = np.percentile(places, [10, 50], axis=0)
    return bool(low.min() >= 0 and middle.max() > 20)
