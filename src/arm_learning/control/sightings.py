"""Cleans the camera's stream, and measures its noise, from the stream alone."""

import math
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from arm_learning.control.stamps import StampGate

_WINDOW = 5
_WILD_NOISES = 7.0
_SHORTEST_SILENCE = 0.3
_MEDIAN_LENGTH = {1: 0.6745, 2: 1.1774, 3: 1.5382}  # of a standard normal vector


class Frame(NamedTuple):
    stamp: float
    arrival: float
    hand: list[float]


class Sightings:
    """Passes on each frame that lies on a smooth path with its neighbours, two frames later."""

    def __init__(self, dims: int, drops: Counter[str]) -> None:
        self._dims = dims
        self._drops = drops
        self._gate = StampGate()
        self._window: deque[Frame] = deque(maxlen=_WINDOW)
        self._unjudged = 0
        self._roughness: deque[float] = deque(maxlen=200)
        self._periods: deque[float] = deque(maxlen=15)
        self._last_fault = ""
        self._judged = 0
        self.received = 0
        #: The standard deviation on each axis, in the hand's unit.
        self.noise = 0.0
        #: The usual seconds between frames.
        self.period = math.inf
        #: No frame for this many seconds means that the hand is lost.
        self.patience = 1.0

    @property
    def arrival(self) -> float:
        return self._gate.arrival

    def sees(self, now: float) -> bool:
        return now - self.arrival <= self.patience

    def why_silent(self, topic: str) -> str:
        if not self.received:
            return f"nothing has arrived on {topic}: is the tracker running, and the hand in view?"
        dropped = f" (last dropped: {self._last_fault})" if self._last_fault else ""
        return f"the hand is not seen on {topic}{dropped}"

    def add(self, now: float, stamp: float, position: Sequence[float]) -> list[Frame]:
        self.received += 1
        hand = [float(x) for x in position[: self._dims]]
        if stamp <= 0:
            self._drops["hand: zero stamp, arrival time used"] += 1
            stamp = now
        finite = len(hand) == self._dims and all(abs(x) < 1e15 for x in hand)
        previous = self._gate.stamp
        if fault := self._gate.fault(now, stamp) if finite else "not finite":
            self._drops[f"hand: {fault}"] += 1
            self._last_fault = fault
            return []
        passed = []
        if self._gate.restarted or stamp - previous > self.patience:
            passed = self.flush()
        if 0 < stamp - previous < 2:
            self._periods.append(stamp - previous)
            self.period = median(self._periods)
            self.patience = max(_SHORTEST_SILENCE, 5 * self.period)
        self._window.append(Frame(stamp, now, hand))
        self._unjudged += 1
        if len(self._window) == _WINDOW:
            self._measure_noise()
            passed += self._judge(keep=_WINDOW // 2)
        return passed

    def flush(self) -> list[Frame]:
        """Judge the frames that were waiting for later neighbours, now that none will come."""
        passed = self._judge(keep=0)
        self._window.clear()
        return passed

    def _judge(self, keep: int) -> list[Frame]:
        frames, passed = list(self._window), []
        for index in range(len(frames) - self._unjudged, len(frames) - keep):
            if self._is_wild(frames[index], frames[:index] + frames[index + 1 :]):
                self._drops["hand: wild detection"] += 1
            else:
                passed.append(frames[index])
        self._unjudged = keep
        return passed

    def _is_wild(self, frame: Frame, others: list[Frame]) -> bool:
        """Whether it is off every line through two neighbours: one of these lines is sound."""
        if len(others) < _WINDOW - 1:
            return False
        pairs = [(others[1], others[2]), (others[0], others[1]), (others[2], others[3])]
        speed = min([math.dist(a.hand, b.hand) / (b.stamp - a.stamp) for a, b in pairs])
        for a, b in [*pairs, (others[0], others[2]), (others[1], others[3])]:
            share = (frame.stamp - a.stamp) / (b.stamp - a.stamp)
            on_line = [x + share * (y - x) for x, y in zip(a.hand, b.hand, strict=True)]
            bend = speed * min(abs(frame.stamp - a.stamp), abs(frame.stamp - b.stamp))
            if math.dist(on_line, frame.hand) <= _WILD_NOISES * self.noise + 0.6 * bend:
                return False
        return True

    def _measure_noise(self) -> None:
        """A fourth divided difference cancels smooth motion, and leaves noise."""
        if all(frame.hand == self._window[0].hand for frame in self._window):
            return  # a tracker that rounds, at rest
        times = [frame.stamp for frame in self._window]
        weights = [1 / math.prod([t - other for other in times if other != t]) for t in times]
        differences = [
            sum([weight * (x - axis[0]) for weight, x in zip(weights, axis, strict=True)])
            for axis in zip(*[frame.hand for frame in self._window], strict=True)
        ]
        self._roughness.append(math.hypot(*differences) / math.hypot(*weights))
        self._judged += 1
        if self._judged < 30 or self._judged % 10 == 0:
            # A wild frame spoils five windows, so trim before taking the median.
            ordered = sorted(self._roughness)
            low = ordered[max(len(ordered) // 10, min(len(ordered) // 2, 8))]
            kept = ordered[: bisect_right(ordered, 20 * low)]
            self.noise = median(kept) / _MEDIAN_LENGTH[self._dims]
