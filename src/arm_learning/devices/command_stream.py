"""Turns commands that arrive unevenly into a goal for any moment. Time is an argument."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from arm_learning.devices.servo_settings import ServoSettings

_COAST_SECONDS = 0.03  # how late the next command may be before the arm begins to brake
_CLOCK_DRIFT = 0.01


class _Command(NamedTuple):
    arrival: float
    stamp: float
    angles: list[float]
    speeds: list[float]
    offset: float  # our clock minus the commander's, by the quickest recent delivery
    interval: float


class CommandStream:
    """`add` may be called from one thread, and the rest from another."""

    def __init__(self, settings: ServoSettings) -> None:
        self.rejected = 0
        self._settings = settings
        self._last = _Command(-math.inf, math.nan, [], [], 0.0, 0.0)

    def add(
        self, now: float, stamp: float, names: Sequence[str], positions: Sequence[float]
    ) -> None:
        named = dict(zip(names, positions, strict=False))
        angles = [named.get(joint, math.nan) for joint in self._settings.joints]
        if not len(named) == len(names) == len(positions) or not all(map(math.isfinite, angles)):
            self.rejected += 1
            return
        last, speeds, offset = self._last, [], now - stamp
        interval = stamp - last.stamp
        if 1e-4 < interval < self._settings.command_timeout:
            offset = min(offset, last.offset + _CLOCK_DRIFT * (now - last.arrival))
            speeds = [(b - a) / interval for a, b in zip(last.angles, angles, strict=True)]
            if max(map(abs, speeds)) > 1.1 * self._settings.max_speed:  # a leap, not a motion
                speeds = []
        self._last = _Command(now, stamp, angles, speeds, offset, interval)

    def latest(self, now: float) -> list[float] | None:
        """The last command, unless it has timed out."""
        last = self._last
        return last.angles if now - last.arrival <= self._settings.command_timeout else None

    def goal(self, now: float) -> list[float] | None:
        """Where the commander wants the arm at `now`; None asks for braking.

        Our cycle sees no command, one or two. Passing on the last would shake the arm.
        """
        last = self._last
        if not any(last.speeds):
            return last.angles
        horizon = last.interval + _COAST_SECONDS
        if now - last.arrival > horizon:
            return None
        age = min(now - last.offset - last.stamp, horizon)
        return [angle + speed * age for angle, speed in zip(last.angles, last.speeds, strict=True)]
