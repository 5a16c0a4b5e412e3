"""The offline commands as a user runs them: start-up, large tables and NIST's certified digits."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from benchmarks.harness import DATA, Table, check

_NIST_TARGETS = {
    "Norris": 11,
    "Pontius": 10,
    "Wampler1": 8,
    "Wampler3": 8,
    "Filip": 7,
    "Wampler5": 5,
}
# A child's peak memory starts at that of its parent, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "arm_learning", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)
"""


class Usage(NamedTuple):
    output: str
    seconds: float
    cpu_seconds: float
    megabytes: float


def run(seed: int, quick: bool) -> list[Table]:
    with tempfile.TemporaryDirectory() as folder:
        tables = [_timings(Path(folder), seed, 100_000 if quick else 1_000_000)]
    nist = DATA / "nist_linear"
    return tables + ([_digits(nist)] if nist.is_dir() else [])


def _command(*arguments: object) -> Usage:
    done = subprocess.run(
        [sys.executable, "-c", _MEASURE, *map(str, arguments)], capture_output=True, text=True
    )
    check(done.returncode == 0, f"arm-learning {arguments[0]} succeeds: {done.stderr}")
    output, _, used = done.stdout.rstrip().rpartition("\n")
    return Usage(output, *map(float, used.split()))


def _timings(folder: Path, seed: int, many: int) -> Table:
    arm, draw = TrueArm(seed, wear=1.0), np.random.default_rng(seed)
    poses = samples.random_poses(arm, many, draw)
    sides = np.sign(np.diff(poses, axis=0, prepend=poses[:1]))
    table = np.hstack([poses, samples.detect(arm.hand(poses, sides), draw, 0.5, 0.0)])
    small, large, european, targets, model, answer = (folder / name for name in "abcdef")
    for path, count in ((small, 200), (targets, 10_000), (large, many)):
        np.savetxt(path, table[:count], "%.6f", ",", header="theta1,theta2,x,y", comments="")
    european.write_text(large.read_text().replace(",", ";").replace(".", ","))
    rows = []

    def measure(label: str, target: str, rounds: int, *arguments: object) -> None:
        usages = [_command(*arguments) for _ in range(rounds)]
        rows.append([label, *(statistics.median(u[k] for u in usages) for k in (1, 2, 3)), target])

    def check_model(most: float) -> None:
        unseen = samples.random_poses(arm, 1000, draw)
        error = samples.forward_rms(arm, unseen, ArmModel.load(model).forward(unseen))
        check(error < most, f"the saved model is within {most} px of the truth, not {error:.2f}")

    measure("`--help`", "0.3 s", 5, "--help")
    measure("`fit`, 200 rows", "1.5 s", 5, "fit", small, "--out", model)
    check_model(1.0)
    for label, path in ((f"{many:,} rows", large), ("the same with decimal commas", european)):
        measure(f"`fit`, {label}", "30 s, 1,000 MB", 1, "fit", path, "--out", model)
        check_model(0.5)
    measure(f"`predict`, {many:,} rows", "", 1, "predict", model, large, "--out", answer)
    hands = np.loadtxt(answer, delimiter=",", skiprows=1, max_rows=1000)[:, 2:]
    check(samples.forward_rms(arm, poses[:1000], hands) < 0.5, "predictions are within 0.5 px")
    measure("`solve`, 10,000 targets", "", 1, "solve", model, targets, "--out", answer)
    found = np.loadtxt(answer, delimiter=",", skiprows=1)
    misses = np.linalg.norm(arm.hand(found[:, 2:4]) - found[:, :2], axis=1)
    check(np.median(misses) < 0.5, "the solved poses put the true hand within 0.5 px")
    measure("`compare`, 200 rows", "", 1, "compare", small, "--out", folder / "compare.png")
    return Table(
        "Commands",
        "Each is a new process on samples of a worn simulated arm, with the default method. "
        "Fits include their held-out folds and saving. Answers are checked against the truth.",
        ["command", "seconds", "CPU seconds", "peak MB", "target"],
        rows,
    )


def _digits(folder: Path) -> Table:
    rows = []
    for name, target in _NIST_TARGETS.items():
        path = folder / f"{name}.dat"
        certified = np.array(re.findall(r"^ +B\d+ +(\S+)", path.read_text(), re.MULTILINE), float)
        degree = len(certified) - 1
        result = _command("fit", path, "--method", "polynomial", "--degree", degree, "--json")
        y, x = np.loadtxt(path, skiprows=60).T
        fits = (
            json.loads(result.output)["parameters"]["coefficients"],
            np.polynomial.Polynomial.fit(x, y, degree).convert().coef,
            np.linalg.lstsq(np.vander(x, degree + 1, increasing=True), y, rcond=None)[0],
        )
        errors = [np.max(np.abs(np.array(fit) / certified - 1)) for fit in fits]
        digits = [float(-np.log10(np.clip(error, 1e-15, 1))) + 0.0 for error in errors]
        check(digits[0] >= target, f"{name} is right to {target} digits, not {digits[0]:.1f}")
        rows.append([name, degree, target, *digits])
    return Table(
        "Curve fitting against NIST's certified coefficients",
        "Correct digits of the worst coefficient, out of the 15 that NIST gives. "
        "`fit` reads each file as NIST publishes it.",
        ["data", "degree", "target", "`fit`", "NumPy `Polynomial.fit`", "NumPy `lstsq`"],
        rows,
    )
