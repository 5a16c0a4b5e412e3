"""Keeps track of how the camera's stamps relate to the joint states' stamps."""

import math
from collections import deque
from collections.abc import Generator
from statistics import median

from arm_learning.control.joint_history import KEPT_SECONDS, JointHistory
from arm_learning.control.offset_search import refine_offset, search_offset
from arm_learning.control.sightings import Frame

MAX_OFFSET = 2.0  # s
# A frame is captured before it arrives, and joint states are never much later than frames.
_LONGEST_DELAY, _SHORTEST_DELAY = MAX_OFFSET + 0.2, -0.25
_OFFSET_SLACK = 0.6  # s: the stamps' disagreement also holds the camera's delay
# How far a frame's age on arrival may stray before its driver is taken to have restarted.
_STRAY, _STRAY_AFTER_SILENCE, _STRAY_FOR = 0.08, 0.015, 0.7
_SEARCH_EVERY, _REFINE_EVERY = 0.4, 4.0  # s
_REFINEMENTS = 3
_MOST_SHIFT = 0.1  # s from what the search found: a young model's lag can be wild
_WALL_CLOCK = 1e9  # s: simulated clocks start at 0

_Search = Generator[None, None, float | None]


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
        self._search: _Search | None = None
        self._refinements = _REFINEMENTS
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
        if self._refinements:
            self._frames.extend(admitted)
        return admitted

    def _forget(self) -> None:
        self._joint_restarts = self._joints.restarts
        self._frames.clear()
        self._ages.clear()
        self.offset = self._search = None
        self._searched_to, self._refinements = -math.inf, _REFINEMENTS

    @property
    def refining(self) -> bool:
        return self.offset is not None and bool(self._refinements or self._search)

    def leave_to_model(self) -> None:
        """A model that learns the remaining lag does it better: refine the offset no further."""
        self._search, self._refinements = None, 0
        self._frames.clear()

    def shift(self, lag: float) -> float:
        """Pair frames earlier by `lag`, or by as much of it as is credible. Returns how much."""
        before = self.offset or 0.0
        self.offset = min(max(before - lag, self._found - _MOST_SHIFT), self._found + _MOST_SHIFT)
        return before - self.offset

    def correct(self, offset: float) -> None:
        """Take an offset that rests on more than the first search had."""
        self.offset = self._found = offset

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
        self._search = self._search or self._next_search(noise, eager)
        if self._search is None:
            return False
        try:
            next(self._search)
        except StopIteration as finished:
            self._search = None
            if finished.value is not None:
                self.offset = self._found = finished.value
        return True

    def _next_search(self, noise: float, eager: bool) -> _Search | None:
        if not self._frames or not self._refinements or self._joints.stamp == -math.inf:
            return None
        newest, since = self._joints.stamp, self._searched_to
        pause = _SEARCH_EVERY if self.offset is None else _REFINE_EVERY
        if newest - since < (1e-9 if eager else pause):
            return None
        self._searched_to = newest
        if self._joints.was_still(since - _LONGEST_DELAY, newest):
            return None
        earliest, latest = self.candidates
        first = newest - KEPT_SECONDS - earliest
        frames = [frame for frame in self._frames if first < frame.stamp < newest - latest]
        if not frames:
            return None
        if self.offset is None:
            return search_offset(frames, self._joints.arrays(), earliest, latest, noise)
        self._refinements -= 1
        return refine_offset(frames, self._joints.arrays(), self.offset, noise)
