"""Simulated arms beyond two joints: samples and time, starts in space, millimetres."""

import time
from functools import partial

import numpy as np

from arm_learning import ArmModel
from arm_learning.models.learner import Array
from arm_learning.sim import samples
from arm_learning.sim.spatial_arm import SpatialArm
from arm_learning.sim.truth import TrueArm
from benchmarks.harness import Table, check, timed

_NOISE = samples.NOISE_PIXELS
_TRACKER_NOISE = 1e-4  # m


def run(seed: int, quick: bool) -> list[Table]:
    return [_planar_table(seed, quick), _space_table(seed, quick), _millimetre_table(seed, quick)]


def _rms(misses: Array) -> float:
    return float(np.sqrt(np.mean(np.sum(misses**2, axis=1))))


def _planar_run(seed: int, joints: int, wear: float) -> list[float]:
    arm, draw = TrueArm(seed, joints, wear), np.random.default_rng(seed)
    count = 100 + 20 * joints
    poses, unseen = samples.random_poses(arm, count, draw), samples.random_poses(arm, 100, draw)
    hands = samples.observe(arm, poses, draw)
    model, calls, needed = ArmModel(arm.limits), [], np.inf
    for seen, (pose, hand) in enumerate(zip(poses, hands, strict=True), start=1):
        start = time.thread_time()
        model.learn(pose, hand)
        calls.append(time.thread_time() - start)
        if seen % (1 + joints // 4) == 0:
            good = samples.forward_rms(arm, unseen, model.forward(unseen)) < 2 * _NOISE
            needed = min(needed, seen) if good else np.inf
    targets = arm.hand(0.9 * unseen)
    solve, solution = timed(partial(model.inverse, targets, near=np.roll(unseen, 1, axis=0) / 2))
    miss = _rms(arm.hand(solution.angles) - targets) / _NOISE
    batch = timed(partial(ArmModel(arm.limits).fit, poses, hands))[0]
    return [needed, count, miss, 1e3 * np.mean(calls), 1e3 * max(calls), 10 * solve, batch]


def _planar_table(seed: int, quick: bool) -> Table:
    rows = []
    for joints, arms in ((3, 8), (10, 6), (50, 2)):
        for wear in (0,) if quick else (0, 1):
            runs = np.array(
                [_planar_run(seed + k, joints, wear) for k in range(1 if quick else arms)]
            )
            needed, count, miss, mean, _, solve, batch = np.median(runs, axis=0).tolist()
            worst, longest = runs[:, [2, 4]].max(axis=0).tolist()
            check(wear or worst < 2, f"{joints} joints reach within twice the noise")
            kind = "worn" if wear else "sound"
            rows.append(
                [joints, kind, needed, int(count), miss, worst, mean, longest, solve, batch]
            )
    note = (
        "Random poses, learned one by one with `auto`; medians over unseen arms. Samples to 2σ are "
        "those after which the forward error stays below twice the camera's noise. The miss is the "
        "true RMS miss of `inverse` on 100 unseen targets at the end, in units of that noise."
    )
    header = ["joints", "arm", "samples to 2σ", "samples given", "miss (σ)", "worst arm (σ)"]
    header += ["learn (ms)", "longest learn (ms)", "inverse (ms a target)", "batch fit (s)"]
    return Table("Planar arms of many joints", note, header, rows)


def _space_table(seed: int, quick: bool) -> Table:
    rows = []
    for name, shape, wild in (
        ("3 joints", {"joints": 3}, 0.0),
        ("6 joints, ±17°", {"joints": 6, "half_range": 0.3}, 0.0),
        ("6 joints, two sliding", {"joints": 6, "prismatic": (1, 3)}, 0.0),
        ("6 joints, bending by 0.5°", {"joints": 6, "give": 0.009}, 0.0),
        ("7 joints, full turns, 5% wild", {"joints": 7, "half_range": 3.4}, 0.05),
        ("12 joints", {"joints": 12}, 0.0),
    ):
        errors, times = [], []
        for offset in range(1 if quick else 8):
            arm, draw = SpatialArm(seed + offset, **shape), np.random.default_rng(seed + offset)
            count = 30 * len(arm.limits)
            poses, unseen = arm.poses(count, draw), arm.poses(200, draw)
            spreads = np.where(draw.random((count, 1)) < wild, 0.5, _TRACKER_NOISE)
            model = ArmModel(arm.limits, dims=3)
            hands = arm.hand(poses) + spreads * draw.normal(size=(count, 3))
            times.append(timed(partial(model.fit, poses, hands))[0])
            errors.append(_rms(model.forward(unseen) - arm.hand(unseen)) / _TRACKER_NOISE)
        check(np.median(errors) < 3, f"arms of {name} are found from scratch")
        rows.append([name, len(errors), float(np.median(errors)), max(errors), max(times)])
    note = (
        "Random arms in a random tracker frame, 30 poses a joint, noise (σ) of 0.1 mm an axis, "
        "nothing declared. RMS distance from the truth on unseen poses."
    )
    header = ["arm", "arms", "median (σ)", "worst (σ)", "slowest fit (s)"]
    return Table("Arms in space, from scratch", note, header, rows)


def _millimetre_table(seed: int, quick: bool) -> Table:
    rows = []
    for wear in (0, 1):
        for count in (400, 2000):
            runs = []
            for offset in range(2 if quick else 12):
                arm, draw = TrueArm(seed + offset, 2, wear), np.random.default_rng(seed + offset)
                arm.tilt = np.radians(30)
                poses, model = samples.random_poses(arm, count, draw), ArmModel(arm.limits)
                model.fit(poses, samples.observe(arm, poses, draw))
                units = model.table_units(1000 * arm.links[0])
                ends = arm.on_table(samples.random_poses(arm, 400, draw)).reshape(2, -1, 2)
                true = 1000 * np.linalg.norm(ends[0] - ends[1], axis=1)
                shares = units.distance(*arm.pixels(ends)) / true - 1
                runs.append([_rms(shares[:, None]), np.abs(shares).max(), units.relative_error()])
            (typical, _, stated), (worst, pair, _) = 100 * np.median(runs, 0), 100 * np.max(runs, 0)
            check(typical < 0.5, "distances on the table are right within 0.5%")
            rows.append(["worn" if wear else "sound", count, typical, stated, worst, pair])
    note = (
        "Two-joint arms under a distorting camera tilted by 30°, told the upper link's length. The "
        "error of 200 distances between random places in the workspace. Target: 0.5%."
    )
    header = ["arm", "samples", "median RMS (%)", "stated (%)", "worst arm's RMS (%)"]
    return Table("Millimetres from one known length", note, [*header, "worst distance (%)"], rows)
