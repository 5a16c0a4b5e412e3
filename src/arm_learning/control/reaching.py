"""Reaches by the learned inverse, then closes the last of the gap by encoder and by sight."""

import math
from typing import NamedTuple

import numpy as np

from arm_learning.control.free_space import FreeSpace
from arm_learning.control.joint_history import JointHistory
from arm_learning.control.motion import MinimumJerk, Stream, Task
from arm_learning.control.readiness import Accuracy
from arm_learning.control.sensing import Senses
from arm_learning.errors import InputError
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector

_SHORT_OF_GOAL = 0.002  # rad: a servo that stops further off than this is nudged
_LARGEST_NUDGE = 0.25  # rad
_OTHER_STARTS = 12
# Shares of the arm's size.
_TOO_UNCERTAIN, _TOO_FAR_TO_CORRECT = 0.03, 0.1


class Outcome(NamedTuple):
    seen: Array | None
    moves: int  # after the first


def describe(point: Vector | Array) -> str:
    return "(" + ", ".join(f"{x:.5g}" for x in point) + ")"


class Reacher:
    def __init__(
        self,
        model: Kinematics,
        accuracy: Accuracy,
        space: FreeSpace,
        joints: JointHistory,
        senses: Senses,
    ) -> None:
        self._model, self._accuracy, self._space = model, accuracy, space
        self._joints, self._senses = joints, senses

    def plan(self, target: Array, pose: Vector) -> list[Array]:
        """A route to a pose with the hand on `target`. Raises `InputError` if there is none."""
        model, space = self._model, self._space
        start = np.clip(pose, space.low, space.high)
        nearest = model.inverse(target, start)
        if not nearest.reachable:
            raise InputError(f"it is out of reach by {nearest.miss:.3g}")
        self._check_known(nearest.angles[None])
        if route := space.route(start, self._aim(target, nearest.angles, start)):
            return route
        starts = space.draw(_OTHER_STARTS, np.random.default_rng(0))
        for near in sorted(starts, key=lambda pose: np.abs(pose - start).max()):
            other = model.inverse(target, near)
            if other.reachable and (route := space.route(start, other.angles)):
                return route
        raise InputError("every way there crosses a keep_out box")

    def _aim(self, target: Array, near: Array, start: Array) -> Array:
        """The pose for `target`, allowing for the side of the backlash that each joint ends on."""
        same_side = self._model.inverse(target, near, self._joints.direction).angles
        return self._model.inverse(target, near, np.sign(same_side - start)).angles

    def check_way(self, poses: Array) -> None:
        """Raise `InputError`, with the place, unless the arm may pass through all of `poses`."""
        clear = self._space.clear(poses[:-1], poses[1:])
        if not clear.all():
            place = describe(self._model.forward(poses[np.argmin(clear)]))
            raise InputError(f"it enters a keep_out box at {place}")
        self._check_known(poses[:: len(poses) // 50 + 1])

    def _check_known(self, poses: Array) -> None:
        doubts = np.linalg.norm(self._model.uncertainty(poses), axis=1)
        if doubts.max() > max(_TOO_UNCERTAIN * self._accuracy.size, 2 * self._accuracy.error):
            place = describe(self._model.forward(poses[np.argmax(doubts)]))
            raise InputError(f"the arm was never seen near {place}: unsure by {doubts.max():.3g}")

    def finish(self, stream: Stream, target: Array, corrections: int) -> Task[Outcome]:
        """Settle where the commands have ended, and make up to `corrections` small moves."""
        model, accuracy = self._model, self._accuracy
        wanted = np.array(stream.guard.position)
        made = 0
        while True:
            measured = yield from self._senses.settle(stream)
            seen = yield from self._senses.look(stream)
            if seen is None:
                good = np.abs(wanted - measured).max() < _SHORT_OF_GOAL
                aim = target
            else:
                miss = math.dist(seen, target)
                wild = miss > max(_TOO_FAR_TO_CORRECT * accuracy.size, 3 * accuracy.error)
                good = wild or miss < math.sqrt(model.dims) * accuracy.noise
                aim = target - (seen - model.forward(measured, self._joints.direction))
            if good or made == corrections:
                return Outcome(seen, made)
            wanted = self._aim(aim, measured, measured)
            here = np.array(stream.guard.position)
            goal = np.clip(here + wanted - measured, self._space.low, self._space.high)
            if np.abs(goal - here).max() > _LARGEST_NUDGE or not self._space.clear(here, goal)[0]:
                return Outcome(seen, made)
            yield from stream.go([goal], MinimumJerk)
            made += 1
