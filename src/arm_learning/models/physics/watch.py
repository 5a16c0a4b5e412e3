"""Notices a change, and keeps its cause under review until enough samples have settled it."""

from collections.abc import Callable

import numpy as np

from arm_learning.models.learner import Alarm
from arm_learning.models.physics import changes, rivals
from arm_learning.models.physics.estimator import Estimator
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import settle
from arm_learning.models.physics.remembering import summary_of
from arm_learning.models.physics.samples import Rows, spread_out
from arm_learning.models.physics.wear import Detail

_MOST_ROWS = 16  # in one diagnosis
_REVIEW_ENDS = 100  # samples after a change
_LOST_AFTER = 16  # unexplained misses in a row
_LOST = Alarm("unknown", "the hand does not follow the model, and no one change explains it")


class Watch:
    """Acts on runs of misses. It calls `report` with each new account of a change."""

    def __init__(self, estimator: Estimator, report: Callable[[Alarm, bool], None]) -> None:
        self._estimator, self._report = estimator, report
        self._before: Fit | None = None  # the fit from before a change that is under review
        self._verdict: changes.Verdict | None = None
        self._next_review = 0
        self._alarmed = self._lost = False
        self._unexplained: list[Rows] = []

    def forget(self) -> None:
        """End any review, and accept the present fit."""
        self._before = self._verdict = None

    def investigate(self, suspects: Rows, is_new_run: bool) -> Work[bool]:
        """Look into a run of misses, which has not been learned. True if it now is."""
        fit = self._estimator.fit
        assert fit is not None
        if is_new_run:
            self._unexplained, self._lost = [], False
        if self._before is not None:
            if (yield from _share_missed(self._before, suspects)) < 0.3:
                self._estimator.adopt(self._before.copy(), established=True)  # it has gone again
                self.forget()
                return False
            learned = (fit.rows[:, None] == suspects).all(axis=2).any(axis=1)
            since = np.concatenate([fit.rows[~learned], suspects])
            if (yield from self._reconsider(since, must_explain=len(suspects))):
                return True
            if self._verdict and self._verdict.drastic:
                return (yield from self._start_again(since))
        earlier = np.concatenate([*self._unexplained, suspects])
        for rows, surely_since in _runs_since_onset(fit, earlier[-_MOST_ROWS:]):
            verdict = yield from changes.diagnose(fit, rows)
            if verdict:
                self._before, self._alarmed, self._unexplained = fit.copy(), False, []
                yield from self._accept(verdict, rows[-surely_since:])
                return True
        self._unexplained = [
            earlier if len(earlier) < self._estimator.capacity else earlier[_LOST_AFTER:]
        ]
        if len(earlier) // _LOST_AFTER == (len(earlier) - len(suspects)) // _LOST_AFTER:
            return False
        if _is_noisier(fit, earlier[-_LOST_AFTER:]):
            yield from self._accept_noise(fit, earlier[-_LOST_AFTER:])
            return True
        # Modest misses may be a fault that the residual has yet to learn, so they get more time.
        far = 0.02 if len(earlier) > 4 * _LOST_AFTER else 0.1
        if (yield from _share_missed(fit, earlier[-_LOST_AFTER:], far)) > 0.7:
            return (yield from self._when_lost(earlier))
        return False

    def review(self) -> Work[None]:
        """After an update, ask again what changed, now that there are more samples."""
        fit = self._estimator.fit
        if self._verdict and fit and len(fit.rows) >= self._next_review:
            if len(fit.rows) > _REVIEW_ENDS:
                self.forget()
                return
            drastic, strained = self._verdict.drastic, fit.noise > 1.3 * fit.earlier_noise
            if (not (yield from self._reconsider(fit.rows)) or strained) and drastic:
                yield from self._start_again(fit.rows)

    def _reconsider(self, rows: Rows, must_explain: int = 0) -> Work[bool]:
        assert self._before is not None and self._verdict is not None
        self._next_review = round(1.4 * len(rows))
        newest = np.arange(len(rows) - min(must_explain, 6), len(rows))
        picked = np.append(spread_out(len(rows) - len(newest), _MOST_ROWS - len(newest)), newest)
        verdict = yield from changes.diagnose(self._before, rows[picked])
        if verdict is None or (must_explain and verdict.weights[-len(newest) :].mean() < 0.7):
            return False
        if must_explain or ((verdict.jumps > 0) != (self._verdict.jumps > 0)).any():
            yield from self._accept(verdict, rows)
        else:
            self._announce(verdict)
        return True

    def _accept(self, verdict: changes.Verdict, rows: Rows) -> Work[None]:
        assert self._before is not None
        self._announce(verdict)
        self._next_review = round(1.4 * len(rows))
        fit = yield from changes.after_change(self._before, verdict, rows)
        self._estimator.adopt(fit, established=True)

    def _announce(self, verdict: changes.Verdict) -> None:
        self._verdict = verdict
        if verdict.alarm:
            self._report(verdict.alarm, not self._alarmed)
            self._alarmed = True

    def _accept_noise(self, fit: Fit, rows: Rows) -> Work[None]:
        """Sum up the quieter samples, so that the noise is estimated from the new ones alone."""
        noisy = fit.copy()
        noisy.legacy = fit.legacy.plus((yield from summary_of(fit, fit.rows, fit.weights)))
        noisy.rows, noisy.weights, noisy.noise_freedom = rows, np.zeros(len(rows)), 0.0
        noisy.noise = float(np.median((yield from fit.squared_misses(fit.values, rows)))) ** 0.5
        noisy.solved = False
        yield from settle(noisy, 4)
        self._estimator.adopt(noisy, established=True)
        self._unexplained = []
        self.forget()

    def _when_lost(self, rows: Rows) -> Work[bool]:
        """Nothing explains the misses. Say so, and start again if they make an arm of their own."""
        self._report(_LOST, not self._lost)
        self._lost = True
        return (yield from self._start_again(rows, if_sound=True))

    def _start_again(self, rows: Rows, if_sound: bool = False) -> Work[bool]:
        """Give up all that was known before `rows`."""
        estimator = self._estimator
        assert estimator.fit is not None
        detail, lag = min(estimator.most_detail, Detail.WORN), estimator.fit.values[0]
        fit = yield from rivals.best_fit(
            estimator.limits, estimator.options, detail, rows, lag, None
        )
        if fit is None or (if_sound and not (rivals.is_healthy(fit) and _moves(fit))):
            return False
        estimator.adopt(fit, established=False)
        self._unexplained = []
        self.forget()
        return True


def _runs_since_onset(fit: Fit, rows: Rows) -> list[tuple[Rows, int]]:
    """Rows that may show a change, and how many of the last surely come after it.

    One from before would mislead the refit.
    """
    misses = fit.linearise(fit.values, rows)[0]
    sizes = np.linalg.norm(misses, axis=1) / max(fit.noise, changes.LEAST_MISS)
    hits = np.flatnonzero(sizes < 3)
    onset = hits[-1] + 1 if len(hits) else 0
    while onset < len(rows) - 1 and sizes[onset] < min(5, sizes[onset + 1] / 2):
        onset += 1  # a chance miss, just before the real ones
    runs = [(rows[onset:], len(rows))] if len(rows) - onset >= 3 else []
    # A small change leaves some hits.
    if onset and len(rows) >= 8 and 2 < np.median(sizes) < 8:
        runs.append((rows, 2))
    return runs


def _share_missed(fit: Fit, rows: Rows, far: float = 0.0) -> Work[float]:
    squares = yield from fit.squared_misses(fit.values, rows)
    limit = max(far, 5 * fit.noise, 5 * changes.LEAST_MISS)
    return float(np.mean(squares > limit**2))


def _is_noisier(fit: Fit, rows: Rows) -> bool:
    """Whether the misses are modest, and unrelated to each other."""
    misses = fit.model.misses(fit.values, rows)
    sizes, steps = (np.linalg.norm(x, axis=1) for x in (misses, np.diff(misses, axis=0)))
    return bool(3 * fit.scatter < np.median(sizes) < min(0.05, np.median(steps)))


def _moves(fit: Fit) -> bool:
    """Whether the hand travelled far beyond the noise, which a stuck tracker's does not."""
    hands = fit.rows[fit.weights > 0.5, -fit.model.dims :] / fit.model.scale
    return bool(hands.std(axis=0).max() > max(20 * fit.noise, 0.1))
