"""Learning, reaching and braking through each servo driver, on the tests' emulated buses."""

import contextlib
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness import DATA, Table, check, optional, use_test_helpers

_KINDS = ("dynamixel", "feetech", "firmata")
_MISSES = ("Median miss, %", "Worst miss, %")
_WIDE = {"lower_limits": [-1.35, -1.35], "upper_limits": [1.35, 1.35]}


@contextlib.contextmanager
def _bench(kind: str, **bus_options: Any) -> Iterator[Any]:
    import pytest

    from servo_bench import Bench

    with (
        tempfile.TemporaryDirectory() as folder,
        pytest.MonkeyPatch.context() as patch,
        contextlib.closing(Bench(kind, Path(folder), patch, **bus_options)) as bench,
    ):
        yield bench


def _learning_row(label: str, kind: str, seeds: range, limits: dict, **bus: Any) -> list[Any]:
    from servo_bench import check_goals, reachable_targets

    seconds, misses = [], []
    for seed in seeds:
        with _bench(kind, seed=seed, **bus) as bench:
            bench.start(**limits).add_learner(**limits)
            began = bench.now
            bench.learn()
            seconds.append(bench.now - began)
            bench.bus.change(lights=False)
            targets = reachable_targets(bench.bus, bench.settings, 8, seed)
            misses += [bench.reach(target) / 2 for target in targets]
            check_goals(bench.bus.goals, bench.settings)
    return [label, len(seeds), statistics.median(seconds), statistics.median(misses), max(misses)]


def _loaded_run(bench: Any, seed: int) -> tuple[float, list[float], float]:
    """Seconds until ready, blind misses and sinking."""
    from servo_bench import reachable_targets

    began = bench.now
    bench.learn()
    seconds, sinking = bench.now - began, float(bench.sinking())
    bench.bus.change(lights=False)
    # Commands stay within the limits, so a drooping joint cannot get to one of its own.
    targets = reachable_targets(bench.bus, bench.settings, 8, seed, share=0.7)
    return seconds, [bench.reach(target) / 2 for target in targets], sinking


def _loaded_row(kind: str, load: str, seeds: range) -> list[Any]:
    from servo_bench import LOADS, check_goals

    runs = []
    for seed in seeds:
        with _bench(kind, seed=seed, **LOADS[load]) as bench:
            bench.start().add_learner()
            try:
                runs.append(_loaded_run(bench, seed))
            except AssertionError as error:  # the learner halted or refused, and said so
                print(f"{kind}, {load}, seed {seed}: {error}", file=sys.stderr)
            check_goals(bench.bus.goals, bench.settings)
    row = [kind, load, f"{len(runs)} of {len(seeds)}"]
    if not runs:
        return [*row, None, None, None, None]
    seconds, misses, sinking = zip(*runs, strict=True)
    check(max(sinking) < 0.02, f"{kind} does not sink: {load}")
    figures = np.median(seconds), np.median(misses), np.max(misses), max(sinking)
    return [*row, *map(float, figures)]


def _braking_row(kind: str, fault: str) -> list[Any]:
    with _bench(kind) as bench:
        bench.start().at_full_speed()
        began = bench.now
        if fault == "learner killed":
            bench.commander = None
        elif fault == "replies lost":
            bench.cut("silent")
        else:
            bench.bus.overload(2)
        bench.run(0.8)
        times, angles = np.array([(t - began, goal[0]) for t, goal in bench.bus.goals]).T
        # Over 40 ms, since a single step is only three encoder ticks.
        slowed = (angles[4:] - angles[:-4]) / 0.04 < 0.88 * bench.settings.max_speed
        starts = times[4:][slowed & (times[4:] > 0)][0]
        ends = times[1:][np.diff(angles) != 0][-1]
    check(starts <= 0.3 and ends <= 0.5, f"{kind} brakes in time after: {fault}")
    return [kind, fault, float(starts), float(ends)]


def run(seed: int, quick: bool) -> list[Table]:
    if not all(map(optional, ("pytest", "dynamixel_sdk", "pyfirmata2"))):
        print("servos: skipped, since it needs the test and servos extras", file=sys.stderr)
        return []
    use_test_helpers()
    from emulated_firmata import measured_servos
    from servo_bench import LOADS

    seeds = range(seed, seed + (1 if quick else 6))
    rows = [_learning_row(kind, kind, seeds[:4], {}) for kind in _KINDS[:2]]
    if (DATA / "servo_tables").is_dir():
        for label, limits in ("firmata", {}), ("firmata, ±1.35 rad", _WIDE):
            rows.append(
                _learning_row(label, "firmata", seeds, limits, curves=measured_servos(DATA))
            )
    else:
        rows.append(_learning_row("firmata, even servos", "firmata", seeds, {}))
    loads = [load for load in LOADS if optional("mujoco") or "physics" not in LOADS[load]]
    loaded = [_loaded_row(kind, load, seeds[:2]) for kind in _KINDS for load in loads]
    faults = [(kind, fault) for kind in _KINDS for fault in ("learner killed", "replies lost")]
    faults += [(kind, "overload") for kind in _KINDS[:2]]
    return [
        Table(
            "Learning through each servo driver",
            "Emulated buses, not hardware, in simulated time: the shipped configs (0.5 rad/s), "
            "worn arms and a 30 Hz camera with 0.5 px of noise, then eight reaches an arm with the "
            "camera off. Firmata arms have no encoders, and follow the two pulse tables measured "
            "by the BrachioGraph project. Misses are in per cent of the arm's reach.",
            ["Servos", "Arms", "Median s until ready", *_MISSES],
            rows,
        ),
        Table(
            "Vertical arms through each servo driver",
            "As above, on arms that droop by up to 0.1 rad: the built-in one, and a MuJoCo arm "
            "with an SO-101's masses, gains of 8 N·m/rad and ±0.5° of play. Sticky ones have 0.05 "
            "rad of stiction. Sinking is over five rounds of disable and enable; with smart servos "
            "the driver is restarted in one and killed in another. An arm has not finished if the "
            "learner halted or refused a target.",
            ["Servos", "Arm", "Finished", "Median s until ready", *_MISSES, "Sinking, rad"],
            loaded,
        ),
        Table(
            "Braking after a fault",
            "Seconds from a fault at full speed until the goals on the emulated bus have slowed by "
            "an eighth, and until they stop changing. Simulated time, with a 10 ms cycle.",
            ["Servos", "Fault", "Slowed", "At rest"],
            [_braking_row(*each) for each in faults],
        ),
    ]
