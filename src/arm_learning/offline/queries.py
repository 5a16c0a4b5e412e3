"""What `predict` and `solve` share: a saved model, a table of questions and a table of answers."""

import argparse
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.models.table_units import TableUnits
from arm_learning.offline.console import Progress, print_json, tell
from arm_learning.offline.saved_model import SavedModel, table_units
from arm_learning.storage import atomic, column_choice
from arm_learning.storage.column_names import Column
from arm_learning.storage.run_log import MODEL
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.table_writing import csv_blocks
from arm_learning.storage.tables import Table

BATCH = 10_000


def add_query_flags(parser: argparse.ArgumentParser, table: str, about: str, own: str) -> None:
    parser.add_argument(
        "model", metavar="MODEL", type=Path, help="a saved model, or a folder that has one"
    )
    parser.add_argument("table", metavar=table, type=Path, help=about)
    parser.add_argument("--out", type=Path, help="write the answer to this CSV file")
    parser.add_argument("--json", action="store_true", help="print the answer as JSON")
    SourceOptions.add_flags(parser, (own, "degrees", "radians", "decimal", "encoding"))
    parser.add_argument(
        "--mm",
        action="store_true",
        help="positions are millimetres on the table, by a --known-length given here or to fit",
    )
    ModelOptions.add_flags(parser, ("known_length", "known_link"))


def open_model(args: argparse.Namespace) -> SavedModel:
    path = args.model / MODEL if args.model.is_dir() else args.model
    atomic.refuse_overwriting(args.out, path, args.table)
    saved = SavedModel.load(path)
    if not np.isfinite(saved.model.forward(saved.model.limits.mean(axis=1))).all():
        raise InputError(f"{path} has not learned enough yet: it saw {saved.model.samples} samples")
    return saved


def millimetres(
    args: argparse.Namespace, saved: SavedModel
) -> tuple[TableUnits | None, SavedModel]:
    """The scale that the flags ask for, if any, and the model with its hand's columns to match."""
    if not (args.mm or args.known_length):
        return None, saved
    units = table_units(saved.model, args.known_length, args.known_link)
    return units, saved._replace(outputs=[Column.parse("x_mm"), Column.parse("y_mm")])


def choose_columns(
    table: Table,
    flag: str,
    names: Sequence[str],
    fitted: Sequence[Column],
    usual: Callable[[Table, int], list[int]],
) -> list[int]:
    """Those that the flag `names`, those that the model was `fitted` on, or the `usual` ones."""
    count = len(fitted)
    if names:
        columns = column_choice.named(table, names)
        if len(columns) != count:
            raise InputError(f"{flag} names {len(columns)} columns, but the model needs {count}")
        return columns
    if not table.has_header:
        if len(table.numeric) != count:
            raise InputError(
                f"it has {len(table.numeric)} columns of numbers and no header, but the model "
                f"needs {count}; number the ones to use with {flag}"
            )
        return table.numeric
    if count == 1 == len(table.columns):
        return [0]
    found = column_choice.all_present(table, [column.heading for column in fitted])
    return found or usual(table, count)


def read_rows(table: Table, columns: Sequence[int]) -> Array:
    with Progress("reading", table.size) as progress:
        numbers = table.read(columns, progress.advance)
    return numbers.values[numbers.complete(range(len(columns)), tell)]


def in_batches(label: str, count: int, work: Callable[[slice], Sequence[Any]]) -> list[np.ndarray]:
    """Each of the arrays that `work` returns, joined over all rows."""
    pieces = []
    with Progress(label, count) as progress:
        for first in range(0, count, BATCH):
            pieces.append(work(slice(first, first + BATCH)))
            progress.advance(BATCH)
    return [np.concatenate(piece) for piece in zip(*pieces, strict=True)]


def answer(
    args: argparse.Namespace,
    headings: Sequence[str],
    columns: Sequence[np.ndarray],
    document: dict[str, Any],
) -> None:
    if args.out:
        with atomic.replacing(args.out) as file:
            file.writelines(block.encode() for block in csv_blocks(headings, columns))
        tell(f"wrote {len(columns[0])} rows to {args.out}")
    if args.json:
        print_json(document)
    elif not args.out:
        sys.stdout.writelines(csv_blocks(headings, columns))
