"""Long runs, left out of `make bench`: `python -m benchmarks.soak simulated` or `live`."""

import argparse
import math
import resource
import secrets
import tempfile
import time
from pathlib import Path

import numpy as np

from arm_learning.sim.rig import Rig
from arm_learning.sim.samples import forward_rms, random_poses
from arm_learning.sim.settings import SimSettings
from arm_learning.storage.keeper import Keeper
from benchmarks.closed_loop import BAD_WEBCAM
from benchmarks.harness import Table, check

_HEADER = ["samples", "memory (MB)", "CPU a sample (µs)", "true error (px)", "on disk (MB)"]


def _disk_megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file()) / 1e6


def simulated(seed: int, hours: int = 8) -> Table:
    rig, rows = Rig(SimSettings(seed=seed, **BAD_WEBCAM)), []
    truth, draw = rig.arm.truth, np.random.default_rng(seed)
    poses = random_poses(truth, 1000, draw)
    rig.run_until("ready")
    with tempfile.TemporaryDirectory() as folder:
        keeper = Keeper(rig.loop.settings, Path(folder), None)
        for hour in range(1, hours + 1):
            cpu, samples, end = time.process_time(), rig.loop.model.samples, rig.now + 3600
            while rig.now < end:
                rig.reach(truth.hand(0.9 * random_poses(truth, 1, draw)[0]))
                rig.run(draw.choice([0, 1, 120], p=[0.6, 0.39, 0.01]))
                check(rig.loop.state == "ready" and not rig.loop.changes, "no false alarm")
                for event in rig.events:
                    keeper.log.add(event)
                rig.events.clear()
                keeper.save_if_due(rig.loop, rig.now)
            model = rig.loop.model
            each = (time.process_time() - cpu) / (model.samples - samples) * 1e6
            memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e3
            error = forward_rms(truth, poses, model.forward(poses))
            rows.append([hour, model.samples, memory, each, error, _disk_megabytes(Path(folder))])
        keeper.close(rig.loop)
    note = (
        "The loop reaches and rests on a worn arm with the bad webcam, logging and saving as the "
        "node does. CPU includes the simulator and the 100 Hz ticks. The error is the model's RMS. "
        "Memory is the peak so far, which thinning a full log sets."
    )
    return Table(f"{hours} simulated hours", note, ["hour", *_HEADER], rows)


def live_run(seed: int, minutes: int = 20) -> Table:
    from benchmarks.live_learner import live

    rows, draw = [], np.random.default_rng(seed)
    with live({"seed": seed, **BAD_WEBCAM}) as run:
        run.until("ready")
        truth = run.sim.arm.truth
        for minute in range(4, minutes + 1, 4):
            cpu, samples, misses = run.cpu_seconds(), int(run.values["samples"]), []
            end = time.monotonic() + 240
            while time.monotonic() < end:
                target = truth.hand(0.9 * random_poses(truth, 1, draw)[0]).tolist()
                misses.append(math.dist(run.reach(target), target))
            total = int(run.values["samples"])
            each = (run.cpu_seconds() - cpu) / (total - samples) * 1e6
            miss = float(np.median(misses))
            rows.append([minute, total, run.megabytes(), each, miss, _disk_megabytes(run.folder)])
    note = (
        "`learner_node` reaches without pause over real DDS. CPU is all of the node's. "
        "The error is the median miss."
    )
    return Table(f"{minutes} minutes live", note, ["minute", *_HEADER], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kind", choices=("simulated", "live"))
    parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6))
    args = parser.parse_args()
    print(f"Seed {args.seed}.\n")
    print((simulated if args.kind == "simulated" else live_run)(args.seed).markdown())
