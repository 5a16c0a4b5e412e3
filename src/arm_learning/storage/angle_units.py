"""Degrees or radians: from a column's heading or a flag, and never by a silent guess."""

import math
from collections.abc import Callable

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.storage.column_names import DEGREES, RADIANS, Column
from arm_learning.storage.source_options import SourceOptions

LARGEST_PLAUSIBLE_RADIANS = 7.0  # a little more than a full turn


def stated_unit(column: Column, options: SourceOptions) -> str:
    """`DEGREES`, `RADIANS`, or "" if neither the heading nor a flag says."""
    flagged = DEGREES if options.degrees else RADIANS if options.radians else ""
    headed = column.unit if column.unit in (DEGREES, RADIANS) else ""
    if flagged and headed and flagged != headed:
        flag = "--degrees" if options.degrees else "--radians"
        raise InputError(f"{flag} contradicts the heading of column {column.heading}")
    return flagged or headed


def to_radians(
    values: Array,
    column: Column,
    options: SourceOptions,
    tell: Callable[[str], None],
    plausible: float = LARGEST_PLAUSIBLE_RADIANS,
) -> Array:
    """Refuses angles that would be taken for radians, but are larger than is `plausible`."""
    largest = float(np.nanmax(np.abs(values)))
    if stated_unit(column, options) == DEGREES:
        if largest <= math.tau and not column.unit:
            tell(
                f"{column.heading} spans no more than ±{largest:.3g}°; is it in radians after all?"
            )
        return np.radians(values)
    if largest > plausible and not options.radians:
        rename = "" if column.name.isdigit() else f" or name it {column.name}_deg"
        raise InputError(
            f"column {column.heading} reaches {largest:g}, which looks like degrees. Add --degrees"
            f"{rename}; or add --radians to take the numbers as they are"
        )
    return values
