"""Decides what the servos may do about a stream of commands. Time is an argument; no I/O."""

import math
from collections.abc import Sequence

from arm_learning.control.guard import MAX_STEP_SECONDS, Guard
from arm_learning.devices.command_stream import CommandStream
from arm_learning.devices.servo_settings import ServoSettings

_JOIN_RADIANS = 0.1
_LAG_SECONDS = 0.25  # the most that a working servo trails its goal
_STALL_SECONDS = 0.1
_PUSHING_RADIANS = 0.08
_SETTLE_SECONDS = 0.3
_LONGEST_STEP_SECONDS = 0.08  # a slow bus keeps its speed, but a stalled thread earns no jump


class Follower:
    """Takes up a stream only at the arm's pose, and lets go of one that the arm cannot follow."""

    def __init__(self, settings: ServoSettings) -> None:
        self.following = False
        #: Why commands are arriving and not being followed.
        self.refusal: str | None = None
        self.stream = CommandStream(settings)
        self.guard: Guard | None = None
        self._settings = settings
        self._join = _JOIN_RADIANS + settings.max_speed**2 / (2 * settings.acceleration)
        self._stall = self._join + _LAG_SECONDS * settings.max_speed
        self._stalled = False
        self._stepped_at = self._tracked_at = 0.0
        self._give_way_at = math.inf
        self._retreat: list[float] | None = None

    @property
    def at_rest(self) -> bool:
        return self.guard is None or self.guard.at_rest

    def consider(self, now: float, pose: Sequence[float] | None, allowed: bool) -> None:
        """Start or stop following. `pose` is the latest that was measured, if it is recent."""
        command = self.stream.latest(now)
        if command is None:
            self.following, self._stalled, self.refusal = False, False, None
        elif pose is None or not allowed:
            self.following = False
        elif self.following:
            self._watch_for_stall(now, pose)
        elif self._stalled:
            pass  # until this stream ends, even if it comes back past the arm
        elif (gap := _gap(command, pose)) <= self._join:
            self.following, self.refusal, self._tracked_at = True, None, now
        elif self.refusal is None:
            self.refusal = (
                f"commands are ignored, since they begin {gap:.2f} rad from the arm; "
                "a stream must begin at the measured pose"
            )
        if self.following:
            self._give_way_at, self._retreat = now + _SETTLE_SECONDS, None
        elif pose is None or not allowed:
            self._give_way_at, self._retreat = math.inf, None
        elif self.guard and self.guard.at_rest and now >= self._give_way_at:
            # Stop straining against an obstacle. Only once, or a heavy arm would sink step by step.
            self._give_way_at = math.inf
            if _gap(self.guard.position, pose) > _PUSHING_RADIANS:
                self._retreat = list(pose)

    def start(self, now: float, pose: Sequence[float]) -> None:
        self.guard, self._stepped_at = Guard(self._settings, pose), now

    def stop(self) -> None:
        self.guard, self.following, self._retreat = None, False, None

    def step(self, now: float) -> list[float] | None:
        """The next goal for the servos, once started."""
        if self.guard is None:
            return None
        seconds, self._stepped_at = min(now - self._stepped_at, _LONGEST_STEP_SECONDS), now
        steps = max(math.ceil(seconds / MAX_STEP_SECONDS), 1)
        for remaining in reversed(range(steps)):
            then = now - remaining * seconds / steps
            goal = self.stream.goal(then) if self.following else self._retreat
            self.guard.step(goal, seconds / steps)
        return self.guard.position

    def _watch_for_stall(self, now: float, pose: Sequence[float]) -> None:
        if self.guard is None or _gap(self.guard.position, pose) <= self._stall:
            self._tracked_at = now
        elif now - self._tracked_at > _STALL_SECONDS:
            self.following, self._stalled = False, True
            self.refusal = "the arm does not follow its commands; is something in its way?"


def _gap(a: Sequence[float], b: Sequence[float]) -> float:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))
