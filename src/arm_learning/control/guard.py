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
        self._limits = arm.limits
        self._speed = arm.max_speed
        self._acceleration = arm.acceleration
        self.position = [float(angle) for angle in pose]
        self.velocity = [0.0] * len(pose)
        self._goal: Sequence[float] = self.position

    @property
    def at_rest(self) -> bool:
        return not any(self.velocity)

    def step(self, goal: Sequence[float] | None, seconds: float) -> list[float]:
        """The next command, `seconds` after the last. No goal, or a bad one, brakes to rest."""
        if not seconds > 0:
            return self.position
        seconds = min(seconds, MAX_STEP_SECONDS)
        if goal is None or len(goal) != len(self.position) or not all(map(math.isfinite, goal)):
            self._brake(seconds)
        else:
            self._follow(goal, seconds)
        return self.position

    def _brake(self, seconds: float) -> None:
        # All joints stop together, so that the arm stays on the line that it was following.
        fastest = max(map(abs, self.velocity))
        keep = max(0.0, 1 - self._acceleration * seconds / fastest) if fastest else 0.0
        self._move([speed * keep for speed in self.velocity], seconds)
        self._goal = self.position

    def _follow(self, goal: Sequence[float], seconds: float) -> None:
        goal = [min(max(x, low), high) for x, (low, high) in zip(goal, self._limits, strict=True)]
        change = self._acceleration * seconds
        wanted = []
        for x, speed, to, before in zip(self.position, self.velocity, goal, self._goal, strict=True):
            direct = (to - x) / seconds
            on_track = abs(before - x) < 1e-9 and abs(direct - speed) <= change
            if not on_track:  # approach no faster than allows stopping at the goal
                direct = math.copysign(min(abs(direct), self._stoppable(abs(to - x))), direct)
            wanted.append(direct)
        self._move(wanted, seconds)
        self._goal = goal

    def _move(self, wanted: Sequence[float], seconds: float) -> None:
        change = self._acceleration * seconds
        position, velocity = [], []
        for x, was, speed, (low, high) in zip(
            self.position, self.velocity, wanted, self._limits, strict=True
        ):
            top = self._speed if low <= x <= high else self._speed * _INWARD_SPEED_SHARE
            speed = min(max(speed, -top, was - change), top, was + change)
            if speed > 0:
                speed = min(speed, self._stoppable(high - x), max(high - x, 0) / seconds)
            elif speed < 0:
                speed = -min(-speed, self._stoppable(x - low), max(x - low, 0) / seconds)
            if abs(speed) < 1e-9:
                speed = 0.0
            position.append(min(max(x + speed * seconds, min(low, x)), max(high, x)))
            velocity.append(speed)
        self.position, self.velocity = position, velocity

    def _stoppable(self, distance: float) -> float:
        """The speed from which a joint stops within `distance`, however long the next steps are."""
        if distance <= 0:
            return 0.0
        slack = self._acceleration * MAX_STEP_SECONDS
        return math.sqrt(slack * slack + 2 * self._acceleration * distance) - slack
