"""What can be checked of the Gazebo setup without Gazebo."""

import itertools
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from arm_learning import InputError
from arm_learning.sim import gazebo
from arm_learning.sim.bridge_settings import read_bridged_topics
from arm_learning.sim.child_process import ChildProcess
from arm_learning.sim.gazebo_camera import GazeboCamera
from arm_learning.sim.gazebo_models import MODELS, write_model
from arm_learning.storage.share import config_path

URDF = ElementTree.parse(config_path("gazebo_arm.urdf"))
WORLD = ElementTree.parse(config_path("gazebo_world.sdf"))
TOPICS = read_bridged_topics(config_path("gazebo_bridge.yaml"))
ARM = yaml.safe_load(config_path("gazebo.yaml").read_text())["/**"]["ros__parameters"]
ENTRY = "{topic_name: a, ros_type_name: b, gz_type_name: c, direction: GZ_TO_ROS}"


def test_every_topic_of_the_world_is_bridged_under_a_name_that_ros_allows():
    named = {topic.text for tree in (URDF, WORLD) for topic in tree.iter("topic")}
    assert named and named <= {topic.gz_topic_name for topic in TOPICS}
    for topic in TOPICS:
        for name in (topic.ros_topic_name, topic.gz_topic_name):
            assert re.fullmatch(r"/?[a-z_]\w*(/[a-z_]\w*)*", name)
    commands = {topic.ros_topic_name for topic in TOPICS if topic.direction == "ROS_TO_GZ"}
    assert commands == {f"{joint}/cmd_pos" for joint in ARM["joints"]}


def test_the_clock_is_slow_enough_for_python():
    assert float(WORLD.findtext(".//max_step_size")) >= 0.01


def test_the_learner_keeps_clear_of_the_hard_stops():
    for joint, low, high in zip(
        ARM["joints"], ARM["lower_limits"], ARM["upper_limits"], strict=True
    ):
        stop = URDF.find(f"joint[@name='{joint}']/limit").attrib
        assert float(stop["lower"]) < low < high < float(stop["upper"])
        assert ARM["max_speed"] < float(stop["velocity"])


@pytest.mark.parametrize("model", MODELS)
def test_each_models_camera_sees_the_hand_in_every_pose(tmp_path, model):
    camera = GazeboCamera(write_model(model, tmp_path))
    urdf = ElementTree.parse(tmp_path / "gazebo_arm.urdf")
    ranges = np.linspace(ARM["lower_limits"], ARM["upper_limits"], 9).T
    for pose in itertools.product(*ranges):
        angles, hand = dict(zip(ARM["joints"], pose, strict=True)), np.zeros(3)
        for joint in reversed(urdf.findall("joint")):
            xyz, rpy = (joint.find("origin").get(key, "0 0 0").split() for key in ("xyz", "rpy"))
            turn = Rotation.from_euler("z", angles.get(joint.get("name"), 0.0))
            hand = (Rotation.from_euler("xyz", np.double(rpy)) * turn).apply(hand) + np.double(xyz)
        x, y = camera.pixel(hand)
        assert 15 < x < 625 and 15 < y < 465


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "must be a list"),
        ("- [", "while parsing"),
        (f"- {ENTRY}".replace("GZ_TO_ROS", "UP"), "must be one of: GZ_TO_ROS"),
        (f"- {ENTRY}".replace("{", "{ros_topic_name: z, "), "give either topic_name"),
        (f"- {ENTRY}".replace("direction", "directon"), "did you mean 'direction'"),
        pytest.param(f"- {ENTRY}\n" * 2000, "over the limit", id="huge"),
    ],
)
def test_a_bad_bridge_file_is_named(tmp_path, text, cause):
    (tmp_path / "bridge.yaml").write_text(text)
    with pytest.raises(InputError, match=f"bridge.yaml.*{cause}"):
        read_bridged_topics(tmp_path / "bridge.yaml")


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.dictionaries(st.integers(0, len(ENTRY) + 1), st.integers(0, 255), max_size=4))
def test_fuzzed_bridge_files(tmp_path, damage):
    data = bytes(damage.get(place, byte) for place, byte in enumerate(f"- {ENTRY}".encode()))
    (tmp_path / "bridge.yaml").write_bytes(data)
    try:
        topics = read_bridged_topics(tmp_path / "bridge.yaml")
    except InputError:
        return
    assert all(topic.ros_topic_name and topic.gz_topic_name for topic in topics)


def test_a_missing_gazebo_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="Gazebo is missing.*make gazebo"):
        gazebo.server_command(config_path("gazebo_world.sdf"))


def test_the_script_says_what_to_install(tmp_path):
    script = tmp_path / "a clone" / "scripts" / "gazebo.sh"
    script.parent.mkdir(parents=True)
    shutil.copy(Path(__file__).parents[2] / "scripts" / "gazebo.sh", script)
    for tool in ("bash", "cat", "dirname", "head"):
        (tmp_path / tool).symlink_to(shutil.which(tool))
    done = subprocess.run([script, "true"], env={"PATH": str(tmp_path)}, capture_output=True)
    assert done.returncode == 2
    assert b"micromamba, mamba or conda" in done.stderr


def test_a_child_that_ignores_ctrl_c_is_still_stopped():
    child = ChildProcess("it", ["sh", "-c", "trap '' INT; echo ready; sleep 60"], {})
    while "ready" not in child.output():
        time.sleep(0.02)
    assert child.ending() is None
    child.stop()
    assert child.ending() == "was killed by signal 9"


@pytest.mark.skipif(not shutil.which("setpriv"), reason="needs util-linux's setpriv")
def test_a_child_does_not_outlive_a_killed_parent(tmp_path):
    os.mkfifo(tmp_path / "line")
    command = ["sh", "-c", 'exec sleep 300 > "$0"', str(tmp_path / "line")]
    code = f"from arm_learning.sim.child_process import *; ChildProcess('it', {command}, {{}})"
    parent = subprocess.Popen([sys.executable, "-c", f"{code}; signal.pause()"])
    with open(tmp_path / "line") as line:  # opens when the child starts, and ends when it does
        start = time.monotonic()
        parent.kill()
        line.read()
    assert parent.wait() == -signal.SIGKILL and time.monotonic() - start < 200
