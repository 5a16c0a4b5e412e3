"""Fits a method to a `Dataset`, and measures its error on held-out samples."""

import contextlib
import dataclasses
import math
import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arm_learning.arm_model import ArmModel
from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.offline.data_checks import distinct_poses
from arm_learning.offline.held_out import Fold, thinned
from arm_learning.storage.dataset import Dataset

MAX_FOLD_TRAINING = 50_000
WILD = 10.0  # times the median miss: a detection that is missed by more was probably wrong


class Task(NamedTuple):
    """What is to be learned, and how."""

    data: Dataset
    limits: Array
    options: ModelOptions

    def new_model(self) -> ArmModel:
        return ArmModel(self.limits, **dataclasses.asdict(self.options))

    def by(self, method: str) -> "Task":
        return self._replace(options=dataclasses.replace(self.options, method=method))


def fit(task: Task, rows: np.ndarray | slice = slice(None)) -> ArmModel:
    """Raises `InputError` rather than return a model that the samples did not determine."""
    model, data, options = task.new_model(), task.data[rows], task.options
    if options.method == "polynomial" and options.degree:
        terms = math.comb(options.degree + len(data.inputs), options.degree)
        if (distinct := distinct_poses(data.angles, terms)) < terms:
            raise InputError(
                f"too few points: a polynomial of degree {options.degree} has {terms} "
                f"coefficients, but there are only {distinct} distinct points; lower --degree"
            )
    with refusing_divergence(model):
        model.fit(data.angles, data.hands, data.directions, data.velocities)
    if not np.isfinite(model.forward(data.angles[:100])).all():
        raise InputError(f"too few poses: {options.method} learned nothing from these {len(data)}")
    return model


@contextlib.contextmanager
def refusing_divergence(model: ArmModel) -> Iterator[None]:
    """Turns the warning of a step that diverged into an `InputError`."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*diverged")
        yield
    alarm = model.learner.alarm
    if alarm and alarm.kind == "diverged":
        raise InputError(alarm.message)


def predictions(model: ArmModel, data: Dataset) -> Array:
    """As for `predicted_hand`: on each sample's side of the backlash, and allowing for lag."""
    angles = data.angles
    if data.velocities is not None:
        angles = angles - model.learner.lag * data.velocities
    return model.forward(angles, data.directions)


def fold_predictions(task: Task, fold: Fold) -> Array:
    """For a fold's held-out rows, after a fit to the others."""
    return predictions(fit(task, thinned(fold.train, MAX_FOLD_TRAINING)), task.data[fold.test])


def rms(distances: Array) -> float:
    return float(np.sqrt(np.mean(distances**2))) if len(distances) else math.nan
