"""Closes the last of a reach's gap, by encoder and by sight, and finds out what is left of it."""

import math
from typing import NamedTuple

import numpy as np

from arm_learning.control.following import HAND_STILL, STICTION, FollowWatch, NotFollowing
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.joint_history import JointHistory
from arm_learning.control.motion import MinimumJerk
from arm_learning.control.readiness import Accuracy
from arm_learning.control.routes import Router
from arm_learning.control.sensing import Senses
from arm_learning.control.stream import Stream, Task
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array

_SHORT_OF_GOAL = 0.002  # rad: a servo that stops further off than this is nudged
_STUCK = 0.008  # rad: five encoder steps, asked for and not made
_LARGEST_NUDGE = 0.25  # rad
_FARTHEST_SIGHTING = 0.05  # of the arm's size, from where the model has the hand


class Outcome(NamedTuple):
    seen: Array | None
    moves: int  # after the first
    miss: float  # as seen, or else by the encoders and the model


def tolerance(accuracy: Accuracy) -> float:
    """The largest miss that counts as being there."""
    return max(6 * accuracy.noise, 2 * accuracy.error)


class Reacher:
    def __init__(
        self,
        model: Kinematics,
        accuracy: Accuracy,
        space: FreeSpace,
        joints: JointHistory,
        senses: Senses,
        router: Router,
        watch: FollowWatch,
    ) -> None:
        self._model, self._accuracy, self._space = model, accuracy, space
        self._joints, self._senses, self._router, self._watch = joints, senses, router, watch

    def finish(
        self, stream: Stream, start: Array, target: Array, corrections: int
    ) -> Task[Outcome]:
        """Settle after a move from `start`, and make up to `corrections` small moves.

        Raises `NotFollowing` if the target is missed because a joint does not move.
        """
        model, accuracy = self._model, self._accuracy
        wanted, made = np.array(stream.goal), 0
        credible = max(_FARTHEST_SIGHTING * accuracy.size, 3 * accuracy.error)
        # A joint that does not answer is pushed no harder than stiction or the move calls for.
        hardest = min(2 * max(np.abs(wanted - start).max(), _STUCK), STICTION)
        while True:
            measured = yield from self._senses.settle(stream)
            believed = model.forward(measured, self._joints.direction)
            seen = yield from self._senses.look(stream, believed, credible)
            miss = math.dist(believed if seen is None else seen, target)
            if seen is not None and math.dist(seen, believed) <= credible:
                there = miss < math.sqrt(model.dims) * accuracy.noise
                aim = target - (seen - believed)
            else:
                there, aim = np.abs(wanted - measured).max() < _SHORT_OF_GOAL, target
            if there or made == corrections:
                break
            wanted = self._router.aim(aim, measured, measured)
            goal = self._nudged(np.array(stream.pose), wanted - measured, hardest)
            if goal is None:
                break
            yield from stream.go([goal], MinimumJerk)
            made += 1
        unmoved = seen is not None and math.dist(seen, model.forward(start)) < miss / 2
        if unmoved and miss > tolerance(accuracy) and not self._senses.has_encoders:
            raise NotFollowing(HAND_STILL)
        pushed = self._watch.unanswered
        stuck = (abs(pushed) > _STUCK) & ((wanted - measured) * np.sign(pushed) > _STUCK)
        if stuck.any():
            joint = int(np.argmax(abs(pushed) * stuck))
            if miss > tolerance(accuracy):
                raise NotFollowing.joint(stream.arm.joints[joint], measured[joint], wanted[joint])
            yield from stream.go([stream.pose - pushed * stuck], MinimumJerk)
        return Outcome(seen, made, miss)

    def _nudged(self, here: Array, gap: Array, hardest: float) -> Array | None:
        """The goal that would close `gap`; None if no small and safe move can."""
        pushed = self._watch.unanswered
        step = np.clip(gap, np.minimum(-hardest - pushed, 0), np.maximum(hardest - pushed, 0))
        step = np.where(abs(pushed) > _STUCK, step, gap)
        goal = np.clip(here + step, self._space.low, self._space.high)
        small = 1e-6 < np.abs(goal - here).max() <= _LARGEST_NUDGE
        return goal if small and self._space.clear(here, goal)[0] else None
