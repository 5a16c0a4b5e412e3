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
    """An independent Gaussian for each value."""

    centre: Array
    spreads: Array
    usual: Array  # the first guess of a spread that is learned, and zero for the others

    @classmethod
    def about(cls, model: Model, values: Array) -> "Prior":
        spreads = np.array([group.spread for group in model.groups])[model.group_of]
        adapts = np.array([group.adapts for group in model.groups])[model.group_of]
        centre = np.where(adapts, 0.0, values)
        if model.detail > Detail.IDEAL:
            return cls(centre, spreads, spreads * adapts)
        # An ideal arm learns no spreads, and has none of its geometry's sag and the like.
        factors = np.full(model.size, _UNLEARNED_WIDENING)
        factors[model.parts[1]] = _SWITCHED_OFF
        return cls(centre, np.where(adapts, factors * spreads, spreads), np.zeros(model.size))

    def adapted(self, model: Model, values: Array, variances: Array) -> "Prior":
        """With each learned spread moved towards what the values and their variances suggest."""
        squares = np.bincount(model.kind_of, (values - self.centre) ** 2)[model.kind_of]
        freedoms = np.bincount(model.kind_of, 1 - variances / self.spreads**2)[model.kind_of]
        adapts = self.usual > 0
        usual = np.where(adapts, self.usual, self.spreads)
        learned = robust.respread(self.spreads, usual, squares, freedoms)
        return Prior(self.centre, np.where(adapts, learned, self.spreads), self.usual)

    def cost(self, values: Array) -> float:
        offsets = (values - self.centre) / self.spreads
        return float(offsets @ offsets / 2)

    def spread_cost(self, model: Model) -> float:
        """The rest of minus the log prior: its normalisation, and that of the learned spreads."""
        kinds = model.firsts[self.usual[model.firsts] > 0]
        learned = robust.spread_cost(self.spreads[kinds], self.usual[kinds])
        return float(np.log(self.spreads).sum()) + learned

    def reopened(self, moved: NDArray[np.intp], values: Array, spreads: Array) -> "Prior":
        """With the values at `moved` free to go about `spreads` from where they are."""
        fresh = Prior(*map(np.copy, self))
        fresh.centre[moved], fresh.spreads[moved], fresh.usual[moved] = values[moved], spreads, 0
        return fresh
