"""What is assumed of each value before any sample."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array
from arm_learning.models.physics import robust
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.wear import Detail

_SWITCHED_OFF = 1e-9
_UNLEARNED_WIDENING = 4.0


class Prior(NamedTuple):
    """Independent Gaussians. `usual` and `adapts` are by group, the others by value."""

    centre: Array
    spreads: Array
    usual: Array
    adapts: NDArray[np.bool_]

    @classmethod
    def about(cls, model: Model, values: Array) -> "Prior":
        usual = np.array([group.spread for group in model.groups])
        adapts = np.array([group.adapts for group in model.groups])
        centre = np.where(adapts[model.group_of], 0.0, values)
        if model.detail == Detail.IDEAL:  # A geometry's learned terms are its sag and the like.
            sagging = np.array([group in model.geometry.groups for group in model.groups])
            usual = (
                np.where(adapts, np.where(sagging, _SWITCHED_OFF, _UNLEARNED_WIDENING), 1) * usual
            )
            adapts = np.zeros_like(adapts)
        return cls(centre, usual[model.group_of], usual, adapts)

    def adapted(self, model: Model, values: Array, variances: Array) -> "Prior":
        """With each learned spread moved towards what the values and their variances suggest."""
        squares = np.bincount(model.group_of, (values - self.centre) ** 2)
        freedoms = np.bincount(model.group_of, 1 - variances / self.spreads**2)
        spreads = robust.respread(self.spreads[model.firsts], self.usual, squares, freedoms)
        spreads = np.where(self.adapts[model.group_of], spreads[model.group_of], self.spreads)
        return Prior(self.centre, spreads, self.usual, self.adapts)

    def cost(self, values: Array) -> float:
        offsets = (values - self.centre) / self.spreads
        return float(offsets @ offsets / 2)

    def spread_cost(self, model: Model) -> float:
        """The rest of minus the log prior: its normalisation, and that of the learned spreads."""
        learned = self.spreads[model.firsts][self.adapts]
        return np.log(self.spreads).sum() + robust.spread_cost(learned, self.usual[self.adapts])

    def reopened(
        self, model: Model, moved: NDArray[np.intp], values: Array, spreads: Array
    ) -> "Prior":
        """With the values at `moved` free to go about `spreads` from where they are."""
        fresh = Prior(self.centre.copy(), self.spreads.copy(), self.usual, self.adapts.copy())
        fresh.centre[moved], fresh.spreads[moved] = values[moved], spreads
        fresh.adapts[model.group_of[moved]] = False
        return fresh
