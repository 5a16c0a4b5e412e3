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
_BACK = 0.2  # of the miss that raised an alarm: what is left is the play
_LOST = Alarm("unknown", "the hand does not follow the model, and no one change explains it")


class Watch:
    """Acts on runs of misses. It calls `report` with each new account of a change."""

    def __init__(self, estimator: Estimator, report: Callable[[Alarm | None, bool], None]) -> None:
        self._estimator, self._report = estimator, report
        self._before: Fit | None = None  # the fit from before a change that is under review
        self._verdict: changes.Verdict | None = None
        self._next_review = 0
        self._alarmed = False
        self._unexplained: list[Rows] = []
        self._latest = estimator.unfitted[:0]
        self._missed = 0  # rows in the present run of misses
        #: How far off the hand is seen, in reaches, after an alarm that no new fit has answered.
        self.unanswered = 0.0
        #: A change explains the misses, but they are all of one pose. Nothing may be learned.
        self.awaits_motion = False

    def forget(self) -> None:
        """End any review, and accept the present fit."""
        self._before = self._verdict = None

    def withdraw(self) -> None:
        """The hand is back where the fit has it, so there was no change."""
        self._report(None, False)
        self.unanswered, self.awaits_motion = 0.0, False

    def investigate(self, suspects: Rows, is_new_run: bool) -> Work[bool]:
        """Look into a run of misses, which has not been learned. True if it now is."""
        fit = self._estimator.fit
        assert fit is not None
        if is_new_run:
            self._unexplained, self._missed = [], 0
        self._missed += len(suspects)
        is_due = self._missed % _LOST_AFTER < len(suspects)
        run = changes.thinned(fit, np.concatenate([*self._unexplained, suspects]))
        self._unexplained = [run[-self._estimator.capacity :]]
        # A long rest must not push the rest of the run out, nor be judged by a few frames.
        self._latest = latest = np.concatenate([self._latest, suspects])[-_LOST_AFTER:]
        if self._before is not None and (yield from _share_missed(self._before, suspects)) < 0.3:
            self._adopt(self._before.copy(), established=True)  # it has gone again
            self.forget()
            return False
        if self._before is not None and changes.is_confirmed(fit, run):
            learned = (fit.rows[:, None] == suspects).all(axis=2).any(axis=1)
            since = np.concatenate([fit.rows[~learned], suspects])
            if (yield from self._reconsider(since, must_explain=len(suspects))):
                return True
            if self._verdict and self._verdict.drastic:
                return (yield from self._start_again(since))
        runs = _runs_since_onset(fit, run[-_MOST_ROWS:])
        if is_due and len(run) > _MOST_ROWS:  # A small change passes for play along one stroke.
            runs.append((run[spread_out(len(run), _MOST_ROWS)], _MOST_ROWS // 2))
        self.awaits_motion = False
        for rows, surely_since in runs:
            verdict = yield from changes.diagnose(fit, rows)
            if verdict is None:
                continue
            if verdict.alarm and not changes.is_confirmed(fit, rows[verdict.weights > 0]):
                self._raise(verdict.alarm, fit, rows)
                self.awaits_motion = True
                return False
            self._before, self._alarmed = fit.copy(), bool(self.unanswered)
            yield from self._accept(verdict, rows[-surely_since:])
            return True
        if rivals.typical_miss(fit, suspects) < _BACK * self.unanswered * fit.model.scale:
            self.withdraw()
        if not is_due:
            return False
        if _is_noisier(fit, latest):
            yield from self._accept_noise(fit, latest)
            return True
        # Modest misses may be a fault that the residual has yet to learn, so they get more time.
        far = 0.02 if self._missed > 4 * _LOST_AFTER else 0.1
        if (yield from _share_unexplained(fit, latest, far)) > 0.7:
            self._raise(_LOST, fit, suspects)
            # They may make an arm of their own.
            return (yield from self._start_again(run, if_sound=True))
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
        self._adopt(fit, established=True)

    def _adopt(self, fit: Fit, established: bool) -> None:
        self._estimator.adopt(fit, established)
        self._unexplained = []
        self.unanswered, self.awaits_motion = 0.0, False

    def _raise(self, alarm: Alarm, fit: Fit, rows: Rows) -> None:
        """Say that the hand is not where `fit` has it, but keep the fit."""
        self._report(alarm, not self.unanswered)
        self.unanswered = rivals.typical_miss(fit, rows) / fit.model.scale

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
        self._adopt(noisy, established=True)
        self.forget()

    def _start_again(self, rows: Rows, if_sound: bool = False) -> Work[bool]:
        """Give up all that was known before `rows`."""
        estimator = self._estimator
        assert estimator.fit is not None
        detail = min(estimator.most_detail, Detail.WORN)
        lag = (self._before or estimator.fit).values[0]
        fit = yield from rivals.best_fit(
            estimator.limits, estimator.options, detail, rows, lag, None
        )
        if fit is None or (if_sound and not (rivals.is_healthy(fit) and _moves(fit))):
            return False
        self._adopt(fit, established=False)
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


def _share_missed(fit: Fit, rows: Rows) -> Work[float]:
    squares = yield from fit.squared_misses(fit.values, rows)
    return float(np.mean(squares > (5 * max(fit.noise, changes.LEAST_MISS)) ** 2))


def _share_unexplained(fit: Fit, rows: Rows, far: float) -> Work[float]:
    """Of rows that miss by over `far` reaches, and by more than noise and known errors can."""
    misses, slopes = fit.linearise(fit.values, rows)
    known = (yield from changes.known_error(fit, rows, slopes)).diagonal().reshape(misses.shape)
    limits = np.maximum(3 * np.sqrt(known.sum(axis=1)), 5 * max(fit.noise, changes.LEAST_MISS))
    return float(np.mean(np.linalg.norm(misses, axis=1) > np.maximum(limits, far)))


def _is_noisier(fit: Fit, rows: Rows) -> bool:
    """Whether the misses are modest, and unrelated to each other."""
    misses = fit.model.misses(fit.values, rows)
    sizes, steps = (np.linalg.norm(x, axis=1) for x in (misses, np.diff(misses, axis=0)))
    return bool(3 * fit.scatter < np.median(sizes) < min(0.05, np.median(steps)))


def _moves(fit: Fit) -> bool:
    """Whether the hand travelled far beyond the noise, which a stuck tracker's does not."""
    hands = fit.rows[fit.weights > 0.5, -fit.model.dims :] / fit.model.scale
    return bool(hands.std(axis=0).max() > max(20 * fit.noise, 0.1))
