"""`table`: hands stored at the knots of a grid, and interpolated linearly between them."""

import functools
import itertools
from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.regression.basis import Basis, check_size
from arm_learning.models.regression.learner import RegressionLearner

_KNOTS = {1: 24, 2: 12, 3: 6, 4: 4}  # on each axis, by number of joints
_USUAL_RANGE = 4.0  # rad, over which the hand bends by about its spread


class TableLearner(RegressionLearner):
    """Knots that no sample has come near are filled in smoothly from their neighbours."""

    def make_basis(self) -> Basis:
        joints = len(self.limits)
        knots = self._knots = self.options.grid or _KNOTS.get(joints, 3)
        if knots < 2:
            raise InputError("grid is 1, but a table needs at least 2 knots on each axis")
        check_size(knots**joints, f"table with {knots} knots on each axis", joints)
        terms = [tuple(enumerate(knot)) for knot in itertools.product(range(knots), repeat=joints)]
        spacing = _USUAL_RANGE / (knots - 1)
        same = np.eye(knots)
        bends = np.diff(same, 2, axis=0) / spacing**2
        slopes = np.diff(same, 1, axis=0) / spacing / knots
        differences = np.vstack([bends, slopes]) * min(spacing, 1.0) ** (joints / 2)
        roughness = [
            functools.reduce(np.kron, [differences if j == axis else same for j in range(joints)])
            for axis in range(joints)
        ]
        return Basis(joints, terms, self._hats, np.vstack(roughness))

    def _hats(self, angles: Array) -> tuple[Array, Array]:
        """Each knot's share in the interpolation. The outer cells extend beyond the limits."""
        low, high = self.limits[:, :1], self.limits[:, 1:]
        per_angle = (self._knots - 1) / (high - low)
        place = (angles - low) * per_angle
        cell = np.clip(np.floor(place), 0, self._knots - 2)
        knots = np.arange(self._knots)[:, None, None]
        below, above = knots == cell, knots == cell + 1
        share = place - cell
        return below * (1 - share) + above * share, above * per_angle - below * per_angle

    def functions_of_one(self, joint: int, angle: float) -> list[float]:
        low, high = self.bounds[joint]
        per_angle = (self._knots - 1) / (high - low)
        place = (angle - low) * per_angle
        cell = int(min(max(place, 0), self._knots - 2))
        pairs = [0.0] * (2 * self._knots)
        pairs[2 * cell : 2 * cell + 4] = 1 - (place - cell), -per_angle, place - cell, per_angle
        return pairs

    def parameters(self) -> dict[str, Any]:
        shape = (*[self._knots] * len(self.limits), self.options.dims)
        return {
            "knots": [np.linspace(low, high, self._knots).tolist() for low, high in self.bounds],
            "values": self.by_output(self.weights.reshape(shape)),
        }
