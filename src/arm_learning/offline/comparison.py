"""Runs several methods on the same samples, and ranks them."""

import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arm_learning.arm_model import ArmModel
from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.offline import training
from arm_learning.offline.console import Progress
from arm_learning.offline.held_out import Fold, thinned
from arm_learning.offline.training import Task, rms
from arm_learning.storage.dataset import Dataset
from arm_learning.views.comparison import MethodResult

MAX_CURVE_SAMPLES = 3000
GOAL_FACTOR = 2.0  # times the best method's error

_CURVE_POINTS = 24
_CURVE_TESTS = 500


class Trial(NamedTuple):
    method: str
    misses: Array  # on the held-out rows of every fold, after a batch fit
    counts: np.ndarray  # of samples learned one by one, at each point of the learning curve
    curve_misses: Array  # (counts, some of those rows)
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
    with Progress("comparing", len(methods) * len(folds)) as progress:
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
    on_curves = sound[np.concatenate([_curve_tests(fold) for fold in folds])]
    curves = [np.array([rms(row[on_curves]) for row in trial.curve_misses]) for trial in trials]
    best_batch = min(rms(trial.misses[sound]) for trial in trials)
    best_online = float(np.fmin.reduce([errors[-1] for errors in curves]))
    goal = goal or GOAL_FACTOR * max(best_batch, best_online)
    standings = []
    for trial, errors in zip(trials, curves, strict=True):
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
    size = min(MAX_CURVE_SAMPLES, *(len(fold.train) for fold in folds))
    counts = np.unique(np.geomspace(min(4, size), size, _CURVE_POINTS).round().astype(int))
    misses, curves, seconds = [], [], 0.0
    for fold in folds:
        tests = task.data[fold.test]
        misses.append(np.linalg.norm(training.fold_predictions(task, fold) - tests.hands, axis=1))
        if not np.isfinite(misses[-1]).all():
            raise InputError("it had no prediction for some of the held-out poses")
        model, tests, curve = task.new_model(), tests[_curve_tests(fold)], []
        lessons = task.data[thinned(fold.train, size)]
        for first, end in zip([0, *counts], counts, strict=False):
            seconds += _learn_one_by_one(model, lessons[first:end])
            curve.append(np.linalg.norm(training.predictions(model, tests) - tests.hands, axis=1))
            progress.advance(1 / len(counts))
        curves.append(curve)
    pace = seconds / (size * len(folds))
    return Trial(task.options.method, np.concatenate(misses), counts, np.hstack(curves), pace)


def _learn_one_by_one(model: ArmModel, data: Dataset) -> float:
    """Returns the CPU seconds that it took."""
    speeds = [None] * len(data) if data.velocities is None else data.velocities.tolist()
    parts = (data.angles.tolist(), data.hands.tolist(), data.directions.tolist(), speeds)
    with training.refusing_divergence(model):
        started = time.thread_time()
        for angles, hand, direction, velocity in zip(*parts, strict=True):
            model.forward(angles, direction)  # some methods put work off until they are asked
            model.learn(angles, hand, direction, velocity)
        return time.thread_time() - started


def _curve_tests(fold: Fold) -> np.ndarray:
    """Which of a fold's held-out rows the learning curves are scored on."""
    chosen = np.zeros(len(fold.test), dtype=bool)
    chosen[thinned(np.arange(len(chosen)), _CURVE_TESTS)] = True
    return chosen


def _samples_needed(counts: np.ndarray, errors: Array, goal: float) -> int | None:
    """The count from which the error stays within `goal`."""
    above = np.flatnonzero(~(errors <= goal))
    first = above[-1] + 1 if len(above) else 0
    return int(counts[first]) if first < len(counts) else None
