"""The flags that `report` and `view` share."""

import argparse


def add_picture_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--unit", default="", help="the hand's unit, for the labels: px, m, ...")
    parser.add_argument(
        "--plane",
        choices=("auto", "xy", "xz", "yz"),
        default="auto",
        help="what to show of a hand with three coordinates (default: the widest view)",
    )
    parser.add_argument(
        "--y-axis",
        choices=("auto", "up", "down"),
        default="auto",
        help="which way y points (default: down for pixels)",
    )
