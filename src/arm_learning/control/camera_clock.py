"""Keeps track of how the camera's stamps relate to the joint states' stamps."""

import math
from collections import deque
from collections.abc import Generator
from statistics import median

from arm_learning.control.joint_history import KEPT_SECONDS, JointHistory
from arm_learning.control.offset_search import search_offset
from arm_learning.control.sightings import Frame

MAX_OFFSET = 2.0  # s
# A frame is captured before it arrives, and joint states are never much later than frames.
_LONGEST_DELAY, _SHORTEST_DELAY = MAX_OFFSET + 0.2, -0.25
_OFFSET_SLACK = 0.6  # s: the stamps' disagreement also holds the camera's delay
# How far a frame's age on arrival may stray before its driver is taken to have restarted.
_STRAY, _STRAY_AFTER_SILENCE, _STRAY_FOR = 0.08, 0.015, 0.7
_SEARCH_EVERY = 0.4  # s
_MOST_SHIFT = 0.1  # s from what the search found: a young model's lag can be wild
_WALL_CLOCK = 1e9  # s: simulated clocks start at 0


class CameraClock:
    """`offset` is what to add to a frame's stamp to get its capture time in the joints' clock."""

    def __init__(self, joints: JointHistory) -> None:
        self._joints = joints
        self._frames: deque[Frame] = deque(maxlen=3000)
        self._ages: deque[float] = deque(maxlen=31)
        self._age = math.nan
        self._strays: list[Frame] = []
        self._allowed_stray = _STRAY
        self._last_arrival = -math.inf
        self._joint_restarts = 0
        self._search: Generator[None, None, float | None] | None = None
        self._searched_to = -math.inf
        self._found = 0.0
        self.offset: float | None = None

    def admit(self, frame: Frame) -> list[Frame]:
        """The frames that are now known to share one clock. A restart forgets the offset."""
        if frame.arrival - self._last_arrival > _STRAY_FOR:
            self._allowed_stray = _STRAY_AFTER_SILENCE
        self._last_arrival = frame.arrival
        self._strays.append(frame)
        if abs(frame.arrival - frame.stamp - self._age) > self._allowed_stray:
            if frame.arrival - self._strays[0].arrival < _STRAY_FOR:
                return []
            self._forget()
        elif self._joints.restarts != self._joint_restarts:
            self._forget()
        admitted, self._strays, self._allowed_stray = self._strays, [], _STRAY
        self._ages.extend(each.arrival - each.stamp for each in admitted)
        self._age = median(self._ages)
        if self.offset is None:
            self._frames.extend(admitted)
        return admitted

    def _forget(self) -> None:
        self._joint_restarts = self._joints.restarts
        self._frames.clear()
        self._ages.clear()
        self.offset = self._search = None
        self._searched_to = -math.inf

    def shift(self, lag: float) -> float:
        """Pair frames earlier by `lag`, or by as much of it as is credible. Returns how much."""
        before = self.offset or 0.0
        self.offset = min(max(before - lag, self._found - _MOST_SHIFT), self._found + _MOST_SHIFT)
        return before - self.offset

    @property
    def disagreement(self) -> float:
        """The offset that a camera with no delay would have, from the stamps' ages on arrival."""
        return self._age - (self._joints.arrival - self._joints.stamp)

    @property
    def candidates(self) -> tuple[float, float]:
        return self.disagreement - _LONGEST_DELAY, self.disagreement - _SHORTEST_DELAY

    @property
    def delay(self) -> float | None:
        """Seconds from a frame's capture to its arrival."""
        return None if self.offset is None else self.disagreement - self.offset

    def problem(self, joint_topic: str, hand_topic: str) -> str | None:
        """Why the two streams' stamps cannot be compared."""
        if not abs(self.disagreement) > MAX_OFFSET + _OFFSET_SLACK:
            return None
        joint_stamp, hand_stamp = self._joints.stamp, self._last_arrival - self._age
        if (joint_stamp < _WALL_CLOCK) != (hand_stamp < _WALL_CLOCK):
            topics = [joint_topic, hand_topic]
            simulated, wall = topics if joint_stamp < _WALL_CLOCK else reversed(topics)
            return (
                f"mixed clocks: {simulated} is stamped in simulated time and {wall} in wall time; "
                "give every node the same use_sim_time"
            )
        return (
            f"the clock offset is too large: stamps on {hand_topic} are "
            f"{abs(self.disagreement):.1f} s {'behind' if self.disagreement > 0 else 'ahead of'} "
            f"those on {joint_topic}, and at most {MAX_OFFSET:g} s can be learned; "
            "synchronise the hosts' clocks (chrony)"
        )

    def search(self, noise: float, eager: bool = False) -> bool:
        """Do a slice of the search for the offset, if one is due. Returns whether it did."""
        if self._search is None:
            if self.offset is not None or not self._frames:
                return False
            newest = self._joints.stamp
            if newest - self._searched_to < (1e-9 if eager else _SEARCH_EVERY):
                return False
            since, self._searched_to = self._searched_to, newest
            if self._joints.was_still(since - _LONGEST_DELAY, newest):
                return False
            earliest, latest = self.candidates
            first = newest - KEPT_SECONDS - earliest
            frames = [frame for frame in self._frames if first < frame.stamp < newest - latest]
            if not frames:
                return False
            self._search = search_offset(frames, self._joints.arrays(), earliest, latest, noise)
        try:
            next(self._search)
        except StopIteration as finished:
            self.offset, self._search = finished.value, None
            self._found = self.offset or 0.0
        return True
