"""Turns a table into a `Dataset`."""

import math
from collections.abc import Callable, Collection

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.direction import DirectionTracker
from arm_learning.models.learner import Array
from arm_learning.storage import column_choice
from arm_learning.storage.angle_units import LARGEST_PLAUSIBLE_RADIANS, stated_unit, to_radians
from arm_learning.storage.column_names import AXES, Column, numbered
from arm_learning.storage.dataset import Dataset, extent
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.tables import Table

_SECONDS = {"ms": 1e-3, "us": 1e-6, "ns": 1e-9}
_SHUFFLED = 0.1  # share of steps that go back in time; runs that were joined have only a few


def read_samples(
    table: Table,
    options: SourceOptions,
    tell: Callable[[str], None],
    on_progress: Callable[[int], None] | None = None,
    prismatic: Collection[int] = (),
    periodic: bool = False,
) -> Dataset:
    """A curve's inputs stay in the table's units, unless its method is `periodic` in them."""
    inputs, outputs = column_choice.sample_columns(table, options)
    joints, used = len(inputs), inputs + outputs
    groups = {
        "angles": inputs,
        "hands": outputs,
        "directions": column_choice.companions(table, inputs, "direction"),
        "velocities": column_choice.companions(table, inputs, "velocity"),
        "times": [i for i in table.numeric if table.columns[i].is_time and i not in used][:1],
    }
    is_log = column_choice.log_shape(table) is not None
    if not groups["directions"]:  # then it is not our log, and its velocities are in any unit
        groups["velocities"] = []
    numbers = table.read([column for group in groups.values() for column in group], on_progress)
    ends = np.cumsum([len(group) for group in groups.values()])
    whole = numbers.complete(range(ends[3]), tell)
    angles, hands, directions, velocities, times = np.split(numbers.values, ends[:-1], axis=1)

    columns = [table.columns[i] for i in inputs]
    is_arm = len(outputs) > 1
    slides = [column.is_length or k in prismatic for k, column in enumerate(columns, start=1)]
    in_radians = [(is_arm or periodic) and not slide for slide in slides]
    plausible = LARGEST_PLAUSIBLE_RADIANS if is_arm and not is_log else math.inf
    for k in np.flatnonzero(in_radians):
        angles[:, k] = to_radians(angles[:, k], columns[k], options, tell, plausible)
        columns[k] = columns[k]._replace(unit=stated_unit(columns[k], options))

    seconds = None
    order = np.arange(len(angles))
    if groups["times"] and not np.isnan(times[whole]).any():
        seconds = times[:, 0] * _SECONDS.get(table.columns[groups["times"][0]].unit, 1.0)
        if np.sum(np.diff(seconds) < 0) > _SHUFFLED * len(seconds):
            order = np.argsort(seconds, kind="stable")
    if not groups["directions"]:
        directions = _directions(angles, order)
    elif np.abs(directions[whole]).max() > 1:
        raise InputError("the direction columns must hold numbers from -1 to 1")
    hand_columns = _hand_columns([table.columns[i] for i in outputs])
    if not table.has_header:
        names = (
            numbered("theta", joints) if is_arm else numbered("x", joints) if joints > 1 else "x"
        )
        columns = [Column(name, name, c.unit) for name, c in zip(names, columns, strict=True)]
        hand_columns = [Column.parse(name) for name in (AXES[: len(outputs)] if is_arm else "y")]
        if not (options.inputs and options.outputs):
            taken = ", ".join(c.heading for c in columns + hand_columns)
            tell(
                f"there is no header, so columns {', '.join(str(i + 1) for i in used)} are {taken}"
            )
    speeds = velocities if groups["velocities"] else None
    data = Dataset(columns, hand_columns, in_radians, angles, hands, directions, speeds, seconds)
    return data[order[whole[order]]]


def _directions(angles: Array, order: np.ndarray) -> Array:
    """From the order of the poses, those whose hand was not seen included."""
    rows = order[~np.isnan(angles.sum(axis=1)[order])]
    poses = angles[rows]
    directions = np.zeros(angles.shape)
    directions[rows] = DirectionTracker(extent(poses)).update_many(poses)
    return directions


def _hand_columns(columns: list[Column]) -> list[Column]:
    units = {column.unit for column in columns} - {""}
    if len(units) > 1:
        listed = ", ".join(column.heading for column in columns)
        raise InputError(f"the hand's columns must share one unit, but they are {listed}")
    return [column._replace(unit=min(units, default="")) for column in columns]
