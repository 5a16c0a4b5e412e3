"""Chooses a pose for a target and a way to it, among the poses that the arm can be trusted in."""

import numpy as np

from arm_learning.control.free_space import FreeSpace
from arm_learning.control.joint_history import JointHistory
from arm_learning.control.readiness import Accuracy
from arm_learning.control.servo_model import ServoModel
from arm_learning.errors import InputError
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector

_OTHER_STARTS = 12
_TOO_UNCERTAIN = 0.03  # of the arm's size
_TOO_SHORT = 3.0  # noises by which a servo's droop may leave the hand short


def describe(point: Vector | Array) -> str:
    return "(" + ", ".join(f"{x:.5g}" for x in point) + ")"


class Router:
    """What cannot be done raises `InputError`, with the place."""

    def __init__(
        self,
        model: Kinematics,
        accuracy: Accuracy,
        space: FreeSpace,
        joints: JointHistory,
        servos: ServoModel,
    ) -> None:
        self._model, self._accuracy, self._space = model, accuracy, space
        self._joints, self._servos = joints, servos

    def route(self, target: Array, pose: Vector) -> list[Array]:
        """To the nearest pose with the hand on `target` that the arm can get to and hold."""
        model, space = self._model, self._space
        start = np.clip(pose, space.low, space.high)
        nearest = model.inverse(target, start)
        if not nearest.reachable:
            raise InputError(f"it is out of reach by {nearest.miss:.3g}")
        try:
            return self._route_by(nearest.angles, target, start)
        except InputError as error:
            refusal = error
        starts = space.draw(_OTHER_STARTS, np.random.default_rng(0))
        starts = starts[np.argsort(np.abs(starts - start).max(axis=1))]
        others = model.inverse(np.tile(target, (len(starts), 1)), starts)
        for other in others.angles[others.reachable]:
            try:
                return self._route_by(other, target, start)
            except InputError:
                continue
        raise refusal

    def aim(self, target: Array, near: Array, start: Array) -> Array:
        """The pose for `target`, allowing for the side of the backlash that each joint ends on."""
        same_side = self._model.inverse(target, near, self._joints.direction).angles
        return self._model.inverse(target, near, np.sign(same_side - start)).angles

    def check_way(self, poses: Array) -> None:
        clear = self._space.clear(poses[:-1], poses[1:])
        if not clear.all():
            place = describe(self._model.forward(poses[np.argmin(clear)]))
            raise InputError(f"it enters a keep_out box at {place}")
        rows = np.r_[0 : len(poses) : len(poses) // 50 + 1, poses.argmin(0), poses.argmax(0)]
        self._check_poses(poses[rows], poses[np.maximum(rows - 1, 0)])

    def _route_by(self, near: Array, target: Array, start: Array) -> list[Array]:
        pose = self.aim(target, near, start)
        route = self._space.route(start, pose)
        if route is None:
            raise InputError("every way there crosses a keep_out box")
        self._check_poses(pose[None], [start, *route][-2][None])
        return route

    def _check_poses(self, poses: Array, comings: Array) -> None:
        """Each pose must be known, and within the servos' power when it is come to from there."""
        model, accuracy, space = self._model, self._accuracy, self._space
        hands = model.forward(poses)
        doubts = np.linalg.norm(model.uncertainty(poses), axis=1)
        if doubts.max() > max(_TOO_UNCERTAIN * accuracy.size, 2 * accuracy.error):
            place = describe(hands[np.argmax(doubts)])
            raise InputError(f"the arm was never seen near {place}: unsure by {doubts.max():.3g}")
        offsets = np.array([*map(self._servos.offset, poses, np.sign(poses - comings))])
        held = np.clip(poses + offsets, space.low, space.high) - offsets
        misses = np.linalg.norm(model.forward(held) - hands, axis=1)
        if misses.max() > _TOO_SHORT * accuracy.noise:
            raise InputError(
                f"it is out of reach by {misses.max():.3g} at {describe(hands[misses.argmax()])}, "
                "where a servo gives way under its load and would need a command beyond its limits"
            )
