"""`arm-learning fit`: learn a model from a table or a bag, and say how well it predicts."""

import argparse
import contextlib
import math
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.arm_model import ArmModel
from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.offline import training
from arm_learning.offline.console import Progress, amount, print_json, printable, tell
from arm_learning.offline.fit_summary import summary
from arm_learning.offline.saved_model import SavedModel, table_units
from arm_learning.offline.task_flags import ARM_METHODS, add_task_flags, choose_folds, read_task
from arm_learning.offline.training import Task
from arm_learning.storage import atomic, bags

_OPTIONS_OF_METHODS = {
    "degree": ("polynomial", "trig"),
    "grid": ("table",),
    "update": ("physical", "linear", "polynomial", "trig", "table"),
}
_POOR = 0.3  # of the hands' spread


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", metavar="MODEL", type=Path, help="save the model to this file")
    add_task_flags(parser)


def run(args: argparse.Namespace) -> int:
    atomic.refuse_overwriting(args.out, *bags.files_of(args.data))
    task = _with_fitting_method(read_task(args, periodic=args.method == "trig"), args)
    _remark_on_ignored(task.options)
    data, folds = task.data, choose_folds(task, args.folds)
    seen, predicted = [data.hands[:0]], [data.hands[:0]]
    with Progress(f"fitting {task.options.method}", 1 + len(folds)) as progress:
        model = training.fit(task)
        for fold in folds:
            progress.advance()
            with contextlib.suppress(InputError):  # what is left may be too few to fit
                predicted.append(training.fold_predictions(task, fold))
                seen.append(data.hands[fold.test])
    held_out = np.concatenate(seen), np.concatenate(predicted)
    misses = np.linalg.norm(held_out[0] - held_out[1], axis=1)
    scale = _in_millimetres(model, *held_out) if task.options.known_length else {}
    if args.out:
        SavedModel(model, data.inputs, data.outputs, data.in_radians).save(args.out)
    _remark_on_misses(misses, task, args)
    parameters = model.parameters()
    _remark_on_model(model, parameters, task)
    result = {
        "method": model.method,
        "samples": len(data),
        "held_out_rms": training.rms(misses),
        "held_out_mean": np.mean(misses) if len(misses) else math.nan,
        "held_out_median": np.median(misses) if len(misses) else math.nan,
        "held_out_samples": len(misses),
        "unit": data.unit,
        "inputs": [column.heading for column in data.inputs],
        "outputs": [column.heading for column in data.outputs],
        "limits": model.limits,
        "parameters": parameters,
        "model": str(args.out) if args.out else None,
        **scale,
    }
    if args.json:
        print_json(result)
    else:
        print(printable("\n".join(summary(result))))
    return 0


def _with_fitting_method(task: Task, args: argparse.Namespace) -> Task:
    """The default method is for arms; a curve gets a polynomial."""
    data = task.data
    if not data.is_curve or task.options.method not in ARM_METHODS:
        return task
    (given, *_), (found,) = data.inputs, data.outputs
    if given.axis and not (args.inputs or args.degree):
        raise InputError(
            f"{args.data}: the columns theta1 and theta2 are missing. To fit {found.heading} as a "
            f"curve of {given.heading}, add --method polynomial"
        )
    if task.options.method != "auto":
        raise InputError(
            f"{task.options.method} needs a hand of 2 or 3 coordinates; try polynomial"
        )
    return task.by("polynomial")


def _in_millimetres(model: ArmModel, seen: Array, predicted: Array) -> dict[str, Any]:
    units = table_units(model)
    misses = units.distance(seen, predicted)
    scale = {"links": units.links, "scale_error": units.relative_error()}
    return {"millimetres": {"held_out_rms": training.rms(misses[np.isfinite(misses)]), **scale}}


def _remark_on_ignored(options: ModelOptions) -> None:
    """A flag that would be ignored is more likely a forgotten `--method`."""
    defaults = ModelOptions()
    for name, methods in _OPTIONS_OF_METHODS.items():
        if getattr(options, name) != getattr(defaults, name) and options.method not in methods:
            tell(f"--{name} is ignored by {options.method}; it is for {', '.join(methods)}")


def _remark_on_model(model: ArmModel, parameters: dict[str, Any], task: Task) -> None:
    for joint, why in parameters.get("undetermined_joints", {}).items():
        tell(f"the samples do not determine {task.data.inputs[int(joint) - 1].heading}: {why}")
    if model.learner.alarm:
        tell(
            f"partway through the samples, {model.learner.alarm.message}. The model is of the arm "
            "after that, but the held-out error also counts the samples before it"
        )


def _remark_on_misses(misses: Array, task: Task, args: argparse.Namespace) -> None:
    if not len(misses):
        if args.folds != 0:
            tell("there are too few poses to hold any out, so the error is unknown")
        return
    if task.data.is_curve:
        return
    wild = misses > training.WILD * np.median(misses)
    if np.median(misses) > _POOR * np.linalg.norm(task.data.hands.std(axis=0)):
        tell(
            "the model explains little of the hand's movement: check the columns, their order "
            "(base first) and the angles' unit, or try another method"
        )
    elif wild.any():
        others = amount(training.rms(misses[~wild]), task.data.unit)
        tell(
            f"{wild.sum()} of {len(misses)} held-out samples were missed by far, as wild "
            f"detections are; on the others the RMS is {others}"
        )
