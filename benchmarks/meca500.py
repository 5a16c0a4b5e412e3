"""The Meca500, a real arm in space, learned from scratch."""

from functools import partial

import numpy as np

from arm_learning.models.learner import Array
from benchmarks.harness import DATA, Table, check, timed
from benchmarks.measured_arms import five_folds, held_out, meca500, not_run

_PEER_STARTS = 2


def run(seed: int, quick: bool) -> list[Table]:
    if not (DATA / "meca500").is_dir():
        return [not_run("Meca500", "meca500")]
    rows = []
    for name in ("Large160", "Small80"):
        poses, hands = meca500(DATA, name)
        for method, seeds in (
            ("auto", 2 if quick else 20),
            ("physical", 2 if quick else 20),
            ("SciPy", 1),
        ):
            errors, slowest = [], 0.0
            for offset in range(seeds):
                folds, misses = np.repeat(five_folds(len(poses) // 3, seed + offset), 3), []
                for fold in range(5):
                    fit = _scipy_chain if method == "SciPy" else partial(held_out, method=method)
                    seconds, found = timed(partial(fit, poses, hands, folds == fold))
                    misses.extend(found[0])
                    slowest = max(slowest, seconds)
                errors.append(float(np.sqrt(np.mean(np.square(misses)))))
            check(method == "SciPy" or max(errors) < 0.1, f"{method} finds the Meca500's geometry")
            rows.append([name, method, seeds, float(np.median(errors)), max(errors), slowest])
    note = (
        "Han Yoon's laser tracker measurements, each file alone. For each seed, the RMS distance "
        "over five folds of whole poses. SciPy is `least_squares` on a hand-written chain of axes "
        f"and points, the best of {_PEER_STARTS} random starts. Target: 0.06 mm, in under 10 s."
    )
    header = ["file", "method", "seeds", "median (mm)", "worst seed (mm)", "slowest fit (s)"]
    return [Table("Meca500", note, header, rows)]


def _scipy_chain(poses: Array, hands: Array, hidden: Array) -> tuple[Array, None]:
    from scipy.optimize import least_squares
    from scipy.spatial.transform import Rotation

    middle, centre = poses.mean(axis=0), hands.mean(axis=0)

    def forward(values: Array, angles: Array) -> Array:
        hand = np.tile(values[-3:], (len(angles), 1))
        for (axis, point), turn in zip(
            values[:-3].reshape(-1, 2, 3)[::-1], (angles - middle).T[::-1], strict=True
        ):
            turned = Rotation.from_rotvec(np.outer(turn, axis / np.linalg.norm(axis)))
            hand = point + turned.apply(hand - point)
        return centre + hand

    def errors(values: Array) -> Array:
        return (forward(values, poses[~hidden][::3]) - hands[~hidden][::3]).ravel()

    starts = np.random.default_rng(0).normal(0, 0.1, (_PEER_STARTS, 6 * poses.shape[1] + 3))
    best = min((least_squares(errors, x, max_nfev=100) for x in starts), key=lambda fit: fit.cost)
    return 1000 * np.linalg.norm(forward(best.x, poses[hidden]) - hands[hidden], axis=1), None
