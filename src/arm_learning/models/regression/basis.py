"""Features that are products of functions of single inputs: the rows of equation 8."""

from collections.abc import Callable, Sequence

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.small_blas import product

MAX_FEATURES = 400  # beyond this, one update takes tens of milliseconds

#: The factors of one feature, each an input and the index of one of that input's functions.
Term = tuple[tuple[int, int], ...]
#: Inputs (joints, poses) to each function's values and slopes, both (functions, joints, poses).
Functions = Callable[[Array], tuple[Array, Array]]


def check_size(features: int, what: str, joints: int) -> None:
    if features > MAX_FEATURES:
        raise InputError(
            f"{what} cannot scale to {joints} joint{'s' * (joints > 1)}: it would need "
            f"{features:.4g} features, and the limit is {MAX_FEATURES}; "
            "use method auto or network"
        )


def legendre(inputs: Array, limits: Array, degree: int) -> tuple[Array, Array]:
    """Legendre polynomials over the limits. Unlike plain powers, they are far from collinear."""
    low, high = limits[:, :1], limits[:, 1:]
    place = (inputs - (low + high) / 2) / ((high - low) / 2)
    values, slopes = np.ones((degree + 1, *place.shape)), np.zeros((degree + 1, *place.shape))
    values[1], slopes[1] = place, 1.0
    for k in range(1, degree):
        values[k + 1] = ((2 * k + 1) * place * values[k] - k * values[k - 1]) / (k + 1)
        slopes[k + 1] = slopes[k - 1] + (2 * k + 1) * values[k]
    return values, slopes / ((high - low) / 2)


def legendre_of_one(value: float, bounds: Sequence[float], degree: int) -> list[float]:
    """`legendre` for one number: each polynomial's value, then its slope."""
    low, high = bounds
    half = (high - low) / 2
    place = (value - (low + high) / 2) / half
    pairs = [1.0, 0.0, place, 1 / half]
    for k in range(1, degree):
        odd = (2 * k + 1) * pairs[-2]
        pairs += (odd * place - k * pairs[-4]) / (k + 1), pairs[-3] + odd / half
    return pairs


class Basis:
    """The `terms`, evaluated. Each row of `roughness` times the weights is expected to be no
    larger than the hands' spread, which keeps the fit calm where samples are few.
    """

    def __init__(
        self, joints: int, terms: Sequence[Term], functions: Functions, roughness: Array
    ) -> None:
        self.terms = terms
        self.roughness = roughness
        self._functions = functions
        # Shorter terms are padded with the first function of the first input, which is then 1.
        width = max(map(len, terms))
        factors = np.array([term + ((0, 0),) * (width - len(term)) for term in terms])
        self._inputs, self._orders = factors.T
        self._of_input = self._inputs[..., None] == np.arange(joints)
        # Where each factor's value is in one pose's list of (value, slope), input after input.
        self._listed = 2 * (self._inputs * (self._orders.max() + 1) + self._orders)

    def features_of_one(self, pairs: list[float]) -> Array:
        factors = np.array(pairs)[self._listed]
        return factors[0] * factors[1] if len(factors) == 2 else factors.prod(axis=0)

    def as_grid(self, weights: Array) -> Array:
        """For two inputs: the weights by the first one's function, output and the second's."""
        count = self._orders.max() + 1
        first, second = ((self._orders * (self._inputs == joint)).sum(axis=0) for joint in (0, 1))
        grid = np.zeros((count, weights.shape[1], count))
        grid[first, :, second] = weights
        return grid.reshape(count, -1)

    def features(self, angles: Array) -> Array:
        """(poses, features)."""
        values, _ = self._functions(angles.T)
        return values[self._orders, self._inputs].prod(axis=0).T

    def linearise(self, angles: Array, weights: Array) -> tuple[Array, Array]:
        """The weighted sums (poses, dims) and their slopes (poses, dims, joints)."""
        values, slopes = (part[self._orders, self._inputs] for part in self._functions(angles.T))
        before = np.ones_like(values[0])
        for factor in range(len(values)):
            slopes[factor] *= before
            slopes[:factor] *= values[factor]
            before = before * values[factor]
        by_input = self._of_input[:, :, None, :] * weights[:, :, None]
        terms = slopes.shape[0] * slopes.shape[1]
        jacobians = product(slopes.reshape(terms, -1).T, by_input.reshape(terms, -1))
        return product(before.T, weights), jacobians.reshape(-1, *by_input.shape[2:])
