"""Kills the real learner node again and again, and checks what it left on the disk each time."""

import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from arm_learning import ArmModel
from arm_learning.storage import run_log
from benchmarks.harness import Table, WrongAnswer, check, optional

_ARMS = 4  # run side by side, each on its own state_dir
_MAX_LOSS = 10.0  # s
_EARLY, _LATE = "in the first 3 s, start-up included", "5 to 15 s after learning began"
_PERIODIC, _EXIT = "as a periodic save begins", "as the save on exit begins"
_CONFIG = """
/**/sim_arm:
  ros__parameters: {{seed: {seed}}}
/**/learner:
  ros__parameters:
    joints: [shoulder, elbow]
    lower_limits: [-1.5, -2.2]
    upper_limits: [1.5, 2.2]
    max_speed: 2.0
    autostart: true
    state_dir: "{folder}/state"
    run_dir: "{folder}/{run}"
"""


class Kill(NamedTuple):
    moment: str
    during_save: bool
    lost_seconds: float


def run(seed: int, quick: bool) -> list[Table]:
    if optional("rclpy") is None:
        return []
    moments = [_LATE, _PERIODIC, _EARLY, _EXIT]
    if not quick:
        moments = [_LATE, _PERIODIC] * 2 + [_EARLY] * 26 + [_EXIT] * 20
    with ThreadPoolExecutor(_ARMS) as arms:
        each = arms.map(lambda arm: _kill_repeatedly(seed + arm, moments), range(_ARMS))
        kills = [kill for found in each for kill in found]
    check(any(kill.during_save for kill in kills), "some kills land during a save")
    groups = {moment: [kill for kill in kills if kill.moment == moment] for moment in moments}
    rows = [
        [moment, len(group), sum(k.during_save for k in group), max(k.lost_seconds for k in group)]
        for moment, group in {**groups, "all": kills}.items()
    ]
    return [
        Table(
            "Kills",
            "`arm-learning run` with a simulated arm is sent SIGKILL, then restarted on the same "
            "`state_dir`. Every time, the saved model opened and had no fewer samples than before. "
            "Learning lost runs from the capture of the first logged sample that the saved model "
            f"lacks to the kill; the target is {_MAX_LOSS:g} s.",
            ["killed", "kills", "with a save half written", "most learning lost (s)"],
            rows,
        )
    ]


def _kill_repeatedly(seed: int, moments: list[str]) -> list[Kill]:
    draw, kills, samples = random.Random(seed), [], 0
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        model = folder / "state" / "model.npz"
        for number, moment in enumerate(draw.sample(moments, len(moments))):
            log = folder / f"run{number}"
            config = folder / "config.yaml"
            config.write_text(_CONFIG.format(seed=seed, folder=folder, run=log.name))
            old_drafts = _drafts(model.parent)
            killed = _start_and_kill(config, log, moment, draw)
            before, samples = samples, ArmModel.load(model).samples if model.exists() else 0
            check(samples >= before, "no saved learning is lost")
            check(not (model.parent / "kept").exists(), "every restart resumes the saved model")
            logged = run_log.read_run(log).samples if (log / run_log.ABOUT).exists() else []
            unsaved = logged[samples - before :]
            lost = killed - unsaved[0].time if unsaved else 0.0
            check(lost <= _MAX_LOSS, f"at most {_MAX_LOSS:g} s of learning is lost, not {lost:.2f}")
            kills.append(Kill(moment, bool(_drafts(model.parent) - old_drafts), lost))
    return kills


def _start_and_kill(config: Path, log: Path, moment: str, draw: random.Random) -> float:
    """Returns the time of the kill."""
    state, table = config.parent / "state", log / run_log.SAMPLES
    command = ["run", "--config", config, "--namespace", f"kills_{config.parent.name}"]
    local = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_LOCALHOST_ONLY": "1"}
    with subprocess.Popen(
        [sys.executable, "-m", "arm_learning", *map(str, command)],
        env={**os.environ, **local},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as node:

        def wait_for(condition: Callable[[], object], pause: float) -> None:
            deadline = time.monotonic() + 60
            while node.poll() is None and not condition():
                check(time.monotonic() < deadline, f"the node gets to be killed {moment}")
                time.sleep(pause)

        segments: list[Path] = []
        try:
            if moment == _EARLY:
                time.sleep(draw.uniform(0, 3))
            else:
                wait_for(lambda: table.exists() and table.stat().st_size > 200, 0.05)
                time.sleep({_LATE: draw.uniform(5, 15), _PERIODIC: 3, _EXIT: 0}[moment])
            if node.poll() is not None:
                raise WrongAnswer(f"the node ended by itself:\n{node.communicate()[0]}")
            segments = _shared_memory_of(node.pid)
            if moment == _EXIT:
                node.send_signal(signal.SIGINT)
            if moment in (_EXIT, _PERIODIC):
                wait_for(lambda: _drafts(state), 0.0003)
        finally:
            node.kill()
        killed = time.time()
    for segment in segments:
        segment.unlink(missing_ok=True)
    return killed


def _shared_memory_of(pid: int) -> list[Path]:
    """The Fast DDS segments that this process has locked as its own, and leaves if killed."""
    files = [Path(os.path.realpath(link)) for link in Path(f"/proc/{pid}/fd").glob("*")]
    locks = [file for file in files if re.fullmatch(r"/dev/shm/fast[a-z]+_[0-9a-f]+_el", str(file))]
    return locks + [lock.with_name(lock.name.removesuffix("_el")) for lock in locks]


def _drafts(state: Path) -> set[str]:
    return {name for name in os.listdir(state) if name[0] == "."} if state.exists() else set()
