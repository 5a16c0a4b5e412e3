"""Turns commands that arrive unevenly into a goal for any moment. Time is an argument."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from arm_learning.devices.servo_settings import ServoSettings

_COAST_SECONDS = 0.03  # how late the next command may be before the arm begins to brake
_DELAY_WINDOW_SECONDS = 0.3
_CLOCK_DRIFT = 0.001


class _Command(NamedTuple):
    arrival: float
    stamp: float
    sent: float  # by our clock
    angles: list[float]
    speeds: list[float]
    interval: float


class _ClockOffset:
    """Our clock minus the commander's, by the quickest recent delivery.

    Recent counts only the time in which commands arrive. So a backlog, which comes in a burst, is
    seen to be old, and a clock that has really changed is soon believed.
    """

    def __init__(self) -> None:
        self._listened = 0.0
        self._delays: deque[tuple[float, float]] = deque()  # (when, delay), in rising order

    def update(self, delay: float, since_last: float) -> float:
        delays = self._delays
        self._listened += min(since_last, _COAST_SECONDS + _CLOCK_DRIFT * since_last)
        while delays and delays[-1][1] >= delay:
            delays.pop()
        delays.append((self._listened, delay))
        while self._listened - delays[0][0] > _DELAY_WINDOW_SECONDS:
            delays.popleft()
        return delays[0][1]


class CommandStream:
    """`add` may be called from one thread, and the rest from another."""

    def __init__(self, settings: ServoSettings) -> None:
        self.rejected = 0
        self._settings = settings
        self._offset = _ClockOffset()
        self._last = _Command(-math.inf, math.nan, -math.inf, [], [], 0.0)

    def add(
        self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]
    ) -> None:
        named = dict(zip(names, positions, strict=False))
        angles = [named.get(joint, math.nan) for joint in self._settings.joints]
        if not len(named) == len(names) == len(positions) or not all(map(math.isfinite, angles)):
            self.rejected += 1
            return
        last, speeds, since_last = self._last, [], now - self._last.arrival
        interval = stamp - last.stamp
        if not 0 < interval < math.inf:  # unstamped, or on another clock
            self._offset, since_last = _ClockOffset(), 0.0
        sent = stamp + self._offset.update(now - stamp, since_last)
        if 1e-4 < interval < self._settings.command_timeout:
            speeds = [(b - a) / interval for a, b in zip(last.angles, angles, strict=True)]
            if max(map(abs, speeds)) > 1.1 * self._settings.max_speed:  # a leap, not a motion
                speeds = []
        self._last = _Command(now, stamp, min(now, sent), angles, speeds, interval)

    def latest(self, now: float) -> list[float] | None:
        """The last command, unless it has timed out, here or in a queue on the way."""
        last = self._last
        return last.angles if now - last.sent <= self._settings.command_timeout else None

    def goal(self, now: float, present: Sequence[float]) -> tuple[list[float] | None, list[float]]:
        """Where the commander wants the arm at `now`, and how fast that moves, if it does.

        Our cycle sees no command, one or two. Passing on the last would shake the arm. A late
        command that the `present` goal has passed already gives None, which asks for braking.
        """
        last = self._last
        if not any(last.speeds):
            return last.angles, []
        moves, age = list(zip(last.angles, last.speeds, strict=True)), now - last.sent
        if age <= last.interval + _COAST_SECONDS:
            return [x + v * age for x, v in moves], last.speeds
        ahead = sum((x - at) * v for (x, v), at in zip(moves, present, strict=True))
        return last.angles if ahead > 0 else None, last.speeds
