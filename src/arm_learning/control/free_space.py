"""The poses that the arm may take, and straight routes between them."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array, Vector

_CLEARANCE = 0.04  # rad around a keep-out box, for servo lag and braking
_EDGE_SHARE = 0.02  # of each range, left unexplored for servos that overshoot
_WAYPOINTS = 60

Flags = NDArray[np.bool_]


class FreeSpace:
    """The joint limits, less the keep-out boxes."""

    def __init__(self, limits: Sequence[tuple[float, float]], keep_out: Sequence[float]) -> None:
        self.low, self.high = np.array(limits).T
        self.span = self.high - self.low
        self._boxes = np.reshape(keep_out, (-1, len(limits), 2))
        self._waypoints = self.draw(_WAYPOINTS, np.random.default_rng(0))

    @property
    def is_open(self) -> bool:
        return not len(self._boxes)

    def draw(self, count: int, random: np.random.Generator, outward: float = 0.0) -> Array:
        """Up to `count` free poses. `outward` is the chance that a joint is at an end."""
        shares = random.uniform(-outward, 1 + outward, (count, len(self.low)))
        poses = self.low + self.span * np.clip(shares, _EDGE_SHARE, 1 - _EDGE_SHARE)
        return poses[~self._crosses(poses, poses, _CLEARANCE)]

    def box_around(self, pose: Vector) -> int | None:
        """The number, from 1, of the keep-out box that holds `pose`."""
        for number, box in enumerate(self._boxes, start=1):
            if np.all((box[:, 0] < pose) & (pose < box[:, 1])):
                return number
        return None

    def clear(self, starts: Array, ends: Array) -> Flags:
        """Whether each straight move is clear. One that starts beside a box may skirt it."""
        starts, ends = np.broadcast_arrays(np.atleast_2d(starts), np.atleast_2d(ends))
        beside = self._crosses(starts, starts, _CLEARANCE * 0.99)
        skirts = ~self._crosses(starts, ends, 0.0) & ~self._crosses(ends, ends, _CLEARANCE * 0.99)
        return np.where(beside, skirts, ~self._crosses(starts, ends, _CLEARANCE * 0.99))

    def route(self, start: Vector | Array, end: Vector | Array) -> list[Array] | None:
        """The poses to pass after `start`, with at most two detours; None if there is no way."""
        first, last = np.asarray(start, dtype=float), np.asarray(end, dtype=float)
        if self.clear(first, last)[0]:
            return [last]
        outs = self._waypoints[self.clear(first, self._waypoints)]
        ins = self._waypoints[self.clear(self._waypoints, last)]
        outs, ins = np.repeat(outs, len(ins), axis=0), np.tile(ins, (len(outs), 1))
        legs = [outs - first, ins - outs, last - ins]
        lengths = np.where(self.clear(outs, ins), np.abs(legs).max(axis=2).sum(axis=0), np.inf)
        if not np.isfinite(lengths).any():
            return None
        best = int(np.argmin(lengths))
        return [outs[best], ins[best], last]

    def _crosses(self, starts: Array, ends: Array, margin: float) -> Flags:
        """The slab test: a segment meets a box if it is inside every joint's range at once."""
        steps = np.where(ends == starts, 1e-30, ends - starts)
        crosses = np.zeros(len(starts), dtype=bool)
        for box in self._boxes:
            to_low = (box[:, 0] - margin - starts) / steps
            to_high = (box[:, 1] + margin - starts) / steps
            enters = np.minimum(to_low, to_high).max(axis=1, initial=0.0)
            leaves = np.maximum(to_low, to_high).min(axis=1, initial=1.0)
            crosses |= enters < leaves
        return crosses
