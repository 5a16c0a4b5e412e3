"""How few samples the default learner needs, and how close it gets, against its peers."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from arm_learning import ArmModel
from arm_learning.models.learner import Array
from arm_learning.sim import samples
from arm_learning.sim.samples import NOISE_PIXELS as NOISE
from arm_learning.sim.truth import TrueArm
from benchmarks import auto_peers as peers
from benchmarks.faulty_arms import FAULTS, FaultyArm
from benchmarks.harness import Table, check, optional

POSES, STROKES = 400, 40
SOUND_VALUES, WORN_VALUES = 15, 26  # that the simulated arms really have, for the floor
PEERS_NOTE = (
    "SciPy and filterpy get the right 16-value model of a sound arm, a closed-form start, priors "
    "that match the arms and the true noise; SciPy also gets a Cauchy loss against outliers. "
    "The Gaussian processes tune their scales by likelihood. No peer has a term for backlash."
)


class Trial(NamedTuple):
    arm: TrueArm
    poses: Array
    hands: Array
    unseen: Array
    dirty: bool
    on_strokes: bool

    def error(self, predict: peers.Predictor) -> float:
        """In units of the noise."""
        rms = samples.forward_rms(self.arm, self.unseen, predict(self.unseen))
        return rms / NOISE if math.isfinite(rms) else math.inf


def make_trial(arm: TrueArm, seed: int, on_strokes: bool = False, outliers: float = 0.0) -> Trial:
    draw = np.random.default_rng([seed, 2])
    poses = samples.random_poses(arm, POSES, draw)
    if on_strokes:
        poses = samples.stroke_poses(arm, STROKES, draw)
    hands = samples.observe(arm, poses, draw, outliers=outliers)
    return Trial(arm, poses, hands, samples.random_poses(arm, 300, draw), outliers > 0, on_strokes)


def taught(trial: Trial, count: int | None = None) -> ArmModel:
    model = ArmModel(trial.arm.limits)
    for pose, hand in zip(trial.poses[:count], trial.hands, strict=False):
        model.learn(pose, hand)
    return model


def learners() -> Iterator[tuple[str, Callable[[Trial, int], peers.Predictor]]]:
    """Each learns the first so many samples of a trial."""
    yield "auto", lambda t, n: taught(t, n).forward
    yield "SciPy", lambda t, n: peers.scipy_least_squares(t.poses[:n], t.hands[:n], NOISE, t.dirty)
    if optional("filterpy"):
        yield (
            "filterpy",
            lambda t, n: peers.filterpy_ekf(
                t.poses[:n], t.hands[:n], NOISE, 150 if t.on_strokes else 15
            ),
        )
    if optional("sklearn"):
        yield "Gaussian process", lambda t, n: peers.gaussian_process(t.poses[:n], t.hands[:n])
        yield (
            "the same on sin and cos",
            lambda t, n: peers.gaussian_process(t.poses[:n], t.hands[:n], periodic=True),
        )
    if optional("padasip"):
        yield "padasip", lambda t, n: peers.padasip_rls(t.poses[:n], t.hands[:n])


def median_and_worst(values: list[float], digits: int) -> str:
    ordered = sorted(values)
    both = float(np.median(ordered)), ordered[-1]
    return " / ".join(f"{x:.{digits if x < 100 else 0}f}" if x < 1e6 else "never" for x in both)


def samples_needed(seeds: range) -> Table:
    counts = np.unique(np.geomspace(10, POSES, 28).round().astype(int)).tolist()
    rows = []
    for name, wear, outliers in (("sound", 0, 0), ("worn", 1, 0), ("worn, 5% outliers", 1, 0.05)):
        trials = [make_trial(TrueArm(seed, wear=wear), seed, outliers=outliers) for seed in seeds]
        row = [name, WORN_VALUES if wear else SOUND_VALUES]
        for _, learn in learners():
            needed = [
                next(n for n in counts if trial.error(learn(trial, n)) < 1)
                if trial.error(learn(trial, POSES)) < 1
                else math.inf
                for trial in trials
            ]
            row.append(median_and_worst(needed, 0))
        rows.append(row)
    return Table(
        "Random poses until the error is below the noise",
        f"Median / worst of {len(seeds)} arms, checked at counts 15% apart. The error is the RMS "
        f"distance from the truth on unseen poses; 'never' means not with {POSES} poses. The floor "
        f"is the number of values that the arm has. {PEERS_NOTE}",
        ["arm", "floor", *dict(learners())],
        rows,
    )


def final_errors(title: str, note: str, cases: dict[str, list[Trial]]) -> Table:
    rows = []
    for name, trials in cases.items():
        count, models = len(trials[0].poses), [taught(trial) for trial in trials]
        ours = [trial.error(model.forward) for trial, model in zip(trials, models, strict=True)]
        check(max(ours) < 5, f"auto learns every arm of the case '{name}'")
        held = [
            np.abs(model.forward(t.unseen) - t.arm.hand(t.unseen))
            < 1.96 * model.uncertainty(t.unseen)
            for t, model in zip(trials, models, strict=True)
        ]
        floor = math.sqrt((WORN_VALUES if trials[0].arm.backlash.any() else SOUND_VALUES) / count)
        row = [name, f"{floor:.2f}", median_and_worst(ours, 2), f"{np.mean(held):.0%}"]
        for _, learn in list(learners())[1:]:
            row.append(median_and_worst([t.error(learn(t, count)) for t in trials], 2))
        rows.append(row)
    header = ["arm", "floor", "auto", "auto's 95% intervals hold", *list(dict(learners()))[1:]]
    return Table(title, note, header, rows)


def run(seed: int, quick: bool) -> list[Table]:
    seeds = range(seed, seed + (3 if quick else 12))
    usual = {
        f"{name}, {'strokes' if on_strokes else 'random poses'}": [
            make_trial(TrueArm(s, wear=wear), s, on_strokes, outliers) for s in seeds
        ]
        for on_strokes in (False, True)
        for name, wear, outliers in (
            ("sound", 0, 0),
            ("worn", 1, 0),
            ("worn, 5% outliers", 1, 0.05),
        )
    }
    faulty = {fault: [make_trial(FaultyArm(s, fault), s) for s in seeds] for fault in FAULTS}
    return [
        samples_needed(seeds),
        final_errors(
            f"Error after {POSES} random poses or {STROKES} strokes, in units of the noise",
            f"Median / worst of {len(seeds)} arms, learned one sample at a time. The floor is "
            "√(values / samples). Intervals are for each axis, on unseen poses.",
            usual,
        ),
        final_errors(
            "The same, on worn arms with a fault that the physical model has no term for",
            f"{POSES} random poses. The floor leaves out the fault. The faults are in "
            "benchmarks/faulty_arms.py.",
            faulty,
        ),
    ]
