"""The inverse by search through a forward model: any method, any number of joints."""

from typing import Any, NamedTuple

import numpy as np

from arm_learning.models.checks import LARGEST
from arm_learning.models.inverse.atlas import Atlas
from arm_learning.models.inverse.refine import EXACT, joint_units, refine
from arm_learning.models.learner import Array, Learner, Vector

_CHUNK = 512


class Solution(NamedTuple):
    """A pose, whether it reaches its target, and by how much it misses; arrays for many targets."""

    angles: Array
    reachable: Any
    miss: Any

    def first(self) -> "Solution":
        return Solution(self.angles[0], bool(self.reachable[0]), float(self.miss[0]))


class Search:
    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.centre: list[float] = learner.limits.mean(axis=1).tolist()
        #: Set by whoever changes the learner.
        self.stale = True
        self._units = joint_units(learner)
        self._atlas: Atlas | None = None

    def atlas(self) -> Atlas:
        if self._atlas is None or (self.stale and not self._atlas.describes(self.learner)):
            self._atlas = Atlas(self.learner)
        self.stale = False
        return self._atlas

    def tolerance(self) -> float:
        """The largest miss that counts as reaching: what the camera's noise would hide."""
        scale = self.atlas().scale
        return float(np.fmax(np.minimum(3 * self.learner.noise, 0.01 * scale), 1e-4 * scale))

    def solve_one(self, target: Vector, near: Vector, direction: Vector | None) -> Solution:
        directions = None if direction is None else np.array([direction])
        return self.solve(np.array([target]), np.array([near]), directions).first()

    def solve(self, targets: Array, near: Array, directions: Array | None) -> Solution:
        poses = np.clip(near, *self.learner.limits.T)
        misses = np.full(len(targets), np.nan)
        usable = np.flatnonzero((np.abs(targets) < LARGEST).all(axis=1))
        if self.atlas().scale > 0:
            for first in range(0, len(usable), _CHUNK):
                rows = usable[first : first + _CHUNK]
                sides = None if directions is None else directions[rows]
                poses[rows], misses[rows] = self._from_everywhere(targets[rows], poses[rows], sides)
        return Solution(poses, misses <= self.tolerance(), misses)

    def _from_everywhere(
        self, targets: Array, near: Array, directions: Array | None
    ) -> tuple[Array, Array]:
        atlas = self.atlas()
        starts = np.concatenate([near[None], atlas.starts(targets)])
        sides = None if directions is None else np.tile(directions, (len(starts), 1))
        poses, misses = refine(
            self.learner,
            starts.reshape(-1, near.shape[1]),
            np.tile(targets, (len(starts), 1)),
            sides,
            atlas.scale,
        )
        poses, misses = poses.reshape(starts.shape), misses.reshape(starts.shape[:2])
        distances = np.linalg.norm((poses - near) / self._units, axis=2)
        costs = np.where(misses <= 10 * EXACT * atlas.scale, distances, 1e3 + misses / atlas.scale)
        best = np.nan_to_num(costs, nan=np.inf).argmin(axis=0), np.arange(len(targets))
        return poses[best], misses[best]
