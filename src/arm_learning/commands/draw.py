"""`arm-learning draw`: have a running arm follow a line, a circle or an SVG outline."""

import argparse
import math
import sys

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import LARGEST
from arm_learning.models.learner import Array
from arm_learning.offline.console import tell
from arm_learning.ros import require_rclpy
from arm_learning.storage.svg import read_outline
from arm_learning.storage.table_writing import csv_blocks

_CIRCLE_POINTS = 361


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shape", metavar="SHAPE", help="line, circle, or an SVG file")
    parser.epilog = "Places and lengths are in the camera's unit, unless --mm is given."
    for flag, text in (
        ("--start", "where a line begins (default: at the hand)"),
        ("--end", "where a line ends"),
        ("--centre", "the middle of a circle or an outline (default: at the hand)"),
    ):
        names = [flag, "--center"] if flag == "--centre" else [flag]
        parser.add_argument(*names, type=float, nargs="+", metavar="X Y", help=text)
    parser.add_argument("--radius", type=float, help="of a circle")
    parser.add_argument("--size", type=float, help="the longer side of an outline")
    parser.add_argument("--flip", action="store_true", help="mirror it, where y points up")
    parser.add_argument("--mm", action="store_true", help="in millimetres; needs known_length")
    parser.add_argument("--plane", choices=("xy", "xz", "yz"), default="xy", help="for a 3D arm")
    parser.add_argument("--namespace", help="the arm's namespace (default: the only learner's)")
    parser.add_argument(
        "--wait", type=float, default=15.0, help="seconds to wait for a ready arm (default 15)"
    )
    parser.add_argument("--print", action="store_true", help="print the points, and move nothing")


def run(args: argparse.Namespace) -> int:
    _check_flags(args)
    flat = None if args.shape == "line" else _flat_shape(args)

    def points_about(hand: list[float]) -> Array:
        def place(given: list[float] | None) -> list[float]:
            return [*given, *hand[len(given) :]] if given else hand

        if flat is None:
            return np.array([place(args.start), place(args.end)])
        points = np.tile(place(args.centre), (len(flat), 1))
        points[:, ["xyz".index(axis) for axis in args.plane]] += flat * [1, -1 if args.flip else 1]
        return points

    if args.print:
        points = points_about([0.0, 0.0, 0.0])
        axes = "xyz" if points[:, 2].any() else "xy"
        sys.stdout.writelines(csv_blocks(list(axes), list(points.T[: len(axes)])))
        return 0
    require_rclpy()
    from arm_learning.ros.path_sender import send_path

    print(send_path(points_about, args.namespace, args.wait, args.mm, tell))
    return 0


def _check_flags(args: argparse.Namespace) -> None:
    flags = {"line": ("end", "start"), "circle": ("radius", "centre")}
    needed, optional = flags.get(args.shape, ("size", "centre"))
    what = f"a {args.shape}" if args.shape in flags else "an SVG outline"
    if getattr(args, needed) is None:
        raise InputError(
            f"{what} needs --{needed}"
            + " (SHAPE is line, circle or a file)" * (args.shape not in flags)
        )
    for name in ("start", "end", "centre", "radius", "size"):
        value = getattr(args, name)
        if value is None:
            continue
        if name not in (needed, optional):
            raise InputError(f"--{name} is not for {what}, which takes --{needed} and --{optional}")
        if isinstance(value, list):
            if len(value) not in (2, 3) or not math.hypot(*value) < LARGEST:
                raise InputError(f"--{name} needs 2 or 3 finite numbers, not {value}")
        elif not 0 < value < LARGEST:
            raise InputError(f"--{name} must be a finite length above 0, not {value:g}")
    if args.mm and getattr(args, optional) is None:
        raise InputError(f"with --mm, {what} needs --{optional} too")
    if not args.wait >= 0:
        raise InputError(f"--wait must be at least 0 seconds, not {args.wait:g}")


def _flat_shape(args: argparse.Namespace) -> Array:
    if args.shape == "circle":
        headings = np.linspace(0, math.tau, _CIRCLE_POINTS)
        return args.radius * np.column_stack([np.cos(headings), np.sin(headings)])
    return args.size * read_outline(args.shape, lambda remark: tell(f"{args.shape}: {remark}"))
