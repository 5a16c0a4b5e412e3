"""The `arm-learning` command. Only the chosen subcommand is imported, to start quickly."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence

from arm_learning import InputError, __version__

COMMANDS = {
    "demo": "watch a simulated arm learn and reach, and write a report",
    "run": "run the nodes of a config file until stopped",
    "fit": "learn a model from a table or a ROS 2 bag",
    "compare": "rank every method on a table or a ROS 2 bag",
    "predict": "hand positions for a table of poses",
    "solve": "poses for a table of targets",
    "report": "draw the learning curves and reaches of a run",
    "view": "open a live window on a running learner",
    "doctor": "check servos, topics, clocks and marker, and record safe limits",
    "draw": "have a running arm draw a line, a circle or an SVG outline",
    "export": "write a learned model's geometry as a URDF",
}


def use_one_blas_thread() -> None:
    """Our matrices are small: a BLAS thread pool only adds latency. Call before NumPy loads."""
    for variable in ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS"):
        os.environ.setdefault(variable, "1")


def make_parser(chosen: str) -> argparse.ArgumentParser:
    """The parser, with the flags of the `chosen` command alone."""
    parser = argparse.ArgumentParser(
        prog="arm-learning",
        description="An arm that learns its own kinematics by watching its hand.",
    )
    parser.add_argument("--version", action="version", version=f"%(prog)s {__version__}")
    subparsers = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name == chosen:
            command = importlib.import_module(f"arm_learning.commands.{name}")
            command.add_arguments(subparser)
            subparser.set_defaults(run=command.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    arguments = list(sys.argv[1:] if argv is None else argv)
    use_one_blas_thread()
    try:
        args = make_parser(arguments[0] if arguments else "").parse_args(arguments)
        return args.run(args) or 0
    except BrokenPipeError:
        # The reader (`head`, say) has gone; keep Python from complaining as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"arm-learning: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
