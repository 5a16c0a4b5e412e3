"""The whole control loop against the built-in arm, in simulated time."""

import numpy as np

from arm_learning.control.events import Reach
from arm_learning.sim.rig import Rig
from arm_learning.sim.settings import SimSettings
from benchmarks.harness import Table, check

BAD_WEBCAM = {"camera_delay": 0.12, "stamp_error": -0.6, "outliers": 0.05}
_REACHES = 8
_WAYS = {
    "search through the forward model": {},
    "directly learned inverse": {"inverse_by": "direct"},
    "the same, averaging the elbow branches": {"inverse_by": "average"},
    "trial and error, no model": {"reach_by": "trial"},
}


def run(seed: int, quick: bool) -> list[Table]:
    seeds = range(seed, seed + (4 if quick else 40))
    return [_readiness(seeds), _ways_to_reach(seeds[: 2 if quick else 6])]


def _ready_rig(sim: SimSettings, **loop_settings) -> Rig:
    rig = Rig(sim, **loop_settings)
    check(rig.run_until("ready", 120), f"arm {sim.seed} becomes ready: {rig.loop.reason}")
    return rig


def _readiness(seeds: range) -> Table:
    rows = []
    for name, faults, speed in (
        ("worn arm, bad webcam, 2 rad/s", BAD_WEBCAM, 2.0),
        ("sound arm, 2 rad/s", {"wear": 0.0}, 2.0),
        ("worn arm, bad webcam, 0.5 rad/s", BAD_WEBCAM, 0.5),
    ):
        seconds, misses, offsets = [], [], []
        for seed in seeds if speed > 1 else seeds[:12]:
            rig = _ready_rig(SimSettings(seed=seed, **faults), max_speed=speed)
            seconds.append(rig.now - rig.first_command)
            offsets.append(abs(rig.loop.pairing.clock.offset + rig.arm.settings.stamp_error) * 1e3)
            rig.change(lights=False)
            misses.append(max(rig.reach(target) for target in rig.targets(_REACHES, seed)))
        spreads = [f(values) for values in (seconds, misses) for f in (np.median, np.max)]
        rows.append([name, len(seconds), *spreads, np.median(offsets)])
    return Table(
        "From the first command to blind reaches",
        "The control loop on the built-in arm, in simulated time. The bad webcam is 120 ms late, "
        "stamps 0.6 s early and gives 5% wild detections. The lights go off at `ready`; an arm's "
        f"figure is the worst true miss of {_REACHES} reaches. Targets: 8 s (aim 5) and 1 px.",
        ["", "arms", "ready (s)", "slowest", "worst miss (px)", "worst arm", "offset error (ms)"],
        rows,
    )


def _ways_to_reach(seeds: range) -> Table:
    rows = []
    for name, how in _WAYS.items():
        misses, seconds, moves, refused = [], [], [], 0
        for seed in seeds:
            rig = _ready_rig(SimSettings(seed=seed, wear=0.0), corrections=0, **how)
            while rig.loop.model.samples < 1000:
                rig.loop.explore(rig.now)
                rig.run_until("ready")
            for target in rig.targets(_REACHES, seed):
                began = rig.now
                if rig.loop.on_target(rig.now, target):
                    refused += 1
                    continue
                rig.run_until("ready", 120)
                misses.append(np.linalg.norm(rig.arm.hand(rig.now) - target))
                seconds.append(rig.now - began)
            moves += [1 + event.corrections for event in rig.events if isinstance(event, Reach)]
        rows.append([name, *map(np.median, (misses, seconds, moves)), refused])
    return Table(
        "Ways to reach",
        f"Medians over {_REACHES} targets on each of {len(seeds)} sound arms at 2 rad/s, after "
        "1,000 samples. The learned inverses make no correction by sight.",
        ["", "true miss (px)", "seconds", "moves", "targets refused"],
        rows,
    )
