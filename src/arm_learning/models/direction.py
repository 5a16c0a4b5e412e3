"""Which side of its backlash each joint is on, from the order of its angles."""

import math

import numpy as np
from numpy.typing import ArrayLike

from arm_learning.models.learner import Array, State, Vector

_TRAVEL = math.radians(1.0)  # after a reversal, to reach the other side
_LARGEST_SHARE_OF_RANGE = 0.01  # for short joints, and those measured in metres
_JITTER_SHARE = 0.15  # of that travel, at each end, changes nothing
_SEAM = math.tau - 0.35


class DirectionTracker:
    """Gives +1 after rising and -1 after falling, a value in between just after a reversal.

    Each joint drags a follower through a gap, as a gear drags its load. The side is the place of
    the joint in that gap, so encoder jitter at rest cannot flip it.
    """

    def __init__(self, limits: ArrayLike) -> None:
        ranges = np.ptp(np.asarray(limits, dtype=float), axis=1)
        travel = np.clip(_LARGEST_SHARE_OF_RANGE * ranges, 1e-12, _TRAVEL)
        self._half_gaps = travel / 2
        self._gains = 2 / travel / (1 - 2 * _JITTER_SHARE)
        # A step beyond a joint's whole range, or of nearly a whole turn, is a reading that wrapped.
        self._seams = np.where(
            ranges < math.tau + 0.7, np.clip(ranges + 0.1, math.pi, _SEAM), np.inf
        )
        self._joints = np.column_stack([self._half_gaps, self._gains, self._seams]).tolist()
        self._slack = [0.0] * len(ranges)  # joint minus follower
        self._angles: list[float] | None = None
        self.direction = [0.0] * len(ranges)

    def update(self, angles: Vector) -> list[float]:
        """The sides after moving to `angles`."""
        before, slacks, sides, joint = self._angles or angles, self._slack, [], 0
        for half_gap, gain, seam in self._joints:
            step = angles[joint] - before[joint]
            if not -seam <= step <= seam:
                step = math.remainder(step, math.tau)
            slack = slacks[joint] + step
            if slack >= half_gap:
                slack, side = half_gap, 1.0
            elif slack <= -half_gap:
                slack, side = -half_gap, -1.0
            else:
                side = max(-1.0, min(1.0, slack * gain))
            slacks[joint] = slack
            sides.append(side)
            joint += 1  # noqa: SIM113 - zip and enumerate would double the cost of this hot loop
        self._angles, self.direction = [*angles], sides
        return sides

    def update_many(self, angles: Array) -> Array:
        """`update` for each row in turn."""
        if not len(angles):
            return np.zeros_like(angles)
        steps = np.diff(angles, axis=0, prepend=[self._angles or angles[0]])
        steps -= (np.abs(steps) > self._seams) * math.tau * np.round(steps / math.tau)
        travelled = np.cumsum(steps, axis=0)
        # Each row confines the follower to an interval. Intervals compose, so a scan does all rows.
        low, high = travelled - self._half_gaps, travelled + self._half_gaps
        span = 1
        while span < len(angles) and (low[span:] < high[span:]).any():
            low[span:], high[span:] = (
                np.clip(low[:-span], low[span:], high[span:]),
                np.clip(high[:-span], low[span:], high[span:]),
            )
            span *= 2
        slack = travelled - np.clip(np.negative(self._slack), low, high)
        sides = np.clip(slack * self._gains, -1.0, 1.0)
        self._angles, self._slack = angles[-1].tolist(), slack[-1].tolist()
        self.direction = sides[-1].tolist()
        return sides

    def state(self) -> State:
        """JSON values."""
        return {
            "angles": self._angles,
            "slack": list(self._slack),
            "direction": list(self.direction),
        }

    def restore(self, state: State) -> None:
        angles, slack, direction = (
            np.array(row, dtype=float).reshape(len(self._slack)).tolist()
            for row in (state["angles"] or self._slack, state["slack"], state["direction"])
        )
        if not all(map(math.isfinite, angles + slack + direction)):
            raise ValueError("a joint's direction is not finite")
        self._angles = angles if state["angles"] else None
        self._slack, self.direction = slack, direction
