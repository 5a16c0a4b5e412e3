"""`arm-learning compare`: rank the methods on one table or bag, and draw how they learn."""

import argparse
import math
from pathlib import Path

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.options import METHODS, ModelOptions
from arm_learning.offline.comparison import GOAL_FACTOR, Comparison, compare
from arm_learning.offline.console import amount, print_json, print_table, printable, tell
from arm_learning.offline.task_flags import ARM_METHODS, add_task_flags, choose_folds, read_task
from arm_learning.storage import atomic, bags
from arm_learning.storage.dataset import Dataset
from arm_learning.views.comparison import write_comparison
from arm_learning.views.style import check_picture_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        metavar="PICTURE",
        type=Path,
        help="the picture, as .png, .svg or .pdf (default: a new NAME_compare.png here)",
    )
    parser.add_argument(
        "--methods", metavar="A,B", help=f"any of {', '.join(METHODS)} (default: all)"
    )
    parser.add_argument(
        "--goal",
        type=float,
        help=f"count the samples needed to reach this error (default: {GOAL_FACTOR:g}× the best)",
    )
    add_task_flags(parser, without=("method", "inverse_by", "known_length", "known_link"))


def run(args: argparse.Namespace) -> int:
    asked = [ModelOptions(method=m.strip()).method for m in (args.methods or "").split(",") if m]
    if args.goal is not None and not 0 < args.goal < math.inf:
        raise InputError(f"--goal must be above 0, not {args.goal}")
    picture = args.out or atomic.unused_path(Path(f"{args.data.resolve().stem}_compare.png"))
    atomic.refuse_overwriting(picture, *bags.files_of(args.data))
    check_picture_path(picture)
    task = read_task(args, periodic=True)
    data, folds = task.data, choose_folds(task, args.folds)
    if not folds:
        raise InputError(f"{args.data}: too few poses, or --folds 0: nothing can be held out")
    usable = [method for method in METHODS if not (data.is_curve and method in ARM_METHODS)]
    result = compare(task, list(dict.fromkeys(asked)) or usable, folds, args.goal)
    if result.wild:
        tell(f"left out {result.wild} held-out samples that look wild: every method missed by far")
    _draw(result, data, picture)
    if args.json:
        keys = ("method", "held_out_rms", "samples_needed", "seconds_per_sample")
        print_json(
            {
                "samples": len(data),
                "held_out_samples": len(result.rows),
                "unit": data.unit,
                "goal": result.goal,
                "methods": [{key: getattr(row, key) for key in keys} for row in result.standings],
                "skipped": result.skipped,
                "picture": str(picture),
            }
        )
    else:
        _print_ranking(result, data)
        print(f"picture: {picture}")
    return 0


def _print_ranking(result: Comparison, data: Dataset) -> None:
    rows = [
        ("method", "held-out RMS", f"samples to {amount(result.goal, data.unit)}", "time a sample")
    ]
    for rank, row in enumerate(result.standings, start=1):
        needed = str(row.samples_needed or f"> {row.curve_samples[-1]:.0f}")
        pace = amount(row.seconds_per_sample * 1e6, "µs")
        rows.append((f"{rank}. {row.method}", amount(row.held_out_rms, data.unit), needed, pace))
    print_table(rows)
    for method, cause in result.skipped.items():
        print(printable(f"skipped {method}: {cause}"))
    print(f"{len(data):,} samples; errors are on {len(result.rows):,} held-out ones")


def _draw(result: Comparison, data: Dataset, path: Path) -> None:
    held_out = data[result.rows]
    if data.is_curve:
        places = np.column_stack([held_out.angles[:, 0], held_out.hands])
        labels = data.heading_as_learned(0), data.outputs[0].heading
    else:
        places = held_out.hands[:, :2]
        labels = data.outputs[0].heading, data.outputs[1].heading
    write_comparison(result.standings, places, labels, data.unit, result.goal, path)
