"""`arm-learning predict`: where a saved model puts the hand, for each pose of a table."""

import argparse

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.table_units import TableUnits
from arm_learning.offline import queries
from arm_learning.offline.console import tell
from arm_learning.offline.saved_model import SavedModel
from arm_learning.storage import column_choice
from arm_learning.storage.angle_units import LARGEST_PLAUSIBLE_RADIANS, stated_unit, to_radians
from arm_learning.storage.column_names import DEGREES, RADIANS, Column
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.tables import open_table

_MARGIN = 0.02  # of a joint's range: limits that came from samples fall a little short


def add_arguments(parser: argparse.ArgumentParser) -> None:
    queries.add_query_flags(parser, "POSES", "a table of joint angles", "inputs")
    parser.add_argument(
        "--uncertainty", action="store_true", help="add each coordinate's standard deviation"
    )


def run(args: argparse.Namespace) -> int:
    source, saved = SourceOptions.picked_from(args), queries.open_model(args)
    units, saved = queries.millimetres(args, saved)
    model, joints = saved.model, len(saved.inputs)
    with open_table(args.table, source.decimal_mark, source.encoding) as table:
        inputs = queries.choose_columns(
            table, "--inputs", source.inputs, saved.inputs, column_choice.joint_columns
        )
        if not source.inputs:
            _check_no_more_joints([table.columns[i] for i in inputs], table.columns)
        sided = column_choice.companions(table, inputs, "direction")
        rows = queries.read_rows(table, inputs + sided)
        columns = [table.columns[i] for i in inputs] if table.has_header else None
        poses = np.column_stack(
            [_as_learned(rows[:, k], k, columns, saved, source) for k in range(joints)]
        )
    sides = np.clip(rows[:, joints:], -1, 1) if sided else np.zeros_like(poses)
    _remark_on_range(poses, model.limits)

    def work(batch: slice) -> list[Array]:
        hands = model.forward(poses[batch], sides[batch])
        spread = [model.uncertainty(poses[batch])] if args.uncertainty else []
        if units is None:
            return [hands, *spread]
        return [units.to_mm(hands), *(_spread_in_mm(units, hands, each) for each in spread)]

    hands, *spread = queries.in_batches("predicting", len(poses), work)
    asked = (
        [column.heading for column in columns] if columns else saved.input_headings(source.degrees)
    )
    headings = asked + [column.heading for column in saved.outputs]
    document = {"unit": saved.outputs[0].unit, "angles": poses, "hands": hands}
    if spread:
        headings += [f"sd_{column.heading}" for column in saved.outputs]
        document["uncertainty"] = spread[0]
    queries.answer(args, headings, [*np.hstack([rows[:, :joints], hands, *spread]).T], document)
    return 0


def _spread_in_mm(units: TableUnits, hands: Array, spread: Array) -> Array:
    along_x, along_y = (
        units.to_mm(hands + spread * axis) - units.to_mm(hands) for axis in np.eye(2)
    )
    return np.hypot(along_x, along_y)


def _check_no_more_joints(chosen: list[Column], columns: list[Column]) -> None:
    """Poses with a theta3 are not for a model of theta1 and theta2."""
    families = {column.joint[0] for column in chosen if column.joint}
    joints = sum(column.joint[0] in families for column in columns if column.joint)
    if joints > len(chosen):
        raise InputError(f"it has {joints} joints, but the model has {len(chosen)}; see --inputs")


def _as_learned(
    values: Array, k: int, columns: list[Column] | None, saved: SavedModel, source: SourceOptions
) -> Array:
    """Input `k` in the unit that the model takes."""
    fitted = saved.inputs[k]
    column = columns[k] if columns else Column.parse(str(k + 1))
    if not saved.in_radians[k]:
        unit = column.unit or (
            stated_unit(column, source) if fitted.unit in (DEGREES, RADIANS) else ""
        )
        if unit and fitted.unit and unit != fitted.unit:
            raise InputError(f"{column.heading} is in {unit}, but the model takes {fitted.unit}")
        return values
    # Such a table looks just like the one that was fitted with --degrees.
    flagged = fitted.unit == DEGREES and not Column.parse(fitted.heading).unit
    if flagged and not stated_unit(column, source):
        raise InputError("the model was fitted with --degrees; add --degrees or --radians here too")
    plausible = max(LARGEST_PLAUSIBLE_RADIANS, 2 * np.abs(saved.model.limits[k]).max())
    return to_radians(values, column, source, lambda _: None, plausible)


def _remark_on_range(poses: Array, limits: Array) -> None:
    low, high = limits.T
    margin = _MARGIN * (high - low)
    outside = ((poses < low - margin) | (poses > high + margin)).any(axis=1)
    if outside.any():
        tell(
            f"{outside.sum()} of {len(poses)} rows are outside the range that the model learned, "
            "so their answers are extrapolated"
        )
