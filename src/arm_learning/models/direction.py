"""Which side of its backlash each joint is on, from the order of its angles."""

import math

import numpy as np
from numpy.typing import ArrayLike

from arm_learning.models.learner import Array, State, Travel, Vector

_TRAVEL = math.radians(1.0)  # after a reversal, to reach the other side
_LARGEST_SHARE_OF_RANGE = 0.01  # for short joints, and those measured in metres
_JITTER_SHARE = 0.15  # of that travel, at each end, changes nothing
_SEAM = math.tau - 0.35


def usual_gaps(limits: Array) -> Array:
    """Each joint's travel across its backlash, until that has been measured."""
    return np.clip(_LARGEST_SHARE_OF_RANGE * (limits[:, 1] - limits[:, 0]), 1e-12, _TRAVEL)


class DirectionTracker:
    """Gives +1 after rising and -1 after falling, a value in between just after a reversal.

    Each joint drags a follower through a gap, as a gear drags its load. The side is the place of
    the joint in that gap, so encoder jitter at rest cannot flip it.
    """

    def __init__(self, limits: ArrayLike) -> None:
        self._limits = np.asarray(limits, dtype=float)
        self._slack = [0.0] * len(self._limits)  # joint minus follower
        self._angles: list[float] | None = None
        self.direction = [0.0] * len(self._limits)
        self.travel: Travel | None = None
        self._configure(self._limits, np.zeros(len(self._limits)))

    def adapt(self, travel: Travel | None) -> None:
        """Go by what a learner has found, from now on."""
        if travel != self.travel:
            self._configure(*map(np.array, travel or (self._limits, [0.0] * len(self._limits))))
        self.travel = travel

    def _configure(self, spans: Array, gaps: Array) -> None:
        ranges, usual = np.ptp(spans, axis=1), usual_gaps(self._limits)
        halves = np.maximum(gaps, usual) / 2
        if self._angles:  # A joint that is at one end of its gap stays there.
            self._slack = (self._slack * halves / self._half_gaps).tolist()
        self._half_gaps: Array = halves
        # Across a measured gap the load really stands still, so jitter needs no allowance.
        self._gains = 1 / halves / np.where(gaps > usual, 1, 1 - 2 * _JITTER_SHARE)
        # Readings wrap opposite the middle of the span. A joint that turns all the way round has
        # no such place: there, a step of nearly a whole turn is a reading that wrapped.
        self._is_arc, self._lows = ranges < _SEAM, spans.mean(axis=1) - math.pi
        circles = np.where(ranges < math.tau + 0.7, _SEAM, np.inf)
        # No shorter step is a wrap, even from a little beyond the span.
        self._seams = np.where(self._is_arc, np.minimum(_SEAM - ranges, math.pi), circles)
        lows = [
            low if arc else None for low, arc in zip(self._lows.tolist(), self._is_arc, strict=True)
        ]
        self._joints = list(
            zip(halves.tolist(), self._gains.tolist(), self._seams.tolist(), lows, strict=True)
        )

    def update(self, angles: Vector) -> list[float]:
        """The sides after moving to `angles`."""
        before, slacks, sides, joint = self._angles or angles, self._slack, [], 0
        for half_gap, gain, seam, low in self._joints:
            step = angles[joint] - before[joint]
            if not -seam <= step <= seam:
                if low is None:
                    step = math.remainder(step, math.tau)
                else:
                    step = (angles[joint] - low) % math.tau - (before[joint] - low) % math.tau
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
        path = np.concatenate([[self._angles or angles[0]], angles])
        steps = np.diff(path, axis=0)
        arcs = np.diff(np.floor((path - self._lows) / math.tau), axis=0)
        turns = np.where(self._is_arc, arcs, np.round(steps / math.tau))
        travelled = np.cumsum(steps - (np.abs(steps) > self._seams) * math.tau * turns, axis=0)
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
