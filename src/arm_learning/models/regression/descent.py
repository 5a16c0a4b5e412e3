"""The same weights by gradient descent, in place of least squares."""

import math
from typing import TYPE_CHECKING

import numpy as np

from arm_learning.models import outliers
from arm_learning.models.checks import restored, restored_size
from arm_learning.models.gradient import GradientRule
from arm_learning.models.learner import Array, Rows, State, Vector
from arm_learning.models.memory import Memory

if TYPE_CHECKING:
    from arm_learning.models.regression.learner import RegressionLearner

_REPLAYED = 7  # old samples stepped on with each new one
_JUDGED = 32  # samples whose errors tell what is typical
_BATCH_EVERY, _BATCH_STEPS = 16, 6
_FIT_ROUNDS = 20
_CALM = 0.03  # rough shapes are learned more slowly, so they do not run wild between strokes


class DescentFit:
    """Descends on samples replayed from a bounded memory.

    The features are first made orthonormal over the limits. That leaves the family of functions as
    it was, but turns the cost's narrow valley into a round bowl, in which one step size suits all.
    """

    def __init__(self, learner: "RegressionLearner") -> None:
        self._basis, self._dims = learner.basis, learner.options.dims
        self._screens = outliers.rejects_outliers(learner.limits, learner.options)
        self._rule = GradientRule(learner)
        self._memory = Memory(learner.limits, self._dims)
        size, joints = len(self._basis.terms), len(learner.limits)
        places = np.random.default_rng(0).uniform(-1, 1, (2000 + 8 * size, joints))
        features = self._basis.features(self._memory.angles_of(places))
        rough = _CALM * self._basis.roughness
        squares, axes = np.linalg.eigh(features.T @ features / len(places) + rough.T @ rough)
        self._whitening = axes / np.sqrt(np.maximum(squares, 0) + 1e-12 * squares[-1])
        self._constant = np.linalg.lstsq(
            features @ self._whitening, np.ones(len(places)), rcond=None
        )[0]
        self._parameters = np.zeros((size, self._dims))
        self._weights = np.full((size, self._dims), np.nan)
        self._typical = math.nan

    def add(self, angles: Vector, hand: Vector) -> None:
        memory = self._memory
        if not memory.add(angles, hand):
            return
        if self._rule.per_sample:
            rows = np.random.default_rng(memory.added).integers(memory.size, size=_JUDGED)
            rows[0] = memory.size - 1
            self._rule.gain = max(0.05, 0.7 / (1 + memory.added / (16 * len(self._parameters))))
            self._descend(rows, 1 + _REPLAYED, 1)
        elif memory.added % _BATCH_EVERY == 0 or memory.added < 4 * _BATCH_EVERY:
            self._descend(np.arange(memory.size), memory.size, _BATCH_STEPS)

    def add_many(self, angles: Array, hands: Array) -> None:
        self._memory.add_many(angles, hands)
        size, draw = self._memory.size, np.random.default_rng(self._memory.added)
        for done in range(_FIT_ROUNDS):
            self._rule.gain = 0.7 * 0.8**done
            if self._rule.per_sample:
                self._descend(np.resize(draw.permutation(size), 1000), 1000, 1)
            else:
                self._descend(np.arange(size), size, 30)

    def _descend(self, judged: Rows, count: int, passes: int) -> None:
        """Take `passes` through the first `count` of the `judged` samples."""
        memory = self._memory
        if math.isnan(self._typical):
            self._parameters = np.outer(self._constant, outliers.spread_of(memory.hands)[0])
        features = self._basis.features(memory.angles_of(memory.places[judged])) @ self._whitening
        hands = memory.hands[judged]
        errors = features @ self._parameters - hands
        sizes = outliers.lengths(errors)
        self._typical = outliers.median(sizes)
        if self._screens and memory.size >= outliers.FEWEST_TO_JUDGE:
            # Pulled in, not dropped: a large error may be a corner that is yet to be learned.
            longest = outliers.DOUBT_RATIO * self._typical
            hands = hands + errors * (1 - longest / np.maximum(sizes, longest + 1e-300))[:, None]

        def errors_of(parameters: Array, some: Rows) -> tuple[Array, Array]:
            slopes = features[some]
            return slopes @ parameters - hands[some], slopes

        self._parameters = self._rule.improve(self._parameters, errors_of, np.arange(count), passes)
        self._weights = self._whitening @ self._parameters

    def weights(self) -> Array:
        return self._weights

    def noise(self) -> float:
        enough = self._memory.size >= outliers.FEWEST_TO_JUDGE
        return outliers.noise_from(self._typical, self._dims) if enough else math.nan

    def leverage(self, features: Array) -> Array:
        return np.full(len(features), np.nan)

    def state(self) -> State:
        return {
            "memory": self._memory.state(),
            "parameters": self._parameters.copy(),
            "whitening": self._whitening.copy(),
            "typical": self._typical,
        }

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])
        self._typical = restored_size(state["typical"], unknown=True)
        if self._memory.size:
            self._parameters = restored(state["parameters"], self._parameters.shape)
            self._whitening = restored(state["whitening"], self._whitening.shape)
            self._weights = self._whitening @ self._parameters
