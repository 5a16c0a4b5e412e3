"""`arm-learning report RUN`: the picture of a run, from its logs."""

import argparse
from pathlib import Path

from arm_learning.commands.picture_options import add_picture_options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        metavar="RUN",
        type=Path,
        help="a run's folder, or a folder that holds runs, such as a state_dir, for the latest",
    )
    parser.add_argument("--out", type=Path, help="a .png, .svg or .pdf (default: RUN/report.png)")
    add_picture_options(parser)


def run(args: argparse.Namespace) -> int:
    from arm_learning.storage import run_log
    from arm_learning.views.report import write_report

    folder = args.folder
    if not (folder / run_log.ABOUT).is_file():
        inside = [*folder.glob(f"*/{run_log.ABOUT}"), *folder.glob(f"*/*/{run_log.ABOUT}")]
        folder = max(inside, key=lambda about: about.stat().st_mtime).parent if inside else folder
    path = args.out or folder / run_log.REPORT
    write_report(run_log.read_run(folder), path, args.unit, plane=args.plane, y_axis=args.y_axis)
    print(f"Wrote {path}")
    return 0
