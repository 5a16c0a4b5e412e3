"""`arm-learning report RUN`: the picture of a run, from its logs."""

import argparse
from pathlib import Path

from arm_learning.commands.picture_options import add_picture_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="RUN",
        type=Path,
        help="a run's folder, or a state_dir for its latest run",
    )
    parser.add_argument("--out", type=Path, help="a .png, .svg or .pdf (default: RUN/report.png)")
    add_picture_options(parser)


def run(args: argparse.Namespace) -> int:
    from arm_learning.storage import run_log
    from arm_learning.views.report import write_report

    folder = run_log.find_run(args.folder)
    path = args.out or folder / run_log.REPORT
    write_report(run_log.read_run(folder), path, args.unit, plane=args.plane, y_axis=args.y_axis)
    print(f"Wrote {path}")
    return 0
