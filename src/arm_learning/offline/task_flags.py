"""The flags that `fit` and `compare` share, and the `Task` that they describe."""

import argparse
import dataclasses
from collections.abc import Collection
from pathlib import Path

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import as_limits
from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.offline import held_out
from arm_learning.offline.console import Progress, tell
from arm_learning.offline.data_checks import check_learnable
from arm_learning.offline.training import Task
from arm_learning.storage import bags
from arm_learning.storage.column_names import DEGREES
from arm_learning.storage.dataset import Dataset, extent
from arm_learning.storage.run_log import SAMPLES, find_run
from arm_learning.storage.sample_tables import read_samples
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.tables import open_table

ARM_METHODS = ("auto", "physical")

_ROWS_FOR_ALL_FOLDS = 1000


def add_task_flags(parser: argparse.ArgumentParser, without: Collection[str] = ()) -> None:
    parser.add_argument(
        "data", metavar="DATA", type=_data_path, help="a table, a ROS 2 bag or a run's folder"
    )
    parser.add_argument("--json", action="store_true", help="print the result as JSON")
    SourceOptions.add_flags(parser)
    own = ("dims", *without)
    ModelOptions.add_flags(parser, [s.name for s in ModelOptions.specs() if s.name not in own])
    parser.add_argument(
        "--dims", type=int, choices=(1, 2, 3), help="coordinates of the hand (default: the data's)"
    )
    parser.add_argument(
        "--limits",
        metavar="LOW:HIGH,...",
        help="each joint's limits in the data's unit, as in --limits=-1.5:1.5,0:2 "
        "(default: the range of the data)",
    )
    parser.add_argument(
        "--folds",
        type=int,
        choices=range(held_out.PARTS + 1),
        help="fifths of the data to hold out in turn (default: 5 if that is quick, else 1)",
    )


def read_task(args: argparse.Namespace, periodic: bool) -> Task:
    """`periodic` says that a method will take sines of its inputs, even those of a curve."""
    options = ModelOptions.picked_from(argparse.Namespace(**{**vars(args), "dims": args.dims or 2}))
    data = _read(args.data, SourceOptions.picked_from(args), options, args.dims, periodic)
    try:
        data = _with_dims(data, args.dims)
        check_learnable(data)
    except InputError as error:
        raise InputError(f"{args.data}: {error}") from error
    limits = _stated_limits(args.limits, data) if args.limits else extent(data.angles)
    return Task(data, limits, dataclasses.replace(options, dims=len(data.outputs)))


def choose_folds(task: Task, asked: int | None) -> list[held_out.Fold]:
    quick = len(task.data) <= _ROWS_FOR_ALL_FOLDS and len(task.limits) <= 2
    count = (held_out.PARTS if quick else 1) if asked is None else asked
    return held_out.split(task.data, count) if count else []


def _data_path(text: str) -> Path:
    """A run's folder, or one that holds runs, stands for the latest run's table."""
    path = Path(text)
    if path.is_dir() and not bags.is_bag(path) and (find_run(path) / SAMPLES).exists():
        return find_run(path) / SAMPLES
    return path


def _read(
    path: Path, source: SourceOptions, options: ModelOptions, dims: int | None, periodic: bool
) -> Dataset:
    if bags.is_bag(path):
        with bags.open_bag(path, source) as bag, Progress("replaying", bag.size) as progress:
            return bag.read_samples(tell, progress.advance, options.prismatic, dims)
    if path.is_dir():
        raise InputError(f"{path} is neither a bag nor a run's folder with a {SAMPLES}")
    with (
        open_table(path, source.decimal_mark, source.encoding) as table,
        Progress("reading", table.size) as progress,
    ):
        return read_samples(table, source, tell, progress.advance, options.prismatic, periodic)


def _with_dims(data: Dataset, dims: int | None) -> Dataset:
    if dims is None:
        flat = len(data.outputs) == 3 and not np.ptp(data.hands[:, 2])
        if not flat:
            return data
        tell(f"{data.outputs[2].heading} never changes, so the hand has two coordinates")
        dims = 2
    if dims > len(data.outputs):
        found = ", ".join(column.heading for column in data.outputs)
        raise InputError(f"--dims is {dims}, but a column is missing: the hand has only {found}")
    return dataclasses.replace(data, outputs=data.outputs[:dims], hands=data.hands[:, :dims])


def _stated_limits(text: str, data: Dataset) -> Array:
    pairs = [pair.split(":") for pair in text.split(",")]
    if [len(pair) for pair in pairs] != [2] * len(data.inputs):
        raise InputError(f"--limits needs LOW:HIGH for each of the {len(data.inputs)} joints")
    limits = as_limits(pairs)
    for k, (column, (low, high)) in enumerate(zip(data.inputs, extent(data.angles), strict=True)):
        if data.in_radians[k] and column.unit == DEGREES:
            limits[k] = np.radians(limits[k])
        if np.ptp(limits[k]) > 20 * (high - low) or np.ptp(limits[k]) < (high - low) / 20:
            raise InputError(
                f"the limits of {column.heading} are far from the range of its samples; "
                "give them in the same unit"
            )
    return limits
