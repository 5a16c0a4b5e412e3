"""`arm-learning demo`: a simulated arm learns and reaches over real ROS 2, and is scored."""

import argparse
import contextlib
import json
import math
import os
import secrets
import shutil
import sys
import tempfile
import time
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from arm_learning.errors import InputError
from arm_learning.ros import require_rclpy, stay_on_this_machine
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.sim.gazebo_models import DEFAULT_MODEL, MODELS
from arm_learning.storage.configs import read_config
from arm_learning.storage.share import config_path

_FLAGS = ("method", "compare", "update", "step_size", "inverse_by", "reach_by", "tolerance")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--arm", choices=("sim", "gazebo"), default="sim", help="the simulator")
    parser.add_argument("--model", choices=MODELS, help=f"Gazebo's arm (default {DEFAULT_MODEL})")
    parser.add_argument(
        "--out", type=Path, default=Path("runs/demo"), metavar="DIR", help="default %(default)s"
    )
    parser.add_argument("--json", action="store_true", help="print the results as JSON")
    parser.add_argument("--seed", type=int, help="draws the arm and targets (default: a fresh one)")
    parser.add_argument("--reaches", type=int, default=4, help="with the lights on, and again off")
    LearnerSettings.add_flags(parser, only=_FLAGS)


class _Progress:
    """One line that rewrites itself on a terminal; elsewhere, a new line every second."""

    def __init__(self) -> None:
        self._shown = -math.inf

    def show(self, text: str) -> None:
        if sys.stderr.isatty():
            width = shutil.get_terminal_size().columns - 1
            print(f"\r{text[:width]}\033[K", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._shown >= 1:
            self._shown = time.monotonic()
            print(text, file=sys.stderr)

    def close(self) -> None:
        if sys.stderr.isatty():
            self.show("")


def run(args: argparse.Namespace) -> None:
    if args.reaches < 1:
        raise InputError(f"--reaches is {args.reaches}, but must be at least 1")
    if args.model and args.arm != "gazebo":
        raise InputError("--model picks one of Gazebo's arms, so it needs --arm gazebo")
    require_rclpy()
    stay_on_this_machine()
    seed = secrets.randbelow(10**6) if args.seed is None else args.seed
    ready_seconds, samples, lit, blind = _perform(args, seed)
    results = {
        "ready_seconds": ready_seconds,
        "samples": samples,
        "forward_rms": _rms((each.predicted, each.hand) for each in lit + blind),
        "reach_rms": _rms((each.target, each.hand) for each in lit),
        "blind_reach_rms": _rms((each.target, each.hand) for each in blind),
        "unit": "px",
        "seed": seed,
    }
    lines = [
        f"Ready after {ready_seconds:.1f} s and {samples} samples (seed {seed}).",
        f"Forward error at the poses reached: {results['forward_rms']:.2f} px RMS",
        f"Miss with the lights on:            {results['reach_rms']:.2f} px RMS",
    ]
    if blind:
        lines.append(f"Miss with the lights off:           {results['blind_reach_rms']:.2f} px RMS")
    from arm_learning.storage.run_log import REPORT, read_run
    from arm_learning.views.report import write_report

    seen, unseen = ([(each.target, each.hand) for each in group] for group in (lit, blind))
    picture = args.out / REPORT
    write_report(read_run(args.out), picture, unit="px", summary=lines[0], lit=seen, blind=unseen)
    lines.append(f"Samples, model and {REPORT} are in {args.out}")
    print(json.dumps(results) if args.json else "\n".join(lines))


def _perform(args: argparse.Namespace, seed: int) -> tuple[float, int, list[Any], list[Any]]:
    import numpy as np

    from arm_learning.ros.assembly import NODES
    from arm_learning.ros.demonstration import Demonstration, Stage, sim_stage
    from arm_learning.ros.learner_node import LearnerNode
    from arm_learning.ros.node import as_parameters
    from arm_learning.ros.spin import spinning

    config = read_config(config_path(f"{args.arm}.yaml"), NODES)
    namespace = f"{args.arm}_demo_{os.getpid()}"  # shared with no other arm, real or simulated
    parameters = config["learner"] | {name: getattr(args, name) for name in _FLAGS}
    with contextlib.ExitStack() as stack:
        state_dir = stack.enter_context(tempfile.TemporaryDirectory())
        parameters |= {"state_dir": state_dir, "run_dir": str(args.out)}
        progress = stack.enter_context(contextlib.closing(_Progress()))
        spinner = stack.enter_context(spinning(["--log-level", "error"]))
        stage: Stage
        if args.arm == "gazebo":
            from arm_learning.ros.gazebo_stage import gazebo_stage

            model = args.model or DEFAULT_MODEL
            stage = stack.enter_context(gazebo_stage(spinner, namespace, seed, model))
        else:
            arm = config["sim_arm"] | {"seed": seed}
            stage = stack.enter_context(sim_stage(spinner, namespace, arm))
        learner = LearnerNode(namespace=namespace, parameter_overrides=as_parameters(parameters))
        spinner.add(learner)
        script = Demonstration(spinner, learner, stage, progress.show)
        ready_seconds, samples = script.learn(), learner.loop.model.samples
        draw = np.random.default_rng(seed)
        lit = script.reach(args.reaches, True, draw)
        needs_sight = args.reach_by == "trial"
        blind = [] if needs_sight else script.reach(args.reaches, False, draw)
    return ready_seconds, samples, lit, blind


def _rms(pairs: Iterable[tuple[Sequence[float], Sequence[float]]]) -> float | None:
    squares = [math.dist(a, b) ** 2 for a, b in pairs]
    return math.sqrt(sum(squares) / len(squares)) if squares else None
