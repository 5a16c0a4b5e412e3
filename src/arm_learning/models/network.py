"""`network`: one hidden layer of sine units, trained by gradients on replayed samples."""

import math
from typing import Any

import numpy as np

from arm_learning.models import outliers
from arm_learning.models.checks import restored, restored_size
from arm_learning.models.gradient import report_divergence
from arm_learning.models.learner import Array, Learner, State, Vector
from arm_learning.models.memory import Memory
from arm_learning.models.options import ModelOptions

_UNITS = 64
_BATCH = 48
_STEPS_A_SAMPLE = 3
_FIT_STEPS, _FIT_BURST = 8000, 50
_STEP_SIZE = 0.02
_DIVERGED = 4.0  # times the error of before, or of predicting the middle


class NetworkLearner(Learner):
    """Each new sample is learned among old ones, so a smooth path does not make it forget the rest.

    The steps are Adam's, and predictions come from a running average of the weights.
    """

    uses_direction = False

    def __init__(self, limits: Array, options: ModelOptions) -> None:
        super().__init__(limits, options)
        joints = len(limits)
        self._memory = Memory(limits, options.dims)
        self._screens = outliers.rejects_outliers(limits, options)
        self._per_unit = joints + 1 + options.dims
        self.parameter_count = _UNITS * self._per_unit + options.dims
        # Rows: the weights being trained, their average, and Adam's two moments.
        self._training = np.zeros((4, self.parameter_count))
        hidden, _ = self.layers(self._training[0])
        draw = np.random.default_rng(0)
        # Slow units extrapolate calmly, and quick ones take up a camera's finer bends.
        frequencies = np.linspace(1, 5, _UNITS) / math.sqrt(joints)
        hidden[:-1] = draw.normal(0, frequencies, (joints, _UNITS))
        hidden[-1] = draw.uniform(-np.pi, np.pi, _UNITS)
        self._training[1] = self._training[0]
        self._steps = 0
        self._middle, self._spread = np.zeros(options.dims), 0.0
        self._typical = 1.0  # median error, in spreads

    def layers(self, weights: Array) -> tuple[Array, Array]:
        """Views of the hidden and output layers. The last row of each is its bias."""
        units = len(weights) // self._per_unit
        split = (len(self.limits) + 1) * units
        return weights[:split].reshape(-1, units), weights[split:].reshape(
            units + 1, self.options.dims
        )

    def backpropagate(
        self, weights: Array, places: Array, wanted: Array, typical: float
    ) -> tuple[Array, Array]:
        """Each error's length, and the gradient of the mean squared error (equation 15).

        Errors far above `typical` are left out of it.
        """
        hidden, output = self.layers(weights)
        phases = places @ hidden[:-1] + hidden[-1]
        units = np.sin(phases)
        errors = units @ output[:-1] + output[-1] - wanted
        sizes = outliers.lengths(errors)
        errors *= (outliers.trust(sizes, typical, 1.0) * (2 / len(places)))[:, None]
        inner = errors @ output[:-1].T * np.cos(phases)
        parts = places.T @ inner, inner.sum(axis=0), units.T @ errors, errors.sum(axis=0)
        return sizes, np.concatenate(parts, axis=None)

    def learn(
        self, angles: Vector, hand: Vector, direction: Vector, velocity: Vector | None
    ) -> None:
        if self._memory.add(angles, hand):
            added = self._memory.added
            if added < 200 or added % 50 == 0:
                self._rescale()
            self._train(_STEPS_A_SAMPLE, max(0.05, 1 / (1 + added / 400)))

    def fit(self, angles: Array, hands: Array, directions: Array, velocities: Array | None) -> None:
        self._memory.add_many(angles, hands)
        self._rescale()
        bursts = min(_FIT_STEPS, 1000 + 10 * len(angles)) // _FIT_BURST
        for burst in range(bursts):
            self._train(_FIT_BURST, 0.01 + (1 - burst / bursts) ** 2)

    def _rescale(self) -> None:
        """Measure hands from their middle, in spreads, while predicting just as before."""
        middle, spread = outliers.spread_of(self._memory.hands)
        if self._spread and spread:
            for weights in self._training[:2]:
                _, output = self.layers(weights)
                output *= self._spread / spread
                output[-1] += (self._middle - middle) / spread
        self._middle, self._spread = middle, spread

    def _train(self, steps: int, pace: float) -> None:
        memory = self._memory
        if not self._spread:
            return
        rows = np.random.default_rng(self._steps).integers(memory.size, size=(steps, _BATCH))
        rows[0, 0] = memory.size - 1
        places, wanted = memory.places[rows], (memory.hands[rows] - self._middle) / self._spread
        size = self.options.step_size or _STEP_SIZE * pace
        training = self._training.copy()
        weights, average, momentum, power = training
        count, typical, first = self._steps, self._typical, math.nan
        screens = self._screens and memory.size >= outliers.FEWEST_TO_JUDGE
        with np.errstate(all="ignore"):
            for batch in zip(places, wanted, strict=True):
                errors, uphill = self.backpropagate(
                    weights, *batch, 2 * typical if screens else math.inf
                )
                last = outliers.median(errors)
                first = last if math.isnan(first) else first
                typical += 0.1 * (last - typical)
                count += 1
                momentum += 0.1 * (uphill - momentum)
                power += max(0.005, 1 / count) * (uphill * uphill - power)
                weights -= size * momentum / (np.sqrt(power) + 1e-9)
                average += max(0.02, 10 / (10 + count)) * (weights - average)
        self._steps = count
        if self.options.step_size and not last <= _DIVERGED * max(first, 1.0):
            report_divergence(self)
            return
        self._training, self._typical = training, typical

    @property
    def noise(self) -> float:  # type: ignore[override]
        memory = self._memory
        if memory.size < outliers.FEWEST_TO_JUDGE:
            return math.nan
        some = slice(None, None, 1 + memory.size // 128)
        errors = self.predict(memory.angles_of(memory.places[some])) - memory.hands[some]
        return outliers.noise_from(outliers.median(outliers.lengths(errors)), self.options.dims)

    def _phases(self, angles: Array) -> tuple[Array, Array, Array]:
        hidden, output = self.layers(self._training[1])
        scale = self._spread if self._memory.size else math.nan
        return self._memory.place_of(angles) @ hidden[:-1] + hidden[-1], hidden, output * scale

    def predict(self, angles: Array, directions: Array | None = None) -> Array:
        phases, _, output = self._phases(angles)
        return np.sin(phases) @ output[:-1] + (output[-1] + self._middle)

    def jacobian(self, angles: Array, directions: Array | None = None) -> Array:
        phases, hidden, output = self._phases(angles)
        slopes = output[:-1, :, None] * (hidden[:-1].T / self._memory.half)[:, None, :]
        return np.tensordot(np.cos(phases), slopes, axes=1)

    def parameters(self) -> dict[str, Any]:
        return {
            "hidden_units": self.parameter_count // self._per_unit,
            "weights": self.parameter_count,
            "steps": self._steps,
            "remembered": self._memory.size,
        }

    def state(self) -> State:
        return {
            "memory": self._memory.state(),
            "training": self._training.copy(),
            "steps": self._steps,
            "middle": self._middle.copy(),
            "spread": self._spread,
            "typical": self._typical,
        }

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])
        self._training = restored(state["training"], (4, -1))
        self.parameter_count = self._training.shape[1]  # a saved network keeps its own width
        self.layers(self._training[0])  # fails unless the layers fill it
        self._middle = restored(state["middle"], self._middle.shape)
        self._steps = int(restored_size(state["steps"]))
        self._spread, self._typical = map(restored_size, (state["spread"], state["typical"]))
