"""The default learner when the arm changes, and when it does not."""

import collections
import math

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from benchmarks.auto_accuracy import make_trial, median_and_worst, taught
from benchmarks.harness import Table, check

OUTLIERS = 0.05
CHANGES = {"tool": TrueArm.change_tool, "camera": TrueArm.bump_camera, "joint": TrueArm.slip_joint}


def recovery(seeds: range) -> Table:
    results = collections.defaultdict(list)
    for on_strokes in (False, True):
        for seed in seeds:
            trial = make_trial(TrueArm(seed, wear=1), seed, on_strokes, OUTLIERS)
            before, draw = taught(trial).state(), np.random.default_rng([seed, 3])
            for kind, change in CHANGES.items():
                arm, model = TrueArm(seed, wear=1), ArmModel.from_state(before)
                change(arm, draw)
                after = make_trial(arm, seed + 1, on_strokes, OUTLIERS)
                alarm = back = math.inf
                for count, sample in enumerate(
                    zip(after.poses[1:300], after.hands[1:], strict=False), 1
                ):
                    model.learn(*sample)
                    if model.learner.alarm:
                        alarm = min(alarm, count)
                    if back > count and after.error(model.forward) < 2:
                        back = count
                named = bool(model.learner.change and model.learner.change.kind == kind)
                results[kind, on_strokes].append((alarm, back, named))
    rows = []
    for (kind, on_strokes), trials in results.items():
        alarms, backs, named = map(list, zip(*trials, strict=True))
        check(np.median(alarms) < 30, f"a change of the {kind} is noticed")
        rows.append(
            [
                kind,
                "strokes" if on_strokes else "random",
                median_and_worst(alarms, 0),
                median_and_worst(backs, 0),
                f"{sum(named)} of {len(named)}",
            ]
        )
    return Table(
        "Samples to notice a change, and to get back within twice the noise",
        f"Median / worst of {len(seeds)} worn arms with 5% outliers. The error is over the whole "
        "range, of which one stroke of 30 samples sees little.",
        ["change", "poses", "until the alarm", "until back", "named rightly"],
        rows,
    )


def no_change(seeds: range) -> Table:
    rows = []
    for on_strokes in (False, True):
        alarms, ratios = 0, []
        for seed in seeds:
            trial = make_trial(TrueArm(seed, wear=1), seed, on_strokes, OUTLIERS)
            model, draw = taught(trial), np.random.default_rng([seed, 4])
            before = trial.error(model.forward)
            resting = np.tile(trial.poses[-1], (3000, 1))
            hands = samples.observe(
                trial.arm, np.vstack([trial.poses, resting]), draw, outliers=OUTLIERS
            )
            jittered = resting + draw.integers(-1, 2, resting.shape) * math.tau / 4096
            for sample in zip(jittered, hands[len(trial.poses) :], strict=True):
                model.learn(*sample)
            alarms += model.learner.alarm is not None
            ratios.append(trial.error(model.forward) / before)
        poses = "40 strokes" if on_strokes else "400 random poses"
        rows.append([poses, f"{alarms} of {len(seeds)}", median_and_worst(ratios, 2)])
    return Table(
        "With no change",
        "Worn arms with 5% outliers, which then rest for 3,000 samples while their 12-bit encoders "
        "jitter by a step.",
        ["run", "runs with a false alarm", "error after the rest over before, median / worst"],
        rows,
    )


def run(seed: int, quick: bool) -> list[Table]:
    return [
        recovery(range(seed, seed + (3 if quick else 16))),
        no_change(range(seed, seed + (5 if quick else 50))),
    ]
