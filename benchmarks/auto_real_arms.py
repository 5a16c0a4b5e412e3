"""The default learner on real two-joint arms: DESI's fibre positioners, seen by a camera."""

from pathlib import Path

import numpy as np

from arm_learning import ArmModel
from arm_learning.models.learner import Array
from benchmarks import auto_peers as peers
from benchmarks.harness import DATA, Table, check, optional

LIMITS = [(-np.pi, np.pi), (0.0, np.pi)]


def auto(angles: Array, hands: Array) -> peers.Predictor:
    model = ArmModel(LIMITS)
    model.fit(angles, hands)
    return model.forward


LEARNERS = {
    "auto": auto,
    "trig, 7 features": peers.trig_of_the_arm,
    "trig, 9 features": lambda angles, hands: peers.trig_least_squares(angles, hands, 1),
    "trig, 25 features": lambda angles, hands: peers.trig_least_squares(angles, hands, 2),
    "Gaussian process": peers.gaussian_process,
    "the same on sin and cos": lambda angles, hands: peers.gaussian_process(angles, hands, True),
}


def held_out(title: str, note: str, files: list[Path], trainings: list[Array]) -> Table:
    """`trainings` are masks of the rows to learn from."""
    rows = []
    for file in files:
        table = np.loadtxt(file, delimiter=",", skiprows=1)
        angles, hands, errors = np.radians(table[:, :2]), 1000 * table[:, 2:], []
        for learn in LEARNERS.values():
            misses = [learn(angles[t], hands[t])(angles[~t]) - hands[~t] for t in trainings]
            errors.append(float(np.sqrt(2 * np.mean(np.concatenate(misses) ** 2))))
        ratios = errors[0] / min(errors[1], errors[4]), errors[0] / min(errors[1:])
        check(ratios[0] < 1.1, f"auto keeps up with its peers on {file.stem}")
        rows.append([file.stem, *errors, *ratios])
    rows.append(["median", *np.median([row[1:] for row in rows], axis=0).tolist()])
    header = [
        "arm and run",
        *LEARNERS,
        "auto / the better of 7 features and process",
        "auto / the best",
    ]
    return Table(title, note, header, rows)


def run(seed: int, quick: bool) -> list[Table]:
    folder = DATA / "desi_planar"
    files = sorted(folder.glob("*.csv"))[:: 4 if quick else 1]
    if not files or not optional("sklearn"):
        return [Table("Real arms", "Not run: it needs scikit-learn and DESI's data.", ["-"], [])]
    draw, rows = np.random.default_rng(seed), 192
    folds = draw.permutation(rows) % 5
    return [
        held_out(
            "Real arms: held-out RMS error in µm",
            "Measured by the DESI focal-plane team; the links are 3 mm long. Five folds of 192 "
            "poses, predicted without the direction of travel.",
            files,
            [folds != fold for fold in range(5)],
        ),
        held_out(
            "The same from 20 samples",
            "Ten random draws of 20 poses, each tested on the others.",
            files,
            [draw.permutation(rows) < 20 for _ in range(10)],
        ),
    ]
