"""`learner_node` over real DDS: time to ready, latency, CPU, memory and gaps between commands."""

import math
import time

import numpy as np

from arm_learning.models.options import METHODS
from arm_learning.sim.samples import random_poses
from benchmarks.closed_loop import BAD_WEBCAM
from benchmarks.harness import Table, check, optional


def run(seed: int, quick: bool) -> list[Table]:
    if optional("rclpy") is None:
        return []
    return [
        _overheads(seed, 1 if quick else 3),
        _gaps(seed, 10 if quick else 60),
        _readiness(range(seed, seed + (2 if quick else 12))),
    ]


def _record(run, message_type, topic, measure):
    from arm_learning.ros.node import INPUT_QOS

    values = []
    run.sim.create_subscription(message_type, topic, lambda m: values.append(measure(m)), INPUT_QOS)
    return values


def _measure(seed: int, bare: str) -> list[float]:
    """Median and 99th-percentile latency (ms), CPU (% of a core) and memory (MB)."""
    from geometry_msgs.msg import PointStamped

    from arm_learning.ros.node import seconds_of
    from benchmarks.live_learner import live

    with live({"seed": seed, **BAD_WEBCAM}, bare) as run:
        ages = _record(
            run, PointStamped, "predicted_hand", lambda m: time.time() - seconds_of(m.header.stamp)
        )
        run.keep_exploring()
        check(run.spinner.spin_until(lambda: len(ages) > 10, 30), "predictions come")
        cpu, began = run.cpu_seconds(), time.monotonic()
        run.wait(15)
        share = (run.cpu_seconds() - cpu) / (time.monotonic() - began)
        check(len(ages) > 1300, "nearly every joint state is answered")
        check(bare or run.state == "exploring", "the learner is learning meanwhile")
        return [*np.percentile(ages[10:], [50, 99]) * 1e3, share * 100, run.megabytes()]


def _overheads(seed: int, rounds: int) -> Table:
    runs = [[_measure(seed + turn, bare) for bare in ("", "echo", "all")] for turn in range(rounds)]
    ours, echo, bare = np.median(runs, axis=0)
    rows = [
        [
            "joint state to `predicted_hand`, median (ms)",
            ours[0],
            echo[0],
            ours[0] / echo[0],
            "1.5",
        ],
        ["the same, 99th percentile (ms)", ours[1], echo[1], ours[1] / echo[1], "3"],
        ["CPU (% of a core)", ours[2], bare[2], ours[2] / bare[2], "1.5"],
        ["memory (MB)", ours[3], bare[3], ours[3] / bare[3], "150 MB"],
    ]
    return Table(
        "The learner node against bare rclpy",
        "100 Hz joint states and a 30 Hz camera, for the first 15 s of learning; medians of "
        f"{rounds} turns. Latency is a round trip from another process, against a node that only "
        "echoes. CPU and memory are against a node with the same streams at the same rates.",
        ["", "learner", "bare node", "ratio", "target"],
        rows,
    )


def _gaps(seed: int, seconds: float) -> Table:
    from sensor_msgs.msg import JointState

    from arm_learning.ros.node import seconds_of
    from benchmarks.live_learner import live

    fast = {"seed": seed, "joint_rate": 1000.0, "camera_rate": 120.0, **BAD_WEBCAM}
    with live(fast, compare=list(METHODS)) as run:
        run.until("exploring")
        run.keep_exploring()
        stamps = _record(run, JointState, "joint_commands", lambda m: seconds_of(m.header.stamp))
        run.wait(seconds)
        values = run.values
    gaps = np.diff(stamps) * 1e3
    check(len(gaps) > 95 * seconds, "commands flow throughout")
    queues = ("frames waiting", "samples waiting for compared methods")
    rows = [
        ["gaps under 20 ms (target 99.9%)", f"{np.mean(gaps < 20):.2%}"],
        ["longest gap (ms)", gaps.max()],
        *([name, values[name]] for name in ("joint state rate (Hz)", "hand rate (Hz)")),
        *([f"{name}, at the end", values[name]] for name in queues),
        ["samples skipped by compared methods", values["samples skipped by compared methods"]],
    ]
    return Table(
        "Commands under load",
        f"{seconds} s of exploring with 1 kHz joint states, a 120 Hz camera and all eight methods. "
        "Gaps are between the stamps of commands, which are set as each is sent.",
        ["", "measured"],
        rows,
    )


def _readiness(seeds: range) -> Table:
    from arm_learning.ros.node import as_parameters
    from benchmarks.live_learner import live

    seconds, misses = [], []
    for seed in seeds:
        with live({"seed": seed, **BAD_WEBCAM}) as run:
            run.until("exploring")
            began = time.monotonic()
            run.until("ready")
            seconds.append(time.monotonic() - began)
            run.sim.set_parameters(as_parameters({"lights": False}))
            run.wait(0.5)
            truth = run.sim.arm.truth
            targets = truth.hand(0.9 * random_poses(truth, 6, np.random.default_rng(seed))).tolist()
            misses.append(max(math.dist(run.reach(target), target) for target in targets))
    return Table(
        "Ready and blind, over ROS",
        f"{len(seeds)} worn arms with the bad webcam at 2 rad/s, the learner in its own process. "
        "An arm's miss is the worst of 6 blind reaches.",
        ["", "median", "worst arm", "target"],
        [
            ["first command to `ready` (s)", np.median(seconds), max(seconds), "8 (aim 5)"],
            ["worst blind miss (px)", np.median(misses), max(misses), "1"],
        ],
    )
