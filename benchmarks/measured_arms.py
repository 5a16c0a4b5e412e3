"""Public measurements of arms in space, which are not part of the project."""

import csv
from pathlib import Path

import numpy as np

from arm_learning import ArmModel
from arm_learning.models.learner import Array
from benchmarks.harness import Table


def meca500(folder: Path, name: str) -> tuple[Array, Array]:
    """Han Yoon's laser tracker data, `Large160` or `Small80`. Each pose fills three rows."""
    rows = np.loadtxt(folder / "meca500" / f"CAL00005_Left_{name}_Output.csv", delimiter=",")
    return np.radians(rows[:, :6]), rows[:, 6:9]


def justin(folder: Path) -> tuple[Array, Array]:
    """DLR's Vicon data: 19 joints, and the right and left hands (poses, 2, 3)."""
    with open(folder / "justin" / "measurements.csv", newline="") as file:
        rows = list(csv.reader(file))[1:]
    cells = [" ".join(row[1:]).replace("[", " ").replace("]", " ").split() for row in rows]
    values = np.array(cells, dtype=float)
    return values[:, :19], values[:, 19:].reshape(-1, 2, 3)


def held_out(
    poses: Array, hands: Array, hidden: Array, method: str = "auto"
) -> tuple[Array, ArmModel]:
    """The misses in mm at the `hidden` rows, of a model told only the others and the ranges."""
    limits = np.column_stack([poses.min(axis=0) - 0.01, poses.max(axis=0) + 0.01])
    model = ArmModel(limits, dims=3, method=method)
    model.fit(poses[~hidden], hands[~hidden])
    return 1000 * np.linalg.norm(model.forward(poses[hidden]) - hands[hidden], axis=1), model


def five_folds(poses: int, seed: int) -> Array:
    return np.random.default_rng(seed).permutation(poses) % 5


def not_run(title: str, folder: str) -> Table:
    return Table(
        title, f"Not run: set ARM_LEARNING_DATA to a folder with `{folder}`.", ["data"], []
    )
