"""`arm-learning view`: a live window on a running learner."""

import argparse

from arm_learning.commands.picture_options import add_picture_options
from arm_learning.ros import require_rclpy


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", help="the arm's namespace (default: the only learner's)")
    add_picture_options(parser)


def run(args: argparse.Namespace) -> int:
    require_rclpy()
    from arm_learning.ros.view_window import show_window

    show_window(args.namespace, unit=args.unit, plane=args.plane, y_axis=args.y_axis)
    return 0
