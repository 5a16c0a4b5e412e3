"""Tells a joint that pushes against something from one that droops under its load."""

import math
from collections.abc import Sequence

from arm_learning.control.servo_model import MAX_OFFSET

_DROOP_SLOPE = 0.2  # the most that weight changes an error, for each radian that the arm moves
_BREAKAWAY = 0.12  # rad: how far a goal may turn back before its sticky joint does
_ENCODER_NOISE = 0.002  # rad
_FREE, _PUSHING = 0.03, 0.08  # rad of windup


def between(value: float, a: float, b: float) -> float:
    """`value`, clamped to the range from `a` to `b`, in either order."""
    return min(max(value, min(a, b)), max(a, b))


def shrunk(value: float, by: float) -> float:
    """`value`, moved toward 0."""
    return math.copysign(max(abs(value) - by, 0.0), value)


class _Joint:
    def __init__(self, goal: float, angle: float) -> None:
        self.goal, self.angle, self.droop = goal, angle, goal - angle
        self.smoothed = angle  # does not follow the encoder's flicker
        self.direction = self.windup = 0.0

    def update(self, goal: float, angle: float, travel: float, by_weight: float) -> None:
        windup = shrunk(self.windup + goal - self.goal - travel, by_weight)
        if travel:
            direction = math.copysign(1, travel)
            if direction != self.direction:
                windup = shrunk(windup, _BREAKAWAY)
            # An error that shrinks as the joint moves was lag.
            self.direction, windup = direction, direction * max(direction * windup, 0.0)
        self.goal, self.angle, self.windup = goal, angle, windup
        self.smoothed += travel

    @property
    def strain(self) -> float:
        error = self.goal - self.angle
        return max(abs(between(self.windup, 0.0, error)), abs(error) - MAX_OFFSET)

    @property
    def pushes(self) -> bool:
        return self.strain > _PUSHING or abs(self.goal - self.angle) > MAX_OFFSET

    @property
    def relaxed(self) -> float:
        droop = self.droop if abs(self.droop) <= MAX_OFFSET else 0.0
        return between(self.angle + droop, self.angle, self.goal)


class Strain:
    """A servo's error is its goal minus its angle, and its torque is in proportion.

    Weight changes the error only slowly, as the arm moves. What builds up faster is windup, and
    windup that is left once the arm has settled is a push against something.
    """

    def __init__(self, goal: Sequence[float], pose: Sequence[float]) -> None:
        self._joints = list(map(_Joint, goal, pose))

    def update(self, goal: Sequence[float], pose: Sequence[float], slow: Sequence[bool]) -> None:
        """`slow` says which goals are all but still, so that none of their error is lag."""
        pairs = zip(self._joints, pose, strict=True)
        travels = [shrunk(angle - joint.smoothed, _ENCODER_NOISE) for joint, angle in pairs]
        by_weight = _DROOP_SLOPE * sum(map(abs, travels))
        for index, joint in enumerate(self._joints):
            joint.update(goal[index], pose[index], travels[index], by_weight)
            if slow[index] and abs(joint.windup) <= _FREE:
                joint.droop = joint.goal - joint.angle - joint.windup

    @property
    def most(self) -> float:
        """The greatest part of any joint's error that is not droop."""
        return max(joint.strain for joint in self._joints)

    @property
    def pushes(self) -> bool:
        return any(joint.pushes for joint in self._joints)

    def relieved(self, goal: Sequence[float]) -> list[float]:
        """`goal`, with each joint that pushes left to carry its weight alone."""
        pairs = zip(self._joints, goal, strict=True)
        return [joint.relaxed if joint.pushes else x for joint, x in pairs]
