"""Sag of a planar arm: each revolute joint gives way to a steady force on the hand."""

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.chain import plane
from arm_learning.models.physics.chain.space import Mask
from arm_learning.models.physics.geometry import Group

_MOST_RUNS = 6


class Sag:
    """shaft_i += (force + force_i) . d hand / d shaft_i, with levers from the nominal twists."""

    def __init__(self, twists: Array, turning: Mask) -> None:
        self._twists = twists
        # Joints in a run yield alike, so that a long arm takes no more values than a short one.
        runs = min(len(twists), _MOST_RUNS)
        run_of = np.arange(len(twists)) * runs // len(twists)
        self._shares = np.vstack([turning, np.eye(runs)[:, run_of] * turning])
        self.groups = (
            Group("sag", 2, 0.003, adapts=True),
            Group("uneven sag", 2 * runs, 0.001, adapts=True),
        )

    def bend(self, values: Array, shafts: Array) -> tuple[Array, Array]:
        """Where the shafts (poses, shafts) settle, and the levers that `derivatives` needs."""
        levers = plane.by_shafts(self._twists, shafts)
        return shafts + np.einsum("snd,sd->ns", levers, self._forces(values)), levers

    def derivatives(self, values: Array, levers: Array, by_bent: Array) -> tuple[Array, Array]:
        """Derivatives of the hand by the values and the shafts, from those by the bent shafts."""
        own = levers.swapaxes(1, 2)[..., None] * by_bent[:, None]
        by_values = (self._shares @ own.reshape(len(own), -1)).reshape(-1, *by_bent.shape[1:])
        # Turning shaft j swings the lever of each later shaft, and changes that of each earlier
        # one: d lever_i / d shaft_j is the later lever, turned by 90°, times the earlier w.
        w = self._twists[:, :1]
        across = self._forces(values)[:, ::-1] * [1, -1]
        earlier = np.cumsum(by_bent[:, None] * (w * across)[:, :, None, None], axis=0)
        later = np.cumsum(by_bent * np.einsum("snd,sd->sn", levers, across)[..., None], axis=0)
        swung = earlier[:, 0] * levers[..., :1] + earlier[:, 1] * levers[..., 1:]
        return by_values, by_bent + swung + w[:, None] * (later[-1] - later)

    def _forces(self, values: Array) -> Array:
        return self._shares.T @ values.reshape(-1, 2)
