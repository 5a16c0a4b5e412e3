"""Runs several methods on the same samples, and ranks them."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.offline import training
from arm_learning.offline.console import Progress
from arm_learning.offline.held_out import Fold, thinned
from arm_learning.offline.training import Task, rms
from arm_learning.views.comparison import MethodResult

MAX_CURVE_SAMPLES = 3000
GOAL_FACTOR = 2.0  # times the best method's error

_CURVE_POINTS = 24
_CURVE_TESTS = 500


class Trial(NamedTuple):
    method: str
    misses: Array  # on the held-out rows of every fold, after a batch fit
    counts: np.ndarray  # of samples learned one by one, at each point of the learning curve
    curve_misses: Array  # (counts, some of the first fold's held-out rows)
    seconds_per_sample: float


class Comparison(NamedTuple):
    standings: list[MethodResult]  # best first
    rows: np.ndarray  # the held-out rows that `MethodResult.errors` is for
    wild: int  # held-out rows left out, because every method missed them by far
    goal: float
    skipped: dict[str, str]  # method: why


def compare(
    task: Task, methods: Sequence[str], folds: Sequence[Fold], goal: float | None = None
) -> Comparison:
    trials, skipped = [], {}
    with Progress("comparing", len(methods) * (len(folds) + _CURVE_POINTS)) as progress:
        for method in methods:
            progress.label = f"comparing {method}"
            try:
                trials.append(_trial(task.by(method), folds, progress))
            except InputError as error:
                skipped[method] = str(error)
    if not trials:
        causes = "".join(f"\n  {method}: {cause}" for method, cause in skipped.items())
        raise InputError(f"no method could learn from these samples:{causes}")
    # A wild detection is missed by all alike, and would hide every difference between them.
    usual_miss = min(float(np.median(trial.misses)) for trial in trials)
    least_misses = np.min([trial.misses for trial in trials], axis=0)
    sound = (least_misses <= training.WILD * usual_miss) | task.data.is_curve
    on_curves = sound[_curve_tests(folds[0])]
    goal = goal or GOAL_FACTOR * min(rms(trial.misses[sound]) for trial in trials)
    standings = []
    for trial in trials:
        errors = np.array([rms(misses[on_curves]) for misses in trial.curve_misses])
        standings.append(
            MethodResult(
                trial.method,
                rms(trial.misses[sound]),
                _samples_needed(trial.counts, errors, goal),
                trial.seconds_per_sample,
                trial.counts.astype(float),
                errors,
                trial.misses[sound],
            )
        )
    standings.sort(key=lambda standing: standing.held_out_rms)
    rows = np.concatenate([fold.test for fold in folds])[sound]
    return Comparison(standings, rows, int(np.sum(~sound)), goal, skipped)


def _trial(task: Task, folds: Sequence[Fold], progress: Progress) -> Trial:
    found = []
    for fold in folds:
        found.append(training.fold_predictions(task, fold) - task.data.hands[fold.test])
        progress.advance()
    misses = np.linalg.norm(np.concatenate(found), axis=1)
    if not np.isfinite(misses).all():
        raise InputError("it had no prediction for some of the held-out poses")

    model, seconds, curve = task.new_model(), 0.0, []
    data = task.data[thinned(folds[0].train, MAX_CURVE_SAMPLES)]
    tests = task.data[folds[0].test[_curve_tests(folds[0])]]
    speeds = [None] * len(data) if data.velocities is None else data.velocities.tolist()
    parts = (data.angles.tolist(), data.hands.tolist(), data.directions.tolist(), speeds)
    samples = list(zip(*parts, strict=True))
    counts = np.unique(
        np.geomspace(min(4, len(data)), len(data), _CURVE_POINTS).round().astype(int)
    )
    for first, end in zip([0, *counts], counts, strict=False):
        started = time.thread_time()
        with training.refusing_divergence(model):
            for sample in samples[first:end]:
                model.forward(sample[0], sample[2])  # some methods put work off until asked
                model.learn(*sample)
        seconds += time.thread_time() - started
        curve.append(np.linalg.norm(training.predictions(model, tests) - tests.hands, axis=1))
        progress.advance(_CURVE_POINTS / len(counts))
    return Trial(task.options.method, misses, counts, np.array(curve), seconds / len(data))


def _curve_tests(fold: Fold) -> np.ndarray:
    return thinned(np.arange(len(fold.test)), _CURVE_TESTS)


def _samples_needed(counts: np.ndarray, errors: Array, goal: float) -> int | None:
    """The count from which the error stays within `goal`."""
    above = np.flatnonzero(~(errors <= goal))
    first = above[-1] + 1 if len(above) else 0
    return int(counts[first]) if first < len(counts) else None
