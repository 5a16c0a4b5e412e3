"""Where the camera has seen the hand, and where it has lost it."""

import numpy as np

from arm_learning.control.free_space import Flags, FreeSpace
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector

_SPACING = 0.03  # of the ranges
_MOST_POSES = 400


def nearest_distance(points: Array, others: Array) -> Array:
    """From each of `points` to the nearest of `others`; infinite if there are none."""
    if not len(others):
        return np.full(len(points), np.inf)
    points, others = points - others[0], others - others[0]
    squares = (others**2).sum(axis=1) - 2 * points @ others.T
    return np.sqrt(np.maximum(squares.min(axis=1) + (points**2).sum(axis=1), 0))


class Visibility:
    def __init__(self, space: FreeSpace) -> None:
        self._span = space.span
        self._seen: list[Vector] = []
        self._hidden: list[Vector] = []

    @property
    def seen(self) -> Array:
        return np.reshape(self._seen, (-1, len(self._span)))

    @property
    def has_blind_spots(self) -> bool:
        return bool(self._hidden)

    def saw(self, pose: Vector) -> None:
        self._add(self._seen, pose)

    def lost(self, pose: Vector) -> None:
        self._add(self._hidden, pose)

    def _add(self, poses: list[Vector], pose: Vector) -> None:
        if poses and np.abs(np.subtract(pose, poses[-1]) / self._span).max() < _SPACING:
            return
        poses.append(pose)
        if len(poses) > _MOST_POSES:
            del poses[::2]

    def visible(self, poses: Array, model: Kinematics) -> Flags:
        """Whether the nearest known place is one where the hand was seen.

        Places are hand positions once there is a model, so one elbow branch teaches the other.
        """
        if not self._hidden:
            return np.ones(len(poses), dtype=bool)
        groups = [poses, self.seen, np.array(self._hidden)]
        places = [model.forward(group) if len(group) else group for group in groups]
        if not all(np.isfinite(place).all() for place in places):
            places = [group / self._span for group in groups]
        return nearest_distance(places[0], places[1]) < nearest_distance(places[0], places[2])
