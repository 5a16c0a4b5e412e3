"""`arm-learning solve`: the pose that a saved model finds for each target of a table."""

import argparse

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import finite_row
from arm_learning.models.learner import Array
from arm_learning.offline import queries
from arm_learning.offline.console import tell
from arm_learning.storage import column_choice
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.tables import open_table

_FAR = 1.2  # reaches


def add_arguments(parser: argparse.ArgumentParser) -> None:
    queries.add_query_flags(parser, "TARGETS", "a table of hand positions", "outputs")
    parser.add_argument(
        "--near",
        metavar="A,B",
        help="prefer poses near this one, as in --near=-0.5,1 (default: the middle of the limits)",
    )
    parser.add_argument(
        "--path",
        action="store_true",
        help="take the targets as a path: solve each one near the pose before it",
    )


def run(args: argparse.Namespace) -> int:
    source, saved = SourceOptions.picked_from(args), queries.open_model(args)
    units, saved = queries.millimetres(args, saved)
    model, unit = saved.model, saved.outputs[0].unit
    with open_table(args.table, source.decimal_mark, source.encoding) as table:
        outputs = queries.choose_columns(
            table, "--outputs", source.outputs, saved.outputs, column_choice.hand_columns
        )
        for column in (table.columns[i] for i in outputs):
            if column.unit == "mm" != unit and model.options.known_length:
                raise InputError(f"{column.heading} is in mm: for places on the table, add --mm")
            if unit and column.unit not in ("", unit):
                raise InputError(
                    f"{column.heading} is in {column.unit}, but the model takes {unit}"
                )
        targets = queries.read_rows(table, outputs)
    to_shown = np.where(np.array(saved.in_radians) & source.degrees, np.degrees(1.0), 1.0)
    hands = units.from_mm(_drawn_in(targets, _FAR * units.links.sum())) if units else targets
    near = None
    if args.near:
        near = finite_row(args.near.split(","), len(model.limits), "--near") / to_shown

    def work(batch: slice) -> tuple[Array, ...]:
        nonlocal near
        if not args.path:
            return tuple(model.inverse(hands[batch], near))
        solutions = []
        for target in hands[batch]:
            solutions.append(model.inverse(target, near))
            near = solutions[-1].angles
        return tuple(map(np.array, zip(*solutions, strict=True)))

    angles, reachable, miss = queries.in_batches("solving", len(targets), work)
    if units:
        miss = np.linalg.norm(units.to_mm(model.forward(angles)) - targets, axis=1)
    if not reachable.all():
        tell(
            f"{np.sum(~reachable)} of {len(targets)} targets are out of reach; "
            "each of those has the pose that comes nearest, and 0 under `reachable`"
        )
    headings = [column.heading for column in saved.outputs] + saved.input_headings(source.degrees)
    shown = angles * to_shown
    queries.answer(
        args,
        [*headings, "reachable", "miss"],
        [*targets.T, *shown.T, reachable.astype(int), miss],
        {"unit": unit, "targets": targets, "angles": shown, "reachable": reachable, "miss": miss},
    )
    return 0


def _drawn_in(places: Array, radius: float) -> Array:
    """Far from the arm the learned lens means nothing, so far targets keep only their heading."""
    return places * radius / np.maximum(np.linalg.norm(places, axis=1, keepdims=True), radius)
