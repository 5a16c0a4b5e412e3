"""The recent past of each joint, matched by name, for looking up the pose at any time."""

import math
from bisect import bisect_left
from collections import Counter, deque
from collections.abc import Sequence

import numpy as np

from arm_learning.control.limits import ArmLimits
from arm_learning.control.stamps import STALE_SECONDS, StampGate
from arm_learning.models.direction import DirectionTracker
from arm_learning.models.learner import Array

KEPT_SECONDS = 20.0
_FINEST_SECONDS = 0.004  # closer readings add nothing to an interpolation
_STRAIGHT_SECONDS = 0.08  # in a longer gap, a driver that was held up has stopped its arm too
_VELOCITY_SECONDS = 0.02
_JITTER = 0.004  # rad
# No arm is this fast: a larger change between readings is a glitch, a wrap or another arm.
_JUMP, _JUMP_SPEED = 0.05, 12.0
_RETURNS_IN_A_CONFLICT = 4


class _Track:
    def __init__(self) -> None:
        self.gate = StampGate()
        self.times: list[float] = []
        self.angles: list[float] = []
        self.sides: list[float] = []
        self.reading = self.read_stamp = self.before_jump = math.nan

    def add(self, stamp: float, angle: float, side: float) -> None:
        times = self.times
        if self.gate.restarted:
            self._cut(len(times))
        elif len(times) > 1 and times[-1] - times[-2] < _FINEST_SECONDS:
            times[-1], self.angles[-1], self.sides[-1] = stamp, angle, side
            return
        times.append(stamp)
        self.angles.append(angle)
        self.sides.append(side)
        if stamp - times[0] > KEPT_SECONDS + 1:
            self._cut(bisect_left(times, stamp - KEPT_SECONDS))

    def _cut(self, count: int) -> None:
        del self.times[:count], self.angles[:count], self.sides[:count]

    def at(self, time: float) -> tuple[float, float] | None:
        """The angle and the side of the backlash, unless `time` falls in a gap or a jump."""
        times, angles = self.times, self.angles
        after = min(bisect_left(times, time - 1e-6), len(times) - 1)
        if abs(times[after] - time) <= 1e-6:
            return angles[after], self.sides[after]
        if after == 0 or time > times[after]:
            return None
        span, step = times[after] - times[after - 1], angles[after] - angles[after - 1]
        usual = times[after - 1] - times[after - 2] if after > 1 else span
        if span > min(max(_STRAIGHT_SECONDS, 3 * usual), STALE_SECONDS) or _is_jump(step, span):
            return None
        share = (time - times[after - 1]) / span
        return angles[after - 1] + share * step, self.sides[after - (share < 0.5)]

    def between(self, start: float, end: float) -> list[float]:
        first = max(bisect_left(self.times, min(start, end)) - 1, 0)
        return self.angles[first : bisect_left(self.times, end) + 1]


def _is_jump(step: float, seconds: float) -> bool:
    return abs(step) > _JUMP + _JUMP_SPEED * min(abs(seconds), STALE_SECONDS)


class JointHistory:
    """Merges partial and shuffled joint states. Times are in the joint states' own clock."""

    def __init__(self, arm: ArmLimits, drops: Counter[str]) -> None:
        self._names = arm.joints
        self._index = {name: index for index, name in enumerate(arm.joints)}
        self._tracks = [_Track() for _ in arm.joints]
        self.directions = DirectionTracker(np.array(arm.limits))
        self._drops = drops
        self._latest = [math.nan] * len(arm.joints)
        self._returns: deque[float] = deque(maxlen=_RETURNS_IN_A_CONFLICT)
        self._other_names: set[str] = set()
        self._last_fault = ""
        self.pose: list[float] | None = None
        self.direction: Sequence[float] = [0.0] * len(arm.joints)
        self.received = 0
        #: Counts the times that the stamps began a new clock.
        self.restarts = 0
        self.last_jump = -math.inf
        #: When the least recently heard joint was last heard, and its stamp.
        self.arrival = self.stamp = -math.inf

    def add(self, now: float, stamp: float, names: Sequence[str], angles: Sequence[float]) -> bool:
        """Take one message. Returns whether it gave a new, whole pose."""
        self.received += 1
        if len(angles) != len(names) or not len(names):
            return self._drop("names and positions differ in length" if len(angles) else "empty")
        if stamp <= 0:
            self._drops["joint state: zero stamp, arrival time used"] += 1
            stamp = now
        ours = [(self._index[n], x) for n, x in zip(names, angles, strict=True) if n in self._index]
        if self.pose is None and len(self._other_names) < 50:
            self._other_names.update(names)
        if not all(abs(angle) < 1e6 for _, angle in ours):
            return self._drop("not finite")
        taken, fault = [], None
        for index, angle in ours:
            track = self._tracks[index]
            self._watch_for_jumps(track, now, stamp, angle)
            if refused := track.gate.fault(now, stamp):
                fault = refused
            else:
                self._latest[index] = angle
                self.restarts += track.gate.restarted
                taken.append(index)
        if fault:
            self._drop(fault)
        if not taken or (self.pose is None and not all(map(math.isfinite, self._latest))):
            return False
        self.pose = list(self._latest)
        self.direction = list(self.directions.update(self.pose))
        for index in taken:
            self._tracks[index].add(stamp, self.pose[index], self.direction[index])
        if all(track.times for track in self._tracks):
            self.arrival = min([track.gate.arrival for track in self._tracks])
            self.stamp = min([track.gate.stamp for track in self._tracks])
        return self.arrival > -math.inf

    def _drop(self, reason: str) -> bool:
        self._drops[f"joint state: {reason}"] += 1
        self._last_fault = reason
        return False

    def _watch_for_jumps(self, track: _Track, now: float, stamp: float, angle: float) -> None:
        seconds = min(abs(stamp - track.read_stamp), now - track.gate.arrival + 0.02)
        if abs(angle - track.reading) > _JUMP and _is_jump(angle - track.reading, seconds):
            returned = abs(angle - track.before_jump) < abs(angle - track.reading) / 4
            if returned and now > self.last_jump:
                self._returns.append(now)
            track.before_jump, self.last_jump = track.reading, now
        track.reading, track.read_stamp = angle, stamp

    def in_conflict(self, now: float) -> bool:
        """Whether the readings keep hopping between two poses, as with two publishers."""
        return len(self._returns) == _RETURNS_IN_A_CONFLICT and now - self._returns[0] < 2.5

    def why_silent(self, topic: str) -> str:
        if not self.received:
            return f"nothing has arrived on {topic}"
        absent = [n for n in self._names if self.pose is None and n not in self._other_names]
        if absent and self._other_names:
            return (
                f"{topic} has no joint named {', '.join(absent)}; "
                f"it has {', '.join(sorted(self._other_names))}"
            )
        dropped = f" (last dropped: {self._last_fault})" if self._last_fault else ""
        return f"no usable joint state on {topic} for over {STALE_SECONDS} s{dropped}"

    @property
    def oldest(self) -> float:
        return max([track.times[0] for track in self._tracks])

    def brackets(self, time: float) -> bool:
        return time + _VELOCITY_SECONDS <= self.stamp

    def at(self, time: float) -> tuple[list[float], list[float], list[float]] | None:
        """Angles, directions and velocities at `time`; None in a gap of the readings."""
        angles, sides, velocities = [], [], []
        for track in self._tracks:
            here = track.at(time)
            if here is None:
                return None
            before, after = track.at(time - _VELOCITY_SECONDS), track.at(time + _VELOCITY_SECONDS)
            span = _VELOCITY_SECONDS * (2 if before and after else 1)
            angles.append(here[0])
            sides.append(here[1])
            velocities.append(((after or here)[0] - (before or here)[0]) / span)
        return angles, sides, velocities

    def was_still(self, start: float, end: float) -> bool:
        spans = (track.between(start, end) for track in self._tracks)
        return all(max(angles) - min(angles) <= _JITTER for angles in spans)

    def mean(self, start: float, end: float) -> Array:
        return np.array([np.mean(track.between(start, end)) for track in self._tracks])

    def drift(self, seconds: float) -> float:
        """How far the fastest joint is from where it was, by the means of the last two spells."""
        end = self.stamp
        change = self.mean(end - seconds, end) - self.mean(end - 2 * seconds, end - seconds)
        return float(np.abs(change).max())

    def arrays(self) -> list[tuple[Array, Array, Array]]:
        """Each joint's times, angles and sides."""
        return [(np.array(t.times), np.array(t.angles), np.array(t.sides)) for t in self._tracks]
