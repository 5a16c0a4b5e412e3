"""The one place that every command passes: finite, within limits, speed and acceleration."""

import math
from collections.abc import Sequence

from arm_learning.control.limits import ArmLimits

# A longer pause between commands earns no longer step: the arm would see it as a jump.
MAX_STEP_SECONDS = 0.02
_INWARD_SPEED_SHARE = 0.2


class Guard:
    """Turns any goals into a stream that the arm may follow, starting at rest at `pose`.

    A stream that is already within the bounds passes unchanged. From outside the limits, the
    stream moves only inward, slowly.
    """

    def __init__(self, arm: ArmLimits, pose: Sequence[float]) -> None:
        if len(pose) != len(arm.joints) or not all(map(math.isfinite, pose)):
            raise ValueError(f"the guard needs a finite pose of {len(arm.joints)} joints: {pose}")
        self._limits, self._clipped = arm.limits, arm.clipped
        self._speed = arm.max_speed
        self._acceleration = arm.acceleration
        self.position = [float(angle) for angle in pose]
        self.velocity = [0.0] * len(pose)
        self._goal: Sequence[float] | None = None
        self._last_seconds = MAX_STEP_SECONDS

    @property
    def at_rest(self) -> bool:
        return not any(self.velocity)

    def step(self, goal: Sequence[float] | None, seconds: float) -> list[float]:
        """The next command, `seconds` after the last. No goal, or a bad one, brakes to rest."""
        if not seconds > 0:
            return self.position
        seconds = min(seconds, MAX_STEP_SECONDS)
        # Uneven steps stay within the bound whether it is measured over a step or between two.
        change = self._acceleration * min(seconds, (seconds + self._last_seconds) / 2)
        self._last_seconds = seconds
        if goal is None or len(goal) != len(self.position) or not all(map(math.isfinite, goal)):
            self._goal = None
            self._move(self._braking(change), change, seconds)
        else:
            self._move(self._following(goal, seconds), change, seconds)
        return self.position

    def _braking(self, change: float) -> list[float]:
        # All joints stop together, so that the arm stays on the line that it was following.
        fastest = max(map(abs, self.velocity))
        keep = max(0.0, 1 - change / fastest) if fastest else 0.0
        return [speed * keep for speed in self.velocity]

    def _following(self, goal: Sequence[float], seconds: float) -> list[float]:
        """The goal's own velocity, plus as much as closes the gap to it without overshooting."""
        goal = self._clipped(goal)
        earlier, self._goal = self._goal or self.position, goal
        wanted = []
        for x, before, to in zip(self.position, earlier, goal, strict=True):
            if abs(to - before) > self._speed * MAX_STEP_SECONDS:
                before = to  # a leap, not a stream
            closing = math.copysign(self._stoppable(abs(before - x), seconds), before - x)
            wanted.append((to - before) / seconds + closing)
        return wanted

    def _move(self, wanted: Sequence[float], change: float, seconds: float) -> None:
        position, velocity = [], []
        for x, was, speed, (low, high) in zip(
            self.position, self.velocity, wanted, self._limits, strict=True
        ):
            top = self._speed if low <= x <= high else self._speed * _INWARD_SPEED_SHARE
            speed = min(max(speed, -top, was - change), top, was + change)
            if speed > 0:
                speed = min(speed, self._stoppable(high - x, MAX_STEP_SECONDS))
            elif speed < 0:
                speed = max(speed, -self._stoppable(x - low, MAX_STEP_SECONDS))
            if abs(speed) < 1e-9:
                speed = 0.0
            position.append(min(max(x + speed * seconds, min(low, x)), max(high, x)))
            velocity.append(speed)
        self.position, self.velocity = position, velocity

    def _stoppable(self, distance: float, step_seconds: float) -> float:
        """The speed from which a joint can stop within `distance`, in steps of this length."""
        if distance <= 0:
            return 0.0
        slack = self._acceleration * step_seconds
        return math.sqrt(slack * slack + 2 * self._acceleration * distance) - slack
