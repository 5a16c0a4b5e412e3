"""Decides what the servos may do about a stream of commands. Time is an argument; no I/O."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from arm_learning.control.guard import MAX_STEP_SECONDS
from arm_learning.control.servo_model import MAX_OFFSET
from arm_learning.devices.command_stream import CommandStream
from arm_learning.devices.servo_guard import TrailingGuard
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.devices.servo_strain import Strain, between, shrunk

_JOIN_RADIANS = 0.1
_LAG_SECONDS = 0.25  # the most that a working servo trails its goal
_STALL_SECONDS = 0.1
_SETTLE_SECONDS = 0.3
_FADE = 1 / 3  # of the travel: a goal that waited for the stream would look like a blocked arm
_SLOW_SHARE = 0.1  # of max_speed
_LONGEST_STEP_SECONDS = 0.08


class Follower:
    """Takes up a stream only where the arm is, and lets go of one that the arm cannot follow.

    A loaded arm rests below its goal, and a stream may begin at either. The transfer is bumpless:
    the difference is added to the commands, and fades as they move away from the first.
    """

    def __init__(self, settings: ServoSettings) -> None:
        self.following = False
        #: Why commands are arriving and not being followed.
        self.refusal: str | None = None
        #: Seconds by which the goal trails the stream because our own steps came late.
        self.lateness = 0.0
        self.stream = CommandStream(settings)
        self.guard: TrailingGuard | None = None
        self._settings = settings
        self._join = _JOIN_RADIANS + settings.max_speed**2 / (2 * settings.acceleration)
        self._stall = self._join + _LAG_SECONDS * settings.max_speed
        self._strain: Strain | None = None
        self._first: Sequence[float] = ()  # the command with which the stream began
        self._bumps: list[float] = []  # the goal minus that command
        self._faded: list[float] = []  # the farthest that the stream has been from it
        self._stalled = self._may_give_way = False
        self._stepped_at = self._stalled_for = self._settled_for = self._seconds = 0.0
        self._periods = deque[float](maxlen=9)
        self._retreat: list[float] | None = None

    @property
    def at_rest(self) -> bool:
        """The goal is still, and stays so until another stream comes."""
        if (guard := self.guard) is None:
            return True
        giving_way = self._retreat or (self._may_give_way and self._pushes)
        return guard.at_rest and not giving_way

    def consider(self, now: float, pose: Sequence[float] | None, allowed: bool) -> None:
        """Start or stop following. `pose` is the latest that was measured, if it is recent."""
        command = self.stream.latest(now)
        if self.guard and pose is not None:
            self._measure(self.guard.position, pose, self.guard.velocity)
        if command is None:
            self.following, self._stalled, self.refusal = False, False, None
        elif pose is None or not allowed:
            self.following = False
        elif self.following:
            self._watch_for_stall()
        elif self.guard and not self._stalled:  # a stall lasts until its stream ends
            self._take_up(command, self.guard.position, pose)
        self._give_way(pose)

    def offered(self, now: float) -> bool:
        return not self._stalled and self.stream.latest(now) is not None

    def takes_up(self, now: float, goal: Sequence[float], pose: Sequence[float]) -> bool:
        """Before `start`: whether the stream would be followed from `goal`."""
        self._measure(goal, pose, [0.0] * len(goal))
        if command := self.stream.latest(now):
            self._take_up(command, goal, pose)
        if self.following and goal == pose:
            # Limp servos have shown no droop, and will not while a hand supports them.
            self._strain = Strain(self._first, pose)
        return self.following

    def start(self, now: float, goal: Sequence[float]) -> None:
        self.guard, self._stepped_at = TrailingGuard(self._settings, goal), now
        self._may_give_way, self._settled_for = True, 0.0
        self._periods.clear()

    def stop(self) -> None:
        self.guard, self.following, self._retreat, self.lateness = None, False, None, 0.0

    def step(self, now: float) -> list[float] | None:
        """The next goal for the servos, once started."""
        if (guard := self.guard) is None:
            return None
        period, self._stepped_at = now - self._stepped_at, now
        self._periods.append(period)
        # A slow bus keeps its speed, but a step that comes late earns no jump.
        longest = min(2 * statistics.median(self._periods), _LONGEST_STEP_SECONDS)
        self._seconds = seconds = min(period, max(longest, MAX_STEP_SECONDS))
        steps = max(math.ceil(seconds / MAX_STEP_SECONDS), 1)
        goal = None
        for remaining in reversed(range(steps)):
            then = now - remaining * seconds / steps
            goal, guard.stream_speeds = self._retreat, []
            if self.following:
                command, guard.stream_speeds = self.stream.goal(then, guard.position)
                goal = command and self._bumpless(command)
            guard.step(goal, seconds / steps)
        if len(self._periods) > 1:  # the first includes the powering of the servos
            self.lateness += period - seconds
        if guard.at_rest:
            self._retreat = None
        if goal or guard.at_rest:
            behind = _gap(self._settings.clipped(goal or guard.position), guard.position)
            self.lateness = min(self.lateness, behind / self._settings.max_speed)
        return guard.position

    @property
    def _pushes(self) -> bool:
        return self._strain is not None and self._strain.pushes

    def _relieved(self, goal: Sequence[float]) -> list[float]:
        return self._strain.relieved(goal) if self._strain else list(goal)

    def _measure(
        self, goal: Sequence[float], pose: Sequence[float], speeds: Sequence[float]
    ) -> None:
        slow = [abs(speed) <= _SLOW_SHARE * self._settings.max_speed for speed in speeds]
        self._strain = self._strain or Strain(goal, pose)
        self._strain.update(goal, pose, slow)

    def _take_up(
        self, command: Sequence[float], goal: Sequence[float], pose: Sequence[float]
    ) -> None:
        # A commander that knows the droop adds it to the pose, even for servos that are limp.
        gap, holding = _gap(command, pose), self._relieved(goal)
        join = self._join + self.lateness * self._settings.max_speed
        if outside := self._settings.outside(holding):
            self.refusal = outside
        elif gap <= max(join, MAX_OFFSET) or _gap(command, goal) <= join:
            self.following, self.refusal, self._stalled_for = True, None, 0.0
            self._first, self._faded = command, [0.0] * len(command)
            self._bumps = [
                x - between(to, x, angle)
                for x, to, angle in zip(holding, command, pose, strict=True)
            ]
        elif self.refusal is None:
            self.refusal = (
                f"commands are ignored, since they begin {gap:.2f} rad from the arm; "
                "a stream must begin at the measured pose or at the last goal"
            )

    def _bumpless(self, command: Sequence[float]) -> list[float]:
        for joint, (x, first) in enumerate(zip(command, self._first, strict=True)):
            self._faded[joint] = max(self._faded[joint], abs(x - first))
        parts = zip(command, self._bumps, self._faded, strict=True)
        return [x + shrunk(bump, _FADE * faded) for x, bump, faded in parts]

    def _watch_for_stall(self) -> None:
        stuck = self._strain is not None and self._strain.most > self._stall
        self._stalled_for = self._stalled_for + self._seconds if stuck else 0.0
        if self._stalled_for > _STALL_SECONDS:
            self.following, self._stalled = False, True
            self.refusal = "the arm does not follow its commands; is something in its way?"

    def _give_way(self, pose: Sequence[float] | None) -> None:
        """Stop pushing against an obstacle: once after each stream, so as not to chase a hand."""
        if self.following or pose is None:
            self._may_give_way, self._settled_for, self._retreat = self.following, 0.0, None
        elif self.guard and self.guard.at_rest and self._may_give_way:
            self._settled_for += self._seconds
            self._may_give_way = self._settled_for < _SETTLE_SECONDS
            if not self._may_give_way and self._pushes:
                self._retreat = self._relieved(self.guard.position)


def _gap(a: Sequence[float], b: Sequence[float]) -> float:
    return max(abs(x - y) for x, y in zip(a, b, strict=True))
