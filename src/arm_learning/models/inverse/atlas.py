"""A coarse map of where a model puts the hand, from which searches start."""

import functools

import numpy as np

from arm_learning.models.inverse.chart import CELLS, Chart
from arm_learning.models.learner import Array, Learner, Rows
from arm_learning.models.outliers import spread_of
from arm_learning.models.small_blas import product

_STEPS_AND_BLOCKS = {1: (256, 16), 2: (32, 2), 3: (12, 2)}  # on each axis, by number of joints
_WIDEST_BLOCK = 2.5  # rad
_RANDOM_POSES, _RANDOM_GROUPS = 1024, 16
_PROBES = 12
_DRIFT = 0.005  # of the scale


class Atlas:
    """Hands of poses spread over the limits, in groups that each hold one branch at most.

    A group is a block of poses on one side of the straight elbow. With many joints, it is a random
    share of them. `scale` is about the reach, or NaN with no model.
    """

    def __init__(self, learner: Learner, units: Array) -> None:
        low, high = learner.limits.T
        joints, draw = len(low), np.random.default_rng(0)
        if joints in _STEPS_AND_BLOCKS:
            steps, fewest = _STEPS_AND_BLOCKS[joints]
            shares = (np.indices([steps] * joints).reshape(joints, -1).T + 0.25) / (steps - 0.5)
            blocks = np.clip(np.ceil((high - low) / units / _WIDEST_BLOCK), fewest, steps // 2)
            groups = np.floor(shares * blocks) @ (2 * float(steps) ** np.arange(joints))
        else:
            steps, shares = 1, draw.random((_RANDOM_POSES, joints))
            groups = 2.0 * (np.arange(_RANDOM_POSES) % _RANDOM_GROUPS)
        poses = low + shares * (high - low)
        hands, jacobians = learner.linearise(poses)
        origin, spread = spread_of(hands)
        self.scale = 1.5 * spread
        if joints == hands.shape[1] and self.scale > 0:
            groups += np.linalg.det(jacobians / self.scale) > 0
        probes = draw.choice(len(poses), _PROBES, replace=False)
        self._probe_poses, self._probe_hands = poses[probes], hands[probes]
        order = np.argsort(groups, kind="stable")
        self._edges = [*np.unique(groups[order], return_index=True)[1], len(poses)]
        self._origin, self._poses, self._hands = origin, poses[order], hands[order] - origin
        self._jacobians, self._sides = jacobians[order], groups[order] % 2
        #: No pose is further than this from the nearest one of its group.
        self.spacing = float(np.linalg.norm((high - low) / units)) / steps
        # How far the hand can go within that spacing.
        self._radii = np.linalg.norm(self._jacobians, axis=1) @ ((high - low) / steps)
        self._radii += 2 * _DRIFT * self.scale

    def describes(self, learner: Learner) -> bool:
        """Whether the model is still close to the one that was mapped."""
        drift = np.abs(learner.predict(self._probe_poses) - self._probe_hands).max()
        return bool(drift <= _DRIFT * self.scale)

    def starts(self, targets: Array) -> Array:
        """A pose of each group (groups, targets, joints), or NaN where it cannot come closest."""
        rows, distances, least = self._closest(targets)
        return np.where((least <= distances.min(axis=0))[..., None], self._poses[rows], np.nan)

    def _closest(self, targets: Array) -> tuple[Rows, Array, Array]:
        """Each group's closest pose, its distance, and the least distance that it could come to."""
        points = targets - self._origin
        squares = np.sum(self._hands**2, axis=1) - product(2 * points, self._hands.T)
        spans = zip(self._edges, self._edges[1:], strict=False)
        rows = np.array([first + squares[:, first:end].argmin(axis=1) for first, end in spans])
        distances = np.linalg.norm(self._hands[rows] - points, axis=2)
        return rows, distances, distances - self._radii[rows]

    @functools.cached_property
    def chart(self) -> Chart:
        """For a hand in a plane: the starts, worked out ahead for a grid of targets."""
        corner = np.maximum(self._hands.min(axis=0), -3 * self.scale) - 0.05 * self.scale
        far = np.minimum(self._hands.max(axis=0), 3 * self.scale) + 0.05 * self.scale
        size = float((far - corner).max()) / CELLS
        corner = corner + self._origin
        centres = corner + size * (np.indices((CELLS, CELLS)).reshape(2, -1).T + 0.5)
        rows, distances, least = self._closest(centres)
        order = np.argsort(np.where(least <= size, distances, np.inf), axis=0)
        possible = np.take_along_axis(least <= size, order, axis=0)
        rows = np.take_along_axis(rows, order, axis=0)[: max(possible.sum(axis=0).max(), 1)]
        poses, sides = self._poses[rows], self._sides[rows]
        for later in range(1, len(rows)):
            # Blocks that meet offer the same branch twice.
            close = np.linalg.norm(poses[:later] - poses[later], axis=2) < 3 * self.spacing
            possible[later] &= ~(close & (sides[:later] == sides[later])).any(axis=0)
        hands, jacobians = self._hands + self._origin, self._jacobians
        rows = np.where(possible[: len(rows)], rows, -1)
        return Chart(corner, size, rows, self._poses, hands, jacobians, self.spacing)
