"""When to do what: linear updates, refits, fresh starts and a richer model, as samples grow."""

from dataclasses import dataclass

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import discrepancy, enriching, joint_terms, rivals, sides
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.model import geometry_class
from arm_learning.models.physics.refit import improbability, rejitter, settle
from arm_learning.models.physics.remembering import absorb, summary_of, trim
from arm_learning.models.physics.samples import Rows, spread_out
from arm_learning.models.physics.wear import Detail

_LARGEST_BLOCK = 320  # samples
_MEMORIES_SUMMARISED = 12  # older samples fade
_MOST_PRODUCTS = 25_000_000_000  # rows times values²: past this a table adds only time
_FIRST_REVIEW = 80  # samples: twice the values of a worn arm of two joints
_SOON = 0.1  # of the samples so far: enough to show the far side of what was missed
_LONGEST_WAIT = 4000  # samples between refits or second opinions


@dataclass
class Schedule:
    """Counts of samples. The work thins out geometrically, as each sample matters less."""

    seen: int = 0  # since the start or the last change
    next_refit: int = 0
    next_start: int = 0
    next_loosening: int = 0
    next_judgement: int = 0
    next_richer: int = _FIRST_REVIEW
    #: The fit predicts well wherever the arm has worked, so a run of misses means a change.
    established: bool = False

    def after(self, growth: float) -> int:
        return self.seen + min(max(1, round(growth * self.seen)), _LONGEST_WAIT)


class Estimator:
    """Keeps the best `fit` of the samples given so far, in bounded memory."""

    def __init__(self, limits: Array, options: ModelOptions, most_detail: Detail) -> None:
        self.limits, self.options, self.most_detail = limits, options, most_detail
        # What is loaded on first use is loaded now, so that no sample has to wait for it.
        self.geometry = geometry_class(limits, options)
        np.median(np.unique(np.random.default_rng(0).random(2)))
        self.capacity = max(320, 40 * len(limits))
        self.fit: Fit | None = None
        self.schedule = Schedule()
        self.unfitted = np.empty((0, 3 * len(limits) + options.dims))  # while there is no fit
        self.first_lag = 0.0

    @property
    def block(self) -> int:
        """How many samples are worth an update. A dozen cannot yet tell much about a new arm."""
        seen = self.schedule.seen
        if seen < 12 and not self.schedule.established:
            return 4
        return min(max(1, seen // 8, (seen - 20) // 5), _LARGEST_BLOCK)

    def update(self, rows: Rows, surprised: bool = False) -> Work[None]:
        """Learn a few rows. `surprised` says that the fit missed several of them in a row."""
        plan, fit = self.schedule, self.fit
        plan.seen += len(rows)
        if fit is None:
            rows = np.concatenate([self.unfitted, rows])
            self.unfitted = rows[spread_out(len(rows), self.capacity)]
            if plan.seen >= plan.next_start:
                yield from self._start_afresh(self.unfitted)
            return
        full = len(fit.rows) >= self.capacity
        overfull = len(fit.rows) > 1.5 * self.capacity
        # A fresh start competes for as long as it can be given every sample.
        restarts = not (fit.recent.samples or fit.legacy.samples) or not plan.established
        due = min(plan.next_refit, plan.next_start) if restarts else plan.next_refit
        if not (surprised or overfull or plan.seen >= due):
            notable = fit.model.size / (2 * self.capacity) if full and plan.established else None
            if (yield from absorb(fit, rows, notable)):
                yield from self._judge(fit)
                return
        fit.remember(rows)
        plan.next_refit = plan.after(0.05 if len(fit.rows) < 60 else 1.0 if full else 0.5)
        yield from settle(fit, 5, tolerance=2)
        yield from sides.refit_sides(fit, self.limits, fit.rows, np.arange(len(fit.rows)))
        refusing = fit.weights[-3:].mean() < 0.3 and plan.seen >= plan.next_loosening
        if refusing:
            plan.next_loosening = plan.after(0.08)
            plan.next_richer = min(plan.next_richer, max(plan.seen, 100))
            yield from self._loosen(fit)
        if restarts and (refusing or plan.seen >= plan.next_start):
            yield from self._start_afresh(fit.rows)
        yield from self._review(surprised)

    def update_many(self, rows: Rows) -> Work[None]:
        """Learn a table: fit a spread of its rows in full, and pass once over the others."""
        plan, picked = self.schedule, spread_out(len(rows), 4 * self.capacity)
        plan.seen += len(rows)
        if self.fit is None:
            self.unfitted = np.concatenate([self.unfitted, rows[picked]])
            yield from self._start_afresh(self.unfitted)
        else:
            self.fit.remember(rows[picked])
            yield from settle(self.fit, 8)
            if not plan.established:
                yield from self._start_afresh(self.fit.rows)
        if self.fit is None:
            self.unfitted = self.unfitted[spread_out(len(self.unfitted), self.capacity)]
            return
        yield from settle(self.fit, 30, tolerance=0.15)
        rows = yield from sides.refit_sides(self.fit, self.limits, rows, picked)
        if len(self.fit.rows) >= 30:
            pattern = yield from self._select_joint_terms()
            if self._may_enrich(self.fit) and (pattern > 0.8 or len(self.limits) > 2):
                self.fit = yield from enriching.richer_fit(self.fit, 20, margin=1)
        for _ in range(6 if self._may_jitter(self.fit) else 0):
            if not (yield from rejitter(self.fit)):
                break
            yield from settle(self.fit, 3)
        yield from self._measure_discrepancy(self.fit)
        plan.next_richer = plan.after(0.5)
        if len(picked) < len(rows):
            rows = np.delete(rows, picked, axis=0)
            rows = rows[spread_out(len(rows), _MOST_PRODUCTS // self.fit.model.size**2)]
            others = yield from summary_of(self.fit, rows)
            self.fit.recent = self.fit.recent.plus(others)
        yield from settle(self.fit, 10, tolerance=0.15)
        plan.established = plan.established or self._is_established(self.fit)
        plan.next_refit = plan.after(0.1)
        yield from trim(self.fit, self.capacity, True, self._draw())

    def adopt(self, fit: Fit, established: bool) -> None:
        """Go on from another fit, as after a change."""
        self.fit, self.schedule = fit, Schedule(seen=len(fit.rows), established=established)

    def _start_afresh(self, rows: Rows) -> Work[None]:
        self.schedule.next_start = self.schedule.after(4.0 if self.schedule.established else 0.7)
        held, detail = self.fit, min(self.most_detail, Detail.WORN)
        lag = self.fit.prior.centre[0] if self.fit else self.first_lag
        if self.fit and self.fit.recent.samples:  # A rival could not be given those samples.
            if rivals.is_healthy(self.fit):
                return
            self.fit.recent = self.fit.recent.faded(0.0)
            yield from settle(self.fit, 2)
        self.fit = yield from rivals.best_fit(
            self.limits, self.options, detail, rows, lag, self.fit
        )
        if self.fit:
            self.unfitted = rows[:0]
        if self.fit is not held:
            self.schedule.established = False

    def _loosen(self, fit: Fit) -> Work[None]:
        """The newest rows are all refused: see whether a less certain fit can take them in."""
        squares = yield from fit.squared_misses(fit.values, fit.rows[-3:])
        loose = fit.copy()
        loose.noise, loose.solved = max(fit.noise, float(np.median(squares)) ** 0.5 / 2), False
        yield from settle(loose, 10)
        if (yield from improbability(loose)) < (yield from improbability(fit)):
            self.fit = loose

    def _review(self, surprised: bool) -> Work[None]:
        """After a refit: add detail if it is needed, and make room."""
        plan, fit = self.schedule, self.fit
        assert fit is not None
        if plan.seen >= plan.next_richer:
            pattern = yield from self._select_joint_terms()
            fit = self.fit or fit
            # A stream must gain more than a table, since all later steps are slower.
            if pattern > 2.7:
                self.fit = fit = yield from enriching.richer_fit(fit, 8, margin=4)
            for _ in range(3 if self._may_jitter(fit) else 0):
                if not (yield from rejitter(fit)):
                    break
                yield from settle(fit, 2)
            yield from self._measure_discrepancy(fit)
            is_odd = pattern > 1 or fit.discrepancy.inflation > 1
            plan.next_richer = plan.after(0.4 if is_odd else 1.0)
        elif surprised and plan.seen >= _FIRST_REVIEW:
            plan.next_richer = min(plan.next_richer, plan.after(_SOON))
        if surprised or fit.discrepancy.inflation > 1:  # Something is yet to be explained.
            plan.next_refit = min(plan.next_refit, plan.next_richer)
        yield from self._judge(fit)
        if fit.recent.samples > _MEMORIES_SUMMARISED * self.capacity:
            fit.recent = fit.recent.faded(0.7)
        yield from trim(fit, self.capacity, plan.established, self._draw())

    def _select_joint_terms(self) -> Work[float]:
        """Give the joints the terms that the misses call for. Returns the pattern that is left
        for the residual, if that is still off."""
        fit = self.fit
        if fit is None or self.most_detail == Detail.IDEAL:
            return 0.0
        pattern = (yield from enriching.pattern_in_misses(fit)) if self._may_enrich(fit) else 0.0
        self.fit = yield from joint_terms.with_joint_terms(fit, pattern)
        if self.fit is not fit and self._may_enrich(self.fit):
            return (yield from enriching.pattern_in_misses(self.fit))
        return pattern

    def _measure_discrepancy(self, fit: Fit) -> Work[None]:
        if self.most_detail > Detail.IDEAL:
            fit.discrepancy = yield from discrepancy.measured(fit)

    def _judge(self, fit: Fit) -> Work[None]:
        plan = self.schedule
        if not plan.established and plan.seen >= plan.next_judgement:
            plan.next_judgement = plan.after(0.1)
            plan.established = self._is_established(fit)
            yield fit.milliseconds(48)

    def _may_enrich(self, fit: Fit) -> bool:
        return fit.model.detail < self.most_detail

    def _may_jitter(self, fit: Fit) -> bool:
        return self.most_detail > Detail.IDEAL and fit.weights.sum() > 25 * len(self.limits)

    def _is_established(self, fit: Fit) -> bool:
        """Whether the fit is sure of poses that mix the joint values of different samples."""
        joints, count = len(self.limits), len(fit.rows)
        if count < 12 * joints + 6 or fit.noise > 0.03 or fit.weights.mean() < 0.5:
            return False
        angles = fit.rows[:, :joints]
        low, high = np.sort(angles, axis=0)[[count // 8, -1 - count // 8]]
        if (high - low < np.minimum(0.2 * np.ptp(self.limits, axis=1), 0.4)).any():
            return False
        mixed = angles[self._draw().integers(count, size=(24, joints)), np.arange(joints)]
        hands = fit.rows[fit.weights > 0.5, -fit.model.dims :] / fit.model.scale
        tolerance = min(max(2 * fit.noise, 0.002), 0.015 * hands.std(axis=0).max())
        return bool(fit.variances(mixed).mean() < tolerance**2)

    def _draw(self) -> np.random.Generator:
        return np.random.default_rng(self.schedule.seen)
