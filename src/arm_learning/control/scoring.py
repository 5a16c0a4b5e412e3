"""One method's learning curves: every sample is predicted before it is learned."""

import math
from collections.abc import Sequence

import numpy as np

from arm_learning.control.events import Sample, Score
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array

_RUNNING_OVER = 20  # samples
_DAMPING = 1e-3
_SCORE_EVERY = 0.1  # s
_EARLY_SAMPLES = 30  # scored one by one, since curves are drawn against log(samples)


class RunningRms:
    """An RMS over about the last `span` values. The first huge errors leave it in that time too."""

    def __init__(self, span: int) -> None:
        self._squares: list[float] = []
        self._span = span

    def add(self, value: float) -> None:
        if math.isfinite(value):
            self._squares.append(value * value)
            del self._squares[: -self._span]

    @property
    def value(self) -> float:
        return math.sqrt(sum(self._squares) / len(self._squares)) if self._squares else math.nan


class Scorer:
    def __init__(self, model: Kinematics) -> None:
        self.model = model
        self._forward = RunningRms(_RUNNING_OVER)
        self._inverse = RunningRms(_RUNNING_OVER // 2)
        self._scored = -math.inf

    @property
    def error(self) -> float:
        return self._forward.value

    def predict(self, sample: Sample) -> Sequence[float]:
        return self.model.forward(sample.angles, sample.direction).tolist()

    def learn(self, sample: Sample) -> Score | None:
        """Learn the sample. Returns a point of the curves when one is due."""
        model, predicted = self.model, self.predict(sample)
        self._forward.add(math.dist(predicted, sample.hand))
        due = model.samples < _EARLY_SAMPLES or not 0 <= sample.time - self._scored < _SCORE_EVERY
        if due and math.isfinite(self._forward.value):
            self._inverse.add(self._inverse_miss(sample, predicted))
        model.learn(sample.angles, sample.hand, sample.direction, sample.velocity)
        if not due:
            return None
        self._scored = sample.time
        errors = self._forward.value, self._inverse.value
        return Score(sample.time, model.method, model.samples, *errors)

    def _inverse_miss(self, sample: Sample, predicted: Sequence[float]) -> float:
        """How far from the seen hand the inverse's pose would land.

        The sample pins the truth at its own pose, and the model bridges the short way from there.
        """
        model = self.model
        if model.options.inverse_by == "search":
            pose = self._newton_step(sample, predicted)
        else:
            pose = model.inverse(sample.hand, sample.angles, sample.direction).angles
        there = model.forward(pose, sample.direction).tolist()
        return max(math.dist(there, predicted), math.dist(there, sample.hand))

    def _newton_step(self, sample: Sample, predicted: Sequence[float]) -> Array:
        """The search's first step. All of it, at the workspace's edge, would delay a command."""
        slopes = self.model.jacobian(sample.angles, sample.direction)
        gram = slopes @ slopes.T
        if not gram.trace() > 0:
            return np.array(sample.angles)
        gram += _DAMPING * gram.trace() * np.eye(len(gram))
        step = slopes.T @ np.linalg.solve(gram, np.subtract(sample.hand, predicted))
        return np.clip(sample.angles + step, *self.model.limits.T)
