"""A smooth correction for whatever the physical model cannot express."""

import itertools
import math

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Group

_PERIOD = 3.0  # in half ranges: longer than the range, so that its two ends are not tied
_BANDS = ((2, 4e-4), (5, 2e-4), (10, 1e-4), (20, 5e-5))  # highest squared frequency, spread


class Series:
    """A Fourier series in all the joint angles, with `width` outputs.

    Each band of frequencies has a learned spread, so this is a Gaussian process that finds its own
    smoothness, and shrinks to nothing where the physics is enough.
    """

    def __init__(self, name: str, joints: int, width: int, most_values: int, spreads: int) -> None:
        self.width = width
        waves: list[Array] = []
        groups = []
        lowest = 0
        for highest, spread in _BANDS:
            band = _waves(joints, lowest, highest, most_values // (2 * width) - len(waves))
            if not band:
                break
            waves += band
            size = 2 * width * len(band)
            groups.append(
                Group(f"residual {name} {highest}", size, spread, adapts=True, spreads=spreads)
            )
            lowest = highest
        self.groups = tuple(groups)
        self.size = 2 * width * len(waves)
        self.frequencies = np.reshape(waves, (-1, joints)) * (math.tau / _PERIOD)

    def features(self, across: Array) -> Array:
        """Cosines and sines (2 waves, poses) of angles (joints, poses) scaled to ±1."""
        phases = self.frequencies @ across
        features = np.empty((2 * len(phases), across.shape[1]))
        features[0::2], features[1::2] = np.cos(phases), np.sin(phases)
        return features

    def outputs(self, values: Array, features: Array) -> Array:
        """(poses, width)."""
        return features.T @ values.reshape(-1, self.width)

    def slope_weights(self, values: Array) -> Array:
        """The weights (joints, features, width) of the derivative by each scaled angle."""
        quarter_on = values.reshape(-1, 2, self.width)[:, ::-1] * [[1.0], [-1.0]]
        weights = self.frequencies.T[:, :, None, None] * quarter_on
        return weights.reshape(len(weights), 2 * len(self.frequencies), self.width)


class Residual:
    """A `shift` of the hand, as by a warped table, and a `twist` of the joints, as by a cable."""

    def __init__(self, joints: int, dims: int) -> None:
        self.shift = Series("shift", joints, dims, most_values=140, spreads=1)
        self.twist = Series("twist", joints, joints, most_values=75 * (joints > 1), spreads=joints)
        self.groups = self.shift.groups + self.twist.groups

    def split(self, values: Array) -> tuple[Array, Array]:
        return values[: self.shift.size], values[self.shift.size :]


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
