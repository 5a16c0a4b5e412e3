"""The time that the default learner takes, one sample at a time and on tables."""

import gc
import time

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from benchmarks.auto_peers import FilterpyArm
from benchmarks.faulty_arms import FaultyArm
from benchmarks.harness import Table, check, optional, timed

MARKS = (1000, 5000, 20_000)
TURN = 500  # samples that each rival learns before the other's turn


def one_stream(arm: TrueArm, on_strokes: bool, outliers: float, seed: int) -> list[float]:
    """filterpy's µs a sample, its ratio to ours up to each mark and after, and our longest ms."""
    draw = np.random.default_rng([seed, 5])
    poses = samples.random_poses(arm, MARKS[-1], draw)
    if on_strokes:
        poses = samples.stroke_poses(arm, MARKS[-1] // 25, draw, frames=25)
    hands = samples.observe(arm, poses, draw, outliers=outliers)
    model, peer = ArmModel(arm.limits), FilterpyArm(poses[:500], hands[:500], samples.NOISE_PIXELS)
    clean = peer.model.to_images(arm.hand(poses))  # an outlier could stop the filter
    turns = []
    for first in range(0, len(poses), TURN):
        times = []
        for learn, seen in ((model.learn, hands), (peer.learn, clean)):
            pairs = list(zip(poses[first : first + TURN], seen[first:], strict=False))
            start = time.process_time()
            for pose, hand in pairs:
                learn(pose, hand)
            times.append(time.process_time() - start)
        turns.append(times)
    unseen = samples.random_poses(arm, 300, draw)
    error = samples.forward_rms(arm, unseen, model.forward(unseen))
    check(error < 0.5 * samples.NOISE_PIXELS, "the timed model is well within the noise")
    ours, theirs = np.transpose(turns)
    spans = [slice(mark // TURN) for mark in MARKS] + [slice(MARKS[1] // TURN, None)]
    ratios = [theirs[span].sum() / ours[span].sum() for span in spans]
    model, longest = ArmModel(arm.limits), 0.0
    gc.disable()  # A full collection of the peers' modules is no work of the learner's.
    for pose, hand in zip(poses[: MARKS[1]], hands, strict=False):
        start = time.thread_time()
        model.learn(pose, hand)
        longest = max(longest, time.thread_time() - start)
    gc.enable()
    return [1e6 * theirs.mean() / TURN, 1e6 * ours.mean() / TURN, *ratios, 1e3 * longest]


def learning(seeds: range) -> Table:
    rows = []
    for name, make_arm, on_strokes, outliers in (
        ("sound, random poses", TrueArm, False, 0.0),
        ("worn, 5% outliers", lambda seed: TrueArm(seed, wear=1), False, 0.05),
        ("worn, strokes", lambda seed: TrueArm(seed, wear=1), True, 0.0),
        ("needs the residual", lambda seed: FaultyArm(seed, "dragging cable"), False, 0.0),
    ):
        runs = np.array([one_stream(make_arm(s), on_strokes, outliers, s) for s in seeds])
        rows.append([name, *np.median(runs[:, :-1], axis=0).tolist(), float(runs[:, -1].max())])
    return Table(
        "`learn` against filterpy's 16-value extended Kalman filter",
        f"CPU time through `ArmModel.learn` from the first sample, all refits included; medians of "
        f"{len(seeds)} arms. The filter's model and Jacobian are written in fast scalar code. The "
        "ratios are the filter's time over ours.",
        ["arm", "filterpy, µs", "auto, µs"]
        + [f"ratio over the first {mark:,}" for mark in MARKS]
        + [f"ratio after {MARKS[1]:,}", "longest call, ms"],
        rows,
    )


def fitting(seed: int, sizes: tuple[int, ...]) -> Table:
    rows = []
    for name, arm in (
        ("sound", TrueArm(seed)),
        ("needs the residual", FaultyArm(seed, "gear teeth")),
    ):
        draw, row = np.random.default_rng([seed, 6]), [name]
        for size in sizes:
            poses, unseen = (samples.random_poses(arm, count, draw) for count in (size, 300))
            sides = np.sign(np.diff(poses, axis=0, prepend=poses[:1]))
            hands = samples.detect(arm.hand(poses, sides), draw, samples.NOISE_PIXELS, 0.02)
            model = ArmModel(arm.limits)
            seconds, _ = timed(lambda m=model, p=poses, h=hands: m.fit(p, h))
            error = samples.forward_rms(arm, unseen, model.forward(unseen))
            check(error < 0.15 + 20 / size**0.5, f"a fit of {size} rows is accurate")
            row.append(1e3 * seconds)
        rows.append(row)
    header = ["arm", *(f"{size:,} rows" for size in sizes)]
    return Table("`fit` on arrays, in ms", "CPU time, with 2% outliers.", header, rows)


def run(seed: int, quick: bool) -> list[Table]:
    tables = [fitting(seed, (50, 500, 20_000) if quick else (50, 500, 20_000, 1_000_000))]
    if optional("filterpy"):
        tables.insert(0, learning(range(seed, seed + (1 if quick else 3))))
    return tables
