"""The Agile Justin, a real arm in space, learned from scratch."""

from functools import partial

import numpy as np

from benchmarks.harness import DATA, Table, check, timed
from benchmarks.measured_arms import five_folds, held_out, justin, not_run


def run(seed: int, quick: bool) -> list[Table]:
    if not (DATA / "justin").is_dir():
        return [not_run("Agile Justin", "justin")]
    poses, hands = justin(DATA)
    folds, rows = five_folds(len(poses), seed), []
    for hand, joints, method in (
        ("right", 19, "auto"),
        ("left", 19, "auto"),
        ("right", 10, "auto"),
        ("right", 10, "physical"),
    ):
        fit = partial(held_out, poses[:, :joints], hands[:, int(hand == "left")], method=method)
        runs = [timed(partial(fit, folds == fold)) for fold in range(1 if quick else 5)]
        mean = float(np.concatenate([found[0] for _, found in runs]).mean())
        check(mean < 12, f"{method} finds Justin's geometry")
        rows.append([hand, joints, method, mean, max(seconds for seconds, _ in runs)])
    note = (
        "DLR's Vicon measurements of Agile Justin, five folds, with nothing declared: not the "
        "passive torso joint, nor which joints carry the hand. Ten joints leave out the other arm, "
        "whose weight bends the torso. Published means: 10.5 mm for geometry alone, and 3.12 mm "
        "with a hand-built elastic model."
    )
    header = ["hand", "joints given", "method", "mean error (mm)", "slowest fit (s)"]
    return [Table("Agile Justin", note, header, rows)]
