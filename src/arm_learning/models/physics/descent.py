"""The ideal arm by gradient descent (equations 12 to 15), from the same closed-form start."""

import numpy as np

from arm_learning.models import gradient
from arm_learning.models.learner import Array, Learner
from arm_learning.models.physics import rivals, robust
from arm_learning.models.physics.estimator import Estimator
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import iterate
from arm_learning.models.physics.remembering import trim
from arm_learning.models.physics.samples import Rows, spread_out
from arm_learning.models.physics.wear import Detail

_BATCH_STEPS = 1000  # for a table
_SAMPLE_STEPS = 4000
_STEPS_A_SLICE = 4


class Descent(Estimator):
    """Only gradient steps move the values. The noise, the weights and the uncertainty are found as
    for least squares. It never counts as established, so no change is diagnosed: it just descends.
    """

    def __init__(self, learner: Learner) -> None:
        super().__init__(learner.limits, learner.options, Detail.IDEAL)
        self._rule = gradient.GradientRule(learner)

    @property
    def block(self) -> int:
        return min(super().block, 8)

    def update(self, rows: Rows, surprised: bool = False) -> Work[None]:
        if (yield from self._take(rows)):
            self._rule.gain = min(max(60 / self.schedule.seen, 0.05), 0.5)
            yield from self._descend(2 * len(rows), newest=len(rows))

    def update_many(self, rows: Rows) -> Work[None]:
        self.schedule.next_start = 0
        if (yield from self._take(rows[spread_out(len(rows), 4 * self.capacity)])):
            steps = _SAMPLE_STEPS if self._rule.per_sample else _BATCH_STEPS
            for stage in range(10):
                self._rule.gain = 0.6 * 0.75**stage
                yield from self._descend(steps // 10, newest=0)

    def _take(self, rows: Rows) -> Work[bool]:
        """Remember `rows`, and start again if the closed form now fits better. False if no fit."""
        plan, fit = self.schedule, self.fit
        plan.seen += len(rows)
        if fit:
            yield from trim(fit, self.capacity, False, self._draw())
            fit.remember(rows)
        rows = fit.rows if fit else np.concatenate([self.unfitted[-self.capacity :], rows])
        if plan.seen >= plan.next_start:
            plan.next_start = plan.after(0.5)
            spans, *samples = rivals.for_starting(self.limits, self.options, rows, self.first_lag)
            for start in (yield from self.geometry.starts(self.limits, self.options, *samples))[:1]:
                fresh = rivals.started(
                    start, spans, self.options, Detail.IDEAL, rows, self.first_lag
                )
                if fit is None or rivals.typical_miss(fresh, rows) < rivals.typical_miss(fit, rows):
                    self.fit = fresh
        self.unfitted = rows[:0] if self.fit else rows
        if self.fit:
            yield from _reweigh(self.fit)
        return self.fit is not None

    def _descend(self, steps: int, newest: int) -> Work[None]:
        fit = self.fit
        assert fit is not None
        free = fit.prior.spreads > 1e-5

        def errors_of(values: Array, rows: gradient.Rows) -> tuple[Array, Array]:
            misses, slopes = fit.model.linearise(values, fit.rows[rows])
            scales = np.repeat(np.sqrt(fit.weights[rows]), fit.model.dims)
            return -misses.ravel() * scales, (slopes * scales * free[:, None]).T

        # Single steps replay old samples between the new, or one stroke would undo the others.
        order = self._draw().integers(len(fit.rows), size=steps)
        order[: 2 * newest : 2] = np.arange(len(fit.rows) - newest, len(fit.rows))
        for first in range(0, steps, _STEPS_A_SLICE):
            some = order[first : first + _STEPS_A_SLICE]
            if self._rule.per_sample:
                some = some[fit.weights[some] > 0.5]  # a chosen step size would undo the weight
                fit.values = self._rule.improve(fit.values, errors_of, some)
            else:
                every = np.arange(len(fit.rows))
                fit.values = self._rule.improve(fit.values, errors_of, every, len(some))
            yield 1.0
        if not newest:
            yield from _reweigh(fit)


def _reweigh(fit: Fit) -> Work[None]:
    """All of a least-squares round but its step."""
    values, typical = fit.values, rivals.typical_miss(fit, fit.rows) / fit.model.scale
    fit.noise = max(typical / 1.2, fit.noise / 2, robust.LEAST_NOISE)
    fit.solved = False
    yield from iterate(fit)
    fit.values = values.copy()
