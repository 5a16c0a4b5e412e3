"""What `linear`, `polynomial`, `trig` and `table` share: hand = features(angles) · weights."""

from abc import abstractmethod

import numpy as np

from arm_learning.models.learner import Array, Learner, State, Vector
from arm_learning.models.options import ModelOptions
from arm_learning.models.regression.basis import Basis
from arm_learning.models.regression.descent import DescentFit
from arm_learning.models.regression.exact import ExactFit
from arm_learning.models.regression.factor import Factor, stacked
from arm_learning.models.small_blas import product

# Too slight to change a determined weight, even in its last digit.
_TIE_BREAK = 1e-10


class RegressionLearner(Learner):
    uses_direction = False

    def __init__(self, limits: Array, options: ModelOptions) -> None:
        super().__init__(limits, options)
        self.bounds: list[list[float]] = limits.tolist()
        self.basis = self.make_basis()
        self.parameter_count = len(self.basis.terms)
        self._tie_break = _TIE_BREAK * np.eye(len(self.basis.terms))
        self._roughness = stacked(self._tie_break / 1e-3, self.basis.roughness)
        self._fit = ExactFit(self) if options.update == "least_squares" else DescentFit(self)
        self._gridded = self._grid = np.empty(0)
        self._last: tuple[Vector, Array] = [], np.empty(0)

    @abstractmethod
    def make_basis(self) -> Basis:
        """The features, for these limits and options."""

    @abstractmethod
    def functions_of_one(self, joint: int, angle: float) -> list[float]:
        """One input's functions in Python's floats, for speed: each one's value, then its slope."""

    def calming(self, factor: Factor) -> Array:
        """A penalty on roughness in proportion to the noise: exact data is fitted exactly."""
        return factor.noise_share() * self._roughness

    def plan(self, factor: Factor) -> tuple[Array, int]:
        """The penalty to solve with, and how many of the leading features to use."""
        return self.calming(factor), factor.size

    def features_of_one(self, angles: Vector) -> Array:
        if list(angles) == self._last[0]:  # a sample is often predicted, then learned
            return self._last[1]
        pairs: list[float] = []
        for joint, angle in enumerate(angles):
            pairs += self.functions_of_one(joint, angle)
        self._last = list(angles), self.basis.features_of_one(pairs)
        return self._last[1]

    @property
    def weights(self) -> Array:
        return self._fit.weights()

    @property
    def noise(self) -> float:  # type: ignore[override]
        return self._fit.noise()

    def learn(
        self, angles: Vector, hand: Vector, direction: Vector, velocity: Vector | None
    ) -> None:
        self._fit.add(angles, hand)

    def fit(self, angles: Array, hands: Array, directions: Array, velocities: Array | None) -> None:
        self._fit.add_many(angles, hands)

    def predict(self, angles: Array, directions: Array | None = None) -> Array:
        return product(self.basis.features(angles), self.weights)

    def predict_one(self, angles: Vector, direction: Vector | None = None) -> Vector:
        return self.features_of_one(angles).dot(self._fit.weights()).tolist()

    def linearise(self, angles: Array, directions: Array | None = None) -> tuple[Array, Array]:
        return self.basis.linearise(angles, self.weights)

    def linearise_pair(self, a: float, b: float, direction: Vector | None = None) -> Vector:
        weights = self._fit.weights()
        if weights is not self._gridded:
            self._gridded, self._grid = weights, self.basis.as_grid(weights)
        both = np.array(self.functions_of_one(0, a) + self.functions_of_one(1, b)).reshape(2, -1, 2)
        sums = both[0].T.dot(self._grid).reshape(4, -1).dot(both[1])
        (x, xb), (y, yb), (xa, _), (ya, _) = sums.tolist()
        return x, y, xa, xb, ya, yb

    def jacobian(self, angles: Array, directions: Array | None = None) -> Array:
        return self.linearise(angles)[1]

    def uncertainty(self, angles: Array, directions: Array | None = None) -> Array:
        deviations = self.noise * np.sqrt(self._fit.leverage(self.basis.features(angles)))
        return np.repeat(deviations[:, None], self.options.dims, axis=1)

    def by_output(self, values: Array) -> list[object] | None:
        """Values (..., dims) for people: a list for each output, or the one output's own."""
        if np.isnan(values).any():
            return None
        lists = np.moveaxis(values, -1, 0).tolist()
        return lists[0] if len(lists) == 1 else lists

    def state(self) -> State:
        return self._fit.state()

    def restore(self, state: State) -> None:
        self._fit.restore(state)
