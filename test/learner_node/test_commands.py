"""`arm-learning demo` and `run`, as a user starts them."""

import json
import subprocess
import sys

import pytest

pytest.importorskip("rclpy")

from sensor_msgs.msg import JointState

from arm_learning import ArmModel


def test_the_demo_learns_reaches_and_writes_its_report(ros, tmp_path):
    arguments = ["demo", "--json", "--seed", "5", "--reaches", "2", "--out", tmp_path / "run"]
    done = subprocess.run(
        [sys.executable, "-m", "arm_learning", *arguments], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    results = json.loads(done.stdout)
    assert results["unit"] == "px" and 0 < results["ready_seconds"] < 40
    assert max(results[key] for key in ("forward_rms", "reach_rms", "blind_reach_rms")) < 2
    assert ArmModel.load(tmp_path / "run" / "model.npz").samples >= results["samples"] > 50
    assert (tmp_path / "run" / "report.png").stat().st_size > 10_000
    assert len((tmp_path / "run" / "samples.csv").read_text().splitlines()) > results["samples"]


def test_run_keeps_the_simulator_in_its_own_namespace(ros):
    outside = ros.record(JointState, "/joint_commands")
    commands = ros.record(JointState, "/sim/joint_commands")
    process = ros.start_python("-m", "arm_learning", "run")
    ros.wait_for(lambda: len({tuple(m.position) for m in commands}) > 50, "the arm to move")
    assert process.stop() == 0
    assert not outside
