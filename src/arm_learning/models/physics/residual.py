"""A smooth correction for whatever the physical model cannot express."""

import itertools
import math

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Group

_PERIOD = 3.0  # in half ranges: longer than the range, so that its two ends are not tied
_MOST_VALUES = 140
_BANDS = ((2, 4e-4), (5, 2e-4), (10, 1e-4), (20, 5e-5))  # highest squared frequency, spread


class Residual:
    """A Fourier series in the joint angles, added to the geometry's point.

    Each band of frequencies has a learned spread, so this is a Gaussian process that finds its own
    smoothness, and shrinks to nothing where the physics is enough.
    """

    def __init__(self, joints: int, dims: int) -> None:
        self.dims = dims
        waves: list[Array] = []
        groups = []
        lowest = 0
        for highest, spread in _BANDS:
            room = _MOST_VALUES // (2 * dims) - len(waves)
            band = _waves(joints, lowest, highest, room)
            if not band:
                break
            waves += band
            groups.append(Group(f"residual {highest}", 2 * dims * len(band), spread, adapts=True))
            lowest = highest
        self.groups = tuple(groups)
        self.frequencies = np.reshape(waves, (-1, joints)) * (math.tau / _PERIOD)

    def features(self, across: Array) -> Array:
        """Cosines and sines (2 waves, poses) of angles (joints, poses) scaled to ±1."""
        phases = self.frequencies @ across
        return np.stack([np.cos(phases), np.sin(phases)], axis=1).reshape(-1, across.shape[1])

    def shifts(self, values: Array, features: Array) -> Array:
        """The correction (poses, dims)."""
        return features.T @ values.reshape(-1, self.dims)

    def slopes(self, values: Array, features: Array) -> Array:
        """Its derivative (joints, poses, dims) by the scaled angles."""
        quarter_on = values.reshape(-1, 2, self.dims)[:, ::-1] * [[1.0], [-1.0]]
        weights = self.frequencies.T[:, :, None, None] * quarter_on
        return features.T @ weights.reshape(len(weights), -1, self.dims)


def _waves(joints: int, lowest: int, highest: int, room: int) -> list[Array]:
    """Waves along one joint, and along pairs of joints if there is room for all of them."""
    axes = np.eye(joints)
    orders = range(1, math.isqrt(highest) + 1)
    singles = [m * axis for m in orders if m * m > lowest for axis in axes]
    mixes = [(m, s * n) for m in orders for n in orders for s in (1, -1)]
    mixes = [(m, n) for m, n in mixes if lowest < m * m + n * n <= highest]
    if len(singles) + len(mixes) * math.comb(joints, 2) > room:
        return singles if len(singles) <= room else []
    return singles + [m * a + n * b for a, b in itertools.combinations(axes, 2) for m, n in mixes]
