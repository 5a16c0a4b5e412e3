"""The inverse by search through a forward model: any method, any number of joints."""

from math import hypot, tau
from typing import Any, NamedTuple

import numpy as np

from arm_learning.models.checks import LARGEST
from arm_learning.models.inverse import pair_batch
from arm_learning.models.inverse.atlas import Atlas
from arm_learning.models.inverse.pair import BESIDE, PairSolver
from arm_learning.models.inverse.refine import EXACT, joint_units, refine, turning_joints
from arm_learning.models.learner import Array, Learner, Vector

_CHUNK, _PAIR_CHUNK = 512, 16384


class Solution(NamedTuple):
    """A pose, whether it reaches its target, and by how much it misses; arrays for many targets."""

    angles: Array
    reachable: Any
    miss: Any

    def first(self) -> "Solution":
        return Solution(self.angles[0], bool(self.reachable[0]), float(self.miss[0]))


class Search:
    """Tries the quick ways first, and calls a target out of reach only after every branch."""

    def __init__(self, learner: Learner) -> None:
        self.learner = learner
        self.centre: list[float] = learner.limits.mean(axis=1).tolist()
        #: Set by whoever changes the learner.
        self.stale = True
        self._bounds = learner.limits.tolist()
        self._units = joint_units(learner)
        self._atlas: Atlas | None = None
        is_pair = len(learner.limits) == learner.options.dims == 2 and turning_joints(learner).all()
        self._pair = PairSolver(learner) if is_pair else None

    def atlas(self) -> Atlas:
        if self._atlas is None or (self.stale and not self._atlas.describes(self.learner)):
            self._atlas = Atlas(self.learner, self._units)
        self.stale = False
        return self._atlas

    def tolerance(self) -> float:
        """The largest miss that counts as reaching: what the camera's noise would hide."""
        scale = self.atlas().scale
        noise = np.nan_to_num(self.learner.noise)
        return float(np.clip(3 * noise, 1e-4 * scale, 0.01 * scale))

    def within_limits(self, poses: Array) -> Array:
        """Each angle moved by whole turns, if that brings it inside its limits, then clipped."""
        low, high = self.learner.limits.T
        inside = np.clip(poses, low, high)
        far = np.abs(poses - inside) > BESIDE
        if not far.any():
            return inside
        turned = np.where(poses > high, high - (high - poses) % tau, low + (poses - low) % tau)
        fits = far & turning_joints(self.learner) & (low <= turned) & (turned <= high)
        return np.where(fits, turned, inside)

    def solve_one(self, target: Vector, near: Vector, direction: Vector | None) -> Solution:
        if pair := self._pair:
            x, y = target
            (low_a, high_a), (low_b, high_b) = self._bounds
            if not (low_a <= near[0] <= high_a and low_b <= near[1] <= high_b):
                near = self.within_limits(np.array(near)).tolist()
            guesses = self.learner.guess_pair(x, y)
            if guesses is not None:
                found = pair.from_closed_form(guesses, x, y, near, direction)
            else:
                found = self._without_closed_form(pair, x, y, near, direction)
            if found:
                return tuple.__new__(Solution, (np.array(found[:2]), True, found[2]))
        directions = None if direction is None else np.array([direction])
        return self._solve(np.array([target]), np.array([near]), directions, False).first()

    def _without_closed_form(
        self, pair: PairSolver, x: float, y: float, near: Vector, direction: Vector | None
    ) -> tuple[float, float, float] | None:
        if self.stale:
            # While the model is learning, a pose right beside `near` spares mapping it again.
            found = pair.newton(near[0], near[1], x, y, direction, steps=5)
            if (
                found
                and pair.holds(found[0], found[1])
                and hypot(found[0] - near[0], found[1] - near[1]) < BESIDE
            ):
                return found
        atlas = self.atlas()
        if not atlas.scale > 0:
            return None
        return pair.solve_one(atlas.chart.guess_pair(x, y), atlas.spacing, x, y, near, direction)

    def solve(self, targets: Array, near: Array, directions: Array | None) -> Solution:
        return self._solve(targets, near, directions, self._pair is not None)

    def _solve(
        self, targets: Array, near: Array, directions: Array | None, as_pair: bool
    ) -> Solution:
        poses, misses = self.within_limits(near), np.full(len(targets), np.nan)
        if not self.atlas().scale > 0:
            return Solution(poses, np.zeros(len(targets), dtype=bool), misses)
        usable = (np.abs(targets) < LARGEST).all(axis=1)
        stages = [(self._by_pair, _PAIR_CHUNK)] if as_pair else []
        with np.errstate(all="ignore"):
            for stage, size in [*stages, (self._by_descent, _CHUNK)]:
                unsolved = np.flatnonzero(usable & np.isnan(misses))
                for first in range(0, len(unsolved), size):
                    rows = unsolved[first : first + size]
                    sides = None if directions is None else directions[rows]
                    found, misses[rows] = stage(targets[rows], poses[rows], sides)
                    poses[rows] = np.where(misses[rows, None] >= 0, found, poses[rows])
        return Solution(poses, misses <= self.tolerance(), misses)

    def _by_pair(self, targets: Array, near: Array, sides: Array | None) -> tuple[Array, Array]:
        guesses = self.learner.guess(targets)
        if guesses is not None:
            rough, spacing = pair_batch.turns_of(self.learner, guesses), None
        else:
            rough, spacing = self.atlas().chart.guess(targets), self.atlas().spacing
        return pair_batch.solve_many(self.learner, rough, spacing, targets, near, sides)

    def _by_descent(self, targets: Array, near: Array, sides: Array | None) -> tuple[Array, Array]:
        atlas = self.atlas()
        if near.shape[1] <= targets.shape[1]:
            starts = np.concatenate([near[None], atlas.starts(targets)])
            return self._best_of(starts, targets, near, sides)
        # With joints to spare, the way down from `near` varies smoothly with the target.
        poses, misses = refine(self.learner, near, targets, sides, atlas.scale)
        rows = np.flatnonzero(~(misses <= 10 * EXACT * atlas.scale))
        if len(rows):
            starts = np.concatenate([poses[None, rows], atlas.starts(targets[rows])])
            some = None if sides is None else sides[rows]
            poses[rows], misses[rows] = self._best_of(starts, targets[rows], near[rows], some)
        return poses, misses

    def _best_of(
        self, starts: Array, targets: Array, near: Array, sides: Array | None
    ) -> tuple[Array, Array]:
        """Descend from each of `starts` (tries, targets, joints) that is not NaN, and choose."""
        scale = self.atlas().scale
        tried = np.nonzero(~np.isnan(starts[..., 0]))
        some = None if sides is None else sides[tried[1]]
        poses, misses = starts.copy(), np.full(starts.shape[:2], np.nan)
        poses[tried], misses[tried] = refine(
            self.learner, starts[tried], targets[tried[1]], some, scale
        )
        distances = np.linalg.norm((poses - near) / self._units, axis=2)
        excess = (misses - np.fmin.reduce(misses, axis=0)) / scale
        hits = (misses <= 10 * EXACT * scale) | (
            (misses <= self.tolerance()) & (distances < BESIDE)
        )
        costs = np.where(hits, distances, 1e4 + 1e6 * excess + distances)
        best = np.nan_to_num(costs, nan=np.inf).argmin(axis=0), np.arange(len(targets))
        return poses[best], misses[best]
