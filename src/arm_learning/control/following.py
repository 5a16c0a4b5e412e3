"""Notices when the arm does not do as it is told."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Callable, Sequence

from arm_learning.control.events import Sample
from arm_learning.models.learner import Vector

_STALL_SECONDS = 0.18
_STALL_TRAVEL, _STALL_GAP = 0.02, 0.05  # rad
_STALL_SHARE = 0.12
_STILL_NOISES, _STILL_FRAMES, _LONGEST_STILL = 5.0, 3, 0.4
_SLOWEST_LAG = 0.8  # s
_ASTRAY = 0.2  # rad
_CHECK_EVERY = 0.018  # s
_LONGEST_PAUSE = 0.12  # s


class _Recent:
    def __init__(self) -> None:
        self.times: deque[float] = deque()
        self.poses: deque[Vector] = deque()

    def add(self, now: float, pose: Vector) -> None:
        self.times.append(now)
        self.poses.append(pose)
        while now - self.times[0] > _SLOWEST_LAG:
            self.times.popleft()
            self.poses.popleft()

    def at(self, time: float) -> Vector:
        return self.poses[max(bisect_right(self.times, time) - 1, 0)]


class FollowWatch:
    """Compares encoders with commands. Lag is allowed; a stall or a joint gone astray is not."""

    def __init__(self, joints: Sequence[str]) -> None:
        self._joints = joints
        self._commands, self._readings = _Recent(), _Recent()
        self._steady_since = math.inf
        self._strikes = 0

    def commanded(self, now: float, command: Vector) -> None:
        self._commands.add(now, command)

    def problem(self, now: float, measured: Vector) -> str | None:
        last = self._readings.times[-1] if self._readings.times else -math.inf
        if now - last < _CHECK_EVERY or not self._commands.times:
            return None
        if now - last > _LONGEST_PAUSE:
            self._steady_since = now  # readings that were held up say nothing about a stall
        self._readings.add(now, measured)
        problem = next(filter(None, (self._check(j, now) for j in range(len(measured)))), None)
        self._strikes = self._strikes + 1 if problem else 0
        return problem if self._strikes >= 2 else None

    def _check(self, joint: int, now: float) -> str | None:
        command, reading = self._commands.poses[-1][joint], self._readings.poses[-1][joint]
        gap = command - reading
        if abs(gap) < _STALL_GAP:
            return None
        toward = math.copysign(1, gap)
        lately = self._commands.at(now - _STALL_SECONDS)[joint]
        earlier = self._commands.at(now - 2 * _STALL_SECONDS)[joint]
        asked = min((command - lately) * toward, (lately - earlier) * toward)
        before = self._readings.at(now - _STALL_SECONDS)[joint]
        # A lagging joint also stands still as it turns around, but then it was ahead before.
        was_behind = (lately - before) * toward > -_STALL_TRAVEL / 2
        stalled = asked > _STALL_TRAVEL and (reading - before) * toward < _STALL_SHARE * asked
        stalled = stalled and was_behind and now - self._steady_since > _STALL_SECONDS
        astray = all((pose[joint] - reading) * toward > _ASTRAY for pose in self._commands.poses)
        if not (stalled or astray):
            return None
        return (
            f"{self._joints[joint]} does not follow its commands: it is at {reading:.2f} rad, not "
            f"{command:.2f}. It may be blocked, unplugged, reversed or slower than max_speed"
        )


class SightWatch:
    """For arms with no encoders: notices a hand that stands still when the model says it moves."""

    def __init__(self, predict: Callable[[Sample], Vector]) -> None:
        self._predict = predict
        self._still: deque[Sample] = deque()  # since the hand last moved

    def problem(self, sample: Sample, noise: float, clearly: float) -> str | None:
        """`clearly` is a distance that neither the model's error nor backlash accounts for."""
        still = self._still
        while still and not (
            0 <= sample.time - still[0].time <= _LONGEST_STILL
            and math.dist(still[0].hand, sample.hand) <= _STILL_NOISES * noise
        ):
            still.popleft()
        still.append(sample)
        if len(still) < _STILL_FRAMES:
            return None
        seen = math.dist(still[0].hand, sample.hand)
        if math.dist(self._predict(still[0]), self._predict(sample)) > max(clearly, 4 * seen):
            return "the hand does not follow the commands: the arm may be blocked or unplugged"
        return None
