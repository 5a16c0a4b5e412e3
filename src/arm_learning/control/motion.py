"""Smooth moves from rest to rest."""

import math
from bisect import bisect_right
from itertools import accumulate, pairwise
from typing import Protocol

import numpy as np

from arm_learning.control.limits import ArmLimits
from arm_learning.models.learner import Array, Vector

# Plans stay a little inside the bounds, so that the guard has room to absorb uneven ticks.
_SPEED_SHARE, _ACCELERATION_SHARE = 0.97, 0.85


class Trajectory(Protocol):
    @property
    def duration(self) -> float: ...

    def at(self, seconds: float) -> Vector: ...


class _Straight:
    def __init__(self, start: Vector | Array, end: Vector | Array, arm: ArmLimits) -> None:
        self._start = [float(x) for x in start]
        self._step = [float(b - a) for a, b in zip(start, end, strict=True)]
        self._distance = max(*map(abs, self._step), 1e-9)
        self._speed = arm.max_speed * _SPEED_SHARE
        self._acceleration = arm.acceleration * _ACCELERATION_SHARE

    def _pose(self, share: float) -> list[float]:
        return [x + share * step for x, step in zip(self._start, self._step, strict=True)]


class MinimumJerk(_Straight):
    """s = 10u³ - 15u⁴ + 6u⁵, whose top speed is 1.875 D/T and top acceleration 5.774 D/T²."""

    def __init__(self, start: Vector | Array, end: Vector | Array, arm: ArmLimits) -> None:
        super().__init__(start, end, arm)
        by_acceleration = math.sqrt(5.774 * self._distance / self._acceleration)
        self.duration = max(1.875 * self._distance / self._speed, by_acceleration, 0.1)

    def at(self, seconds: float) -> list[float]:
        u = min(seconds / self.duration, 1.0)
        return self._pose(u**3 * (10 - 15 * u + 6 * u * u))


class Sweep(_Straight):
    """Full speed between half-cosine ramps: the most ground for the time."""

    def __init__(self, start: Vector | Array, end: Vector | Array, arm: ArmLimits) -> None:
        super().__init__(start, end, arm)
        self._speed = min(self._speed, math.sqrt(2 * self._distance * self._acceleration / math.pi))
        self._ramp = math.pi / 2 * self._speed / self._acceleration
        self.duration = self._distance / self._speed + self._ramp

    def at(self, seconds: float) -> list[float]:
        if seconds > self.duration / 2:
            return self._pose(1 - self._share(max(self.duration - seconds, 0.0)))
        return self._pose(self._share(seconds))

    def _share(self, seconds: float) -> float:
        ramping = min(seconds, self._ramp)
        lost = (ramping + self._ramp / math.pi * math.sin(math.pi * ramping / self._ramp)) / 2
        return self._speed * (seconds - lost) / self._distance


class Weave:
    """Each joint sweeps through its own `turns` at its own pace. It ends in mid-motion."""

    def __init__(self, start: Array, turns: Array, duration: float, arm: ArmLimits) -> None:
        self.duration = duration
        self._angles = np.vstack([start, turns]).T
        self._legs = [[Sweep([a], [b], arm) for a, b in pairwise(row)] for row in self._angles]
        self._starts = [[0.0, *accumulate(leg.duration for leg in legs)] for legs in self._legs]

    def at(self, seconds: float) -> list[float]:
        pose = []
        for legs, starts in zip(self._legs, self._starts, strict=True):
            leg = min(bisect_right(starts, seconds), len(legs)) - 1
            pose += legs[leg].at(seconds - starts[leg])
        return pose

    def outline(self, count: int) -> Array:
        """Roughly the poses passed."""
        times = np.linspace(0, self.duration, count)
        tracks = zip(self._starts, self._angles, strict=True)
        return np.column_stack([np.interp(times, *track) for track in tracks])
