"""The loop on the tests' MuJoCo arms: in simulated time, under random faults, and over DDS."""

import contextlib
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.harness import Table, check, optional, use_test_helpers

_SETTINGS = {"max_speed": 1.0, "autostart": False}
_LIGHTS_EVERY = 5  # reaches
_HEADER = [
    *("ready (s)", "slowest", "miss (px)", "99%", "worst", "refused", "warnings"),
    *("past limits (rad)", "sinks (rad)"),
]


def run(seed: int, quick: bool) -> list[Table]:
    if optional("mujoco") is None:
        return []
    use_test_helpers()
    tables = [
        _simulated(range(seed, seed + (1 if quick else 5)), 10 if quick else 40),
        _random_trials(range(seed, seed + (4 if quick else 60))),
    ]
    if optional("rclpy"):
        tables.append(_over_dds(range(seed, seed + (1 if quick else 4)), 10 if quick else 50))
    return tables


def _row(runs: list[tuple]) -> list:
    seconds, misses, refused, warnings, beyond, sinking = zip(*runs, strict=True)
    spread = np.percentile(np.concatenate(misses), [50, 99, 100])
    counts = sum(refused), sum(warnings)
    return [np.median(seconds), max(seconds), *spread, *counts, max(beyond), max(sinking)]


def _simulated_run(physics, seed: int, reaches: int) -> tuple:
    from arm_learning.control.events import Notice
    from watched import WatchedRig

    rig = WatchedRig({"seed": seed}, physics, **_SETTINGS)
    loop, began, misses, refused = rig.loop, rig.now, [], 0
    loop.enable(began, True)
    check(rig.run_until("ready", 120), f"arm {seed} becomes ready: {loop.reason}")
    seconds = rig.now - began
    for number, target in enumerate(rig.targets(reaches, seed)):
        rig.change(lights=number // _LIGHTS_EVERY % 2 == 0)
        if loop.on_target(rig.now, target):
            refused += 1
            continue
        rig.run(60, lambda: loop.state != "reaching")
        misses.append(math.dist(rig.arm.hand(rig.now), target))
    warnings = sum(isinstance(event, Notice) and event.warning for event in rig.events) - refused
    before = rig.arm.shafts
    for on in [False, True] * 5:
        loop.enable(rig.now, on)
        rig.run(1)
    sinking = np.abs(rig.arm.shafts - before).max()
    return seconds, misses, refused, warnings, rig.beyond_limits, sinking


def _simulated(seeds: range, reaches: int) -> Table:
    from mujoco_arm import ARMS

    return Table(
        "Arms with weight",
        f"MuJoCo arms with an SO-101's masses and ±0.5° of play, at 1 rad/s, in simulated time. "
        f"Each has {len(seeds)} cameras and {reaches} reaches for each, half of them blind, and is "
        "then disabled and enabled five times. Misses are true ones.",
        ["arm", *_HEADER],
        [
            [name, *_row([_simulated_run(physics, seed, reaches) for seed in seeds])]
            for name, physics in ARMS.items()
        ],
    )


def _random_trials(seeds: range) -> Table:
    from random_trials import Trial

    reaches, broken = 0, []
    for seed in seeds:
        try:
            reaches += Trial(seed).play(happenings=8).good_reaches
        except AssertionError as error:
            broken.append(str(error).partition("\n")[0] + f" (seed {seed})")
    return Table(
        "Random arms, trackers and faults",
        "Each trial draws an arm, a load and a tracker, and makes eight requests, each followed by "
        "a random fault. The rules are those of `test/random_trials.py`.",
        ["trials", "good reaches", "rules broken"],
        [[len(seeds), reaches, "; ".join(broken) or "none"]],
    )


def _live_run(seed: int, reaches: int) -> tuple:
    from live import Graph
    from live_mujoco import LiveMujoco
    from mujoco_arm import ARMS

    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Graph(Path(folder))) as graph,
    ):
        live = LiveMujoco(graph, ARMS["vertical"], seed, state_dir=folder, **_SETTINGS)
        live.enable()
        began = time.monotonic()
        live.until("ready")
        seconds, targets = time.monotonic() - began, enumerate(live.targets(reaches, seed))
        misses = [live.reach(target, n // _LIGHTS_EVERY % 2 == 0) for n, target in targets]
        sinking = live.sinking(enables=5)
        return seconds, misses, 0, len(live.notices), live.beyond_limits, sinking


def _over_dds(seeds: range, reaches: int) -> Table:
    from arm_learning.ros import stay_on_this_machine

    stay_on_this_machine()
    os.environ.setdefault("ROS_DOMAIN_ID", str(1 + os.getpid() % 100))
    return Table(
        "A vertical arm over ROS",
        f"The same with `learner_node` on real DDS: {len(seeds)} cameras, with {reaches} reaches "
        "for each. Targets: 20 s, 3 px, no warning, 0.03 rad and 0.02 rad.",
        _HEADER,
        [_row([_live_run(seed, reaches) for seed in seeds])],
    )
