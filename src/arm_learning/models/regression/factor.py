"""Equations 9 to 11 by QR, which never forms AᵀA and so keeps twice the digits."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from arm_learning.models.learner import Array

_USUAL_NOISE_SHARE = 2.0**-8  # of the hands' spread, until the samples can tell
_SPARE_SAMPLES = 10


def stacked(triangle: Array, rows: Array) -> Array:
    """The triangular factor of `triangle` with `rows` under it."""
    block = min(8, len(triangle), 1000 // len(triangle))  # see `small_blas`
    return lapack.dtpqrt(0, block, triangle, rows)[0]


class Factor(NamedTuple):
    """R of the QR decomposition of [A b]: all that least squares needs of any number of samples.

    Nothing is forgotten, so nothing winds up while the arm rests.
    """

    triangle: Array
    size: int  # features
    samples: int
    hand_sum: Array
    hand_squares: float  # about the mean

    @classmethod
    def empty(cls, size: int, dims: int) -> "Factor":
        return cls(np.zeros((size + dims, size + dims)), size, 0, np.zeros(dims), 0.0)

    def adding(self, features: Array, hands: Array) -> "Factor":
        if not len(hands):
            return self
        samples, hand_sum = self.samples + len(hands), self.hand_sum + hands.sum(axis=0)
        mean = hand_sum / samples
        shift = mean - self.hand_sum / max(self.samples, 1)
        squares = self.hand_squares + self.samples * shift @ shift + np.sum((hands - mean) ** 2)
        triangle = stacked(self.triangle, np.hstack([features, hands]))
        return Factor(triangle, self.size, samples, hand_sum, float(squares))

    @property
    def spread(self) -> float:
        """RMS distance of the hands from their mean."""
        return (self.hand_squares / max(self.samples, 1)) ** 0.5

    def left_over(self, used: int) -> float:
        """The least sum of squared errors that the first `used` features can give."""
        return float(np.sum(self.triangle[used:, self.size :] ** 2))

    def squared_error(self, weights: Array) -> float:
        features, hands = self.triangle[:, : self.size], self.triangle[:, self.size :]
        return float(np.sum((features @ weights - hands) ** 2))

    def noise_share(self) -> float:
        """Noise over spread, as a power of 2, so that it seldom changes from sample to sample."""
        spare = self.samples - self.size
        if spare < _SPARE_SAMPLES or not self.hand_squares:
            return _USUAL_NOISE_SHARE
        noise = (self.left_over(self.size) / spare / len(self.hand_sum)) ** 0.5
        return 2.0 ** round(np.log2(max(noise / self.spread, 1e-9)))

    def solve(self, penalty: Array, used: int) -> tuple[Array, Array]:
        """Weights p that minimise |Ap - b|² + |penalty p|² with the first `used` features, and a
        root S of their covariance: S Sᵀ = (AᵀA + penaltyᵀ penalty)⁻¹.
        """
        dims = len(self.hand_sum)
        kept = np.r_[:used, self.size : self.size + dims]
        triangle = self.triangle if used == self.size else self.triangle[np.ix_(kept, kept)]
        rows = np.zeros((len(penalty), used + dims))
        rows[:, :used] = penalty[:, :used]
        triangle = stacked(triangle, rows)
        weights, root = np.zeros((self.size, dims)), np.zeros((self.size, self.size))
        for axis in range(dims):
            weights[:used, axis] = blas.dtrsv(triangle[:used, :used], triangle[:used, used + axis])
        root[:used, :used] = lapack.dtrtri(triangle[:used, :used])[0]
        return weights, root
