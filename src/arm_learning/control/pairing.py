"""Pairs each hand position with the joint angles at its capture time."""

import math
from collections import Counter, deque
from collections.abc import Sequence

from arm_learning.control.camera_clock import CameraClock
from arm_learning.control.events import Sample
from arm_learning.control.joint_history import JointHistory
from arm_learning.control.limits import ArmLimits
from arm_learning.control.sightings import Frame, Sightings

_MOST_WAITING = 15_000  # frames: the joint history, at 700 Hz
_SHORTEST_REST = 0.5  # s
_FROZEN_TRAVEL = 0.01  # rad


class Pairing:
    """Frames wait until joint states bracket them.

    Until the clocks' offset is known, only frames of an arm at rest can be paired; the others are
    kept for when it is.
    """

    def __init__(self, arm: ArmLimits, dims: int, drops: Counter[str]) -> None:
        self._arm, self._dims, self.drops = arm, dims, drops
        self.clear()

    def clear(self) -> None:
        """Forget both streams, as when time has gone backward."""
        self.joints = JointHistory(self._arm, self.drops)
        self.camera = Sightings(self._dims, self.drops)
        self.clock = CameraClock(self.joints)
        self._waiting: deque[Frame] = deque()
        self._deferred: deque[Frame] = deque()
        self._ready: deque[Sample] = deque()
        self._first_repeat: Sample | None = None

    @property
    def backlog(self) -> int:
        return len(self._waiting) + len(self._deferred)

    def add_hand(self, now: float, stamp: float, position: Sequence[float]) -> None:
        self._admit(self.camera.add(now, stamp, position))

    def flush(self) -> None:
        self._admit(self.camera.flush())

    def _admit(self, frames: list[Frame]) -> None:
        for frame in frames:
            old_offset = self.clock.offset
            admitted = self.clock.admit(frame)
            if old_offset is not None and self.clock.offset is None:
                self._ready.extend(self._pair_waiting(old_offset))
            self._waiting.extend(admitted)
        while self.backlog > _MOST_WAITING:
            (self._deferred or self._waiting).popleft()
            self.drops["hand: never paired"] += 1

    def next_sample(self, wait: float = 0.0) -> Sample | None:
        """The oldest frame that can be paired by now, if it is at least `wait` seconds old."""
        if self._ready:
            return self._ready.popleft()
        offset = self.clock.offset
        if offset is not None and self._deferred:
            self._waiting.extendleft(reversed(self._deferred))
            self._deferred.clear()
        while self._waiting and self.joints.stamp > -math.inf:
            frame = self._waiting[0]
            earliest, latest = self.clock.candidates if offset is None else (offset, offset)
            if not self.joints.brackets(frame.stamp + latest + wait):
                return None
            self._waiting.popleft()
            if offset is None and not self._at_rest(frame.stamp + earliest, frame.stamp + latest):
                self._deferred.append(frame)
            elif sample := self._paired(frame, frame.stamp + latest):
                return sample
        return None

    def _pair_waiting(self, offset: float) -> list[Sample]:
        """The camera's clock has changed: settle the frames that the old one stamped."""
        frames, self._waiting = self._waiting, deque()
        return [sample for frame in frames if (sample := self._paired(frame, frame.stamp + offset))]

    def _at_rest(self, start: float, end: float) -> bool:
        return end - self.joints.oldest > _SHORTEST_REST and self.joints.was_still(start, end)

    def _paired(self, frame: Frame, time: float) -> Sample | None:
        found = self.joints.at(time)
        if found is None:
            self.drops["hand: no joint states at its time"] += 1
            return None
        angles, direction, velocity = found
        sample = Sample(time, angles, frame.hand, direction, velocity)
        first = self._first_repeat
        if first is None or first.hand != frame.hand:
            self._first_repeat = sample
        elif math.dist(first.angles, angles) > _FROZEN_TRAVEL:
            # Some trackers repeat their last detection, with new stamps, once they lose the marker.
            self.drops["hand: stale detection"] += 1
            return None
        return sample
