"""The least-squares weights, kept up to date one sample at a time."""

import math
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg.blas import dger

from arm_learning.models import outliers
from arm_learning.models.checks import restored, restored_size
from arm_learning.models.learner import Array, State, Vector
from arm_learning.models.regression.factor import Factor
from arm_learning.models.small_blas import column_spans, product

if TYPE_CHECKING:
    from arm_learning.models.regression.learner import RegressionLearner

_BLOCK, _BATCH_BLOCK = 256, 1024
_RECURSIVE_RUN = 8  # more new samples than this are quicker solved afresh
_LARGEST_LEVERAGE = 1e5  # beyond it, a recursive step loses digits


class ExactFit:
    """Samples wait in a block, are screened together for wild ones, then join the QR factor.

    Weights asked for in between are brought up to date by recursive least squares, which gives the
    batch answer too. Each block starts it afresh, so its rounding errors cannot build up.
    """

    def __init__(self, learner: "RegressionLearner") -> None:
        self._learner = learner
        self._joints, self._dims = len(learner.limits), learner.options.dims
        self._size = len(learner.basis.terms)
        self._screens = outliers.rejects_outliers(learner.limits, learner.options)
        self._factor = Factor.empty(self._size, self._dims)
        self._typical = 0.0  # median error in the last block
        self._waiting: list[float] = []  # angles then hand, sample after sample
        self._width = self._joints + self._dims
        self._weights = np.full((self._size, self._dims), np.nan)
        self._covariance = np.zeros((self._size, self._size), order="F")
        self._spans = column_spans(self._size)
        self._applied = 0  # how much of `_waiting` the weights reflect; -1 if not even the factor
        self._steps_left = 0
        self._wild_error, self._wild_miss, self._noise = 0.0, 0.0, math.nan

    def add(self, angles: Vector, hand: Vector) -> None:
        waiting = self._waiting
        waiting += angles
        waiting += hand
        if len(waiting) >= _BLOCK * self._width:
            self.add_many(np.empty((0, self._joints)), np.empty((0, self._dims)))

    def add_many(self, angles: Array, hands: Array) -> None:
        rows = np.concatenate([self._waiting_rows(), np.hstack([angles, hands])])
        while len(rows) >= _BLOCK:
            self._factor, self._typical = self._including(rows[:_BATCH_BLOCK])
            rows = rows[_BATCH_BLOCK:]
        self._waiting, self._applied = rows.ravel().tolist(), -1

    def weights(self) -> Array:
        """(features, dims). The array is replaced, never changed, when they change."""
        if self._applied == len(self._waiting):
            return self._weights
        new = (len(self._waiting) - self._applied) // self._width
        if self._applied < 0 or new > min(_RECURSIVE_RUN, self._steps_left):
            self._solve()
        while self._applied < len(self._waiting):
            self._step()
        return self._weights

    def noise(self) -> float:
        self.weights()
        return self._noise

    def leverage(self, features: Array) -> Array:
        """Variance of each prediction, in units of the noise's."""
        self.weights()
        return np.maximum(np.einsum("np,np->n", product(features, self._covariance), features), 0)

    def _waiting_rows(self) -> Array:
        return np.array(self._waiting).reshape(-1, self._width)

    def _including(self, rows: Array) -> tuple[Factor, float]:
        """The factor with the sound ones among `rows` added, and their median error."""
        features = self._learner.basis.features(rows[:, : self._joints])
        hands = rows[:, self._joints :]
        factor = self._factor.adding(features, hands)
        if not self._screens or not len(rows):
            return factor, self._typical
        weights, root = factor.solve(self._learner.calming(self._factor), self._size)
        wild, typical = outliers.find_wild(
            hands - product(features, weights),
            product(features, root),
            self._typical,
            self._factor.spread or outliers.spread_of(hands)[1],
        )
        if wild:
            factor = self._factor.adding(np.delete(features, wild, 0), np.delete(hands, wild, 0))
        return factor, typical

    def _solve(self) -> None:
        factor, typical = self._including(self._waiting_rows())
        self._applied, self._steps_left = len(self._waiting), factor.samples // 8
        if not factor.samples:
            return
        weights, root = factor.solve(*self._learner.plan(factor))
        self._weights = np.asfortranarray(weights)
        self._covariance = np.asfortranarray(product(root, root.T.copy()))
        spare = factor.samples - np.sum(product(factor.triangle[:, : self._size], root) ** 2)
        squares = factor.squared_error(self._weights) / self._dims
        self._noise = math.sqrt(squares / spare) if spare > 0.99 else math.nan
        self._wild_error = outliers.WILD_RATIO * max(typical, self._typical)
        self._wild_miss = outliers.WILD_SHARE * factor.spread

    def _step(self) -> None:
        """Recursive least squares, with no forgetting, on the next waiting sample."""
        sample = self._waiting[self._applied : self._applied + self._width]
        features = self._learner.features_of_one(sample[: self._joints])
        gain = self._covariance.dot(features)
        variance = 1 + float(gain.dot(features))
        if not 1 <= variance < _LARGEST_LEVERAGE:
            self._solve()
            return
        self._applied += self._width
        self._steps_left -= 1
        error = sample[self._joints :] - features.dot(self._weights)
        miss = math.hypot(*error.tolist())
        if miss > self._wild_miss and 0 < self._wild_error < miss / math.sqrt(variance):
            self._steps_left //= 2  # It may be new ground instead: look at it in company soon.
            return
        self._weights = dger(1 / variance, gain, error, a=self._weights)
        for span in self._spans:
            dger(-1 / variance, gain, gain[span], a=self._covariance[:, span], overwrite_a=True)

    def state(self) -> State:
        weights = self.weights()
        return {
            "triangle": self._factor.triangle.copy(),
            "samples": self._factor.samples,
            "hand_sum": self._factor.hand_sum.copy(),
            "hand_squares": self._factor.hand_squares,
            "typical": self._typical,
            "waiting": self._waiting_rows(),
            "weights": np.nan_to_num(weights),
            "covariance": self._covariance.copy(),
            "steps_left": self._steps_left,
            "errors": np.array([self._wild_error, self._wild_miss, self._noise]),
        }

    def restore(self, state: State) -> None:
        self._factor = Factor(
            restored(state["triangle"], self._factor.triangle.shape),
            self._size,
            int(restored_size(state["samples"])),
            restored(state["hand_sum"], (self._dims,)),
            restored_size(state["hand_squares"]),
        )
        self._typical = restored_size(state["typical"])
        self._waiting = restored(state["waiting"], (-1, self._width)).ravel().tolist()
        if self._waiting or self._factor.samples:
            self._weights = np.asfortranarray(restored(state["weights"], self._weights.shape))
        self._covariance = np.asfortranarray(restored(state["covariance"], self._covariance.shape))
        self._applied, self._steps_left = len(self._waiting), int(state["steps_left"])
        self._wild_error, self._wild_miss, self._noise = map(float, state["errors"])
