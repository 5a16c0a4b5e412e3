"""Gaussian beliefs about the values, in information form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Work
from arm_learning.models.small_blas import product

_SMALL = 63  # values; up to here, BLAS is kept from waking its threads, which would only cost time
_UNTHREADED = 250_000  # multiplications in one product


class Summary(NamedTuple):
    """What samples that are no longer remembered said: a quadratic cost about `anchor`."""

    precision: Array
    pull: Array  # the cost's downhill slope at the anchor
    anchor: Array
    samples: float

    @classmethod
    def empty(cls, size: int) -> "Summary":
        return cls(np.zeros((size, size)), np.zeros(size), np.zeros(size), 0.0)

    @classmethod
    def of(
        cls, values: Array, misses: Array, slopes: Array, weights: Array, noise: float
    ) -> "Summary":
        """Of samples linearised at `values`."""
        scales = np.repeat(np.sqrt(weights) / noise, misses.shape[1])
        scaled = slopes * scales
        width = _UNTHREADED // len(values) ** 2 if len(values) <= _SMALL else max(len(scales), 1)
        precision = scaled[:, :width] @ scaled[:, :width].T
        for first in range(width, len(scales), width):
            precision += scaled[:, first : first + width] @ scaled[:, first : first + width].T
        return cls(precision, scaled @ (misses.ravel() * scales), values, weights.sum())

    def pull_at(self, values: Array) -> Array:
        return self.pull - self.precision @ (values - self.anchor)

    def cost(self, values: Array) -> float:
        return float(-(self.pull + self.pull_at(values)) @ (values - self.anchor) / 2)

    def plus(self, other: "Summary") -> "Summary":
        return Summary(
            self.precision + other.precision,
            self.pull_at(other.anchor) + other.pull,
            other.anchor,
            self.samples + other.samples,
        )

    def faded(self, share: float) -> "Summary":
        return Summary(share * self.precision, share * self.pull, self.anchor, share * self.samples)

    def after_jump(self, moved: NDArray[np.intp], spreads: Array) -> "Summary":
        """What is still known once the values at `moved` have jumped by about `spreads`."""
        links = self.precision[moved]
        gain = np.linalg.solve(links[:, moved] + np.diag(spreads**-2.0), links)
        precision = self.precision - links.T @ gain
        pull = self.pull - gain.T @ self.pull[moved]
        return Summary((precision + precision.T) / 2, pull, self.anchor, self.samples)

    def widened(self, places: NDArray[np.intp], size: int) -> "Summary":
        """The same in a longer list of values, of which ours are at `places`."""
        wide = Summary.empty(size)
        wide.precision[np.ix_(places, places)] = self.precision
        wide.pull[places], wide.anchor[places] = self.pull, self.anchor
        return wide._replace(samples=self.samples)


def variances_along(root: Array, slopes: Array) -> Array:
    """Of the linear function of the values that each column of `slopes` is."""
    spread = product(slopes.T, root.T) if len(root) <= _SMALL else slopes.T @ root.T
    return np.einsum("ij,ij->i", spread, spread)


def covariance_root(precision: Array) -> Work[Array]:
    """The lower triangle R with covariance = R.T @ R, whose variances cannot come out negative."""
    # Noise-free samples and redundant values leave rounding errors larger than the priors.
    for slack in (1e-13, 1e-10, 1e-7, 1e-4):
        padded = precision.copy()
        padded.flat[:: len(padded) + 1] *= 1 + slack
        try:
            return (yield from _inverse_factor(padded))
        except np.linalg.LinAlgError:
            continue
    raise np.linalg.LinAlgError("the precision is not positive definite")


def _inverse_factor(matrix: Array) -> Work[Array]:
    """The inverse of the Cholesky factor, by halves, so that a large one can be sliced."""
    size = len(matrix)
    if size <= _SMALL:
        yield 0.07
        return np.linalg.inv(np.linalg.cholesky(matrix).T).T  # an upper triangle needs no pivoting
    half = size // 2
    inverse = np.zeros_like(matrix)
    inverse[:half, :half] = first = yield from _inverse_factor(matrix[:half, :half])
    link = matrix[half:, :half] @ first.T
    remainder = matrix[half:, half:] - link @ link.T
    yield 1.2e-8 * size**3
    inverse[half:, half:] = second = yield from _inverse_factor(remainder)
    inverse[half:, :half] = -second @ (link @ first)
    yield 1.2e-8 * size**3
    return inverse
