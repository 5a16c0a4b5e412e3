"""Gaussian beliefs about the values, in information form."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Work

_WHOLE_INVERSE = 64  # rows; larger triangles are inverted faster in halves


class Summary(NamedTuple):
    """What samples that are no longer remembered said: a quadratic cost about `anchor`."""

    precision: Array
    pull: Array  # the cost's downhill slope at the anchor
    anchor: Array
    samples: float

    @classmethod
    def empty(cls, size: int) -> "Summary":
        return cls(np.zeros((size, size)), np.zeros(size), np.zeros(size), 0.0)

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


def covariance_root(precision: Array) -> Work[Array]:
    """The lower triangle R with covariance = R.T @ R, whose variances cannot come out negative."""
    size = len(precision)
    # Noise-free samples and redundant values leave rounding errors larger than the priors.
    for slack in (1e-13, 1e-10, 1e-7, 1e-4):
        padded = precision.copy()
        padded.flat[:: size + 1] *= 1 + slack
        try:
            lower = np.linalg.cholesky(padded)
            break
        except np.linalg.LinAlgError:
            continue
    else:
        lower = np.diag(np.sqrt(np.abs(precision.diagonal())))
    yield 0.02 + 1.5e-8 * size**3
    return (yield from _invert_triangle(lower))


def _invert_triangle(lower: Array) -> Work[Array]:
    size = len(lower)
    if size <= _WHOLE_INVERSE:
        yield 0.05
        return np.linalg.inv(lower.T).T  # an upper triangle needs no pivoting
    half = size // 2
    inverse = np.zeros_like(lower)
    inverse[:half, :half] = first = yield from _invert_triangle(lower[:half, :half])
    inverse[half:, half:] = second = yield from _invert_triangle(lower[half:, half:])
    inverse[half:, :half] = -second @ (lower[half:, :half] @ first)
    yield 1e-8 * size**3
    return inverse
