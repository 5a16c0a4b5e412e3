import os

import numpy as np
import pytest

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from command_line import command

rosbag2 = pytest.importorskip("rosbags.rosbag2")
typesys = pytest.importorskip("rosbags.typesys")

ARM = TrueArm(3)
STORE = typesys.get_typestore(typesys.Stores.ROS2_JAZZY)
START = 1.7e9
JOINT_RATE = 90
TRIG = ("--method", "trig", "--folds", 1)


def message(kind, *fields):
    return STORE.types[kind.replace("/", "/msg/")](*fields)


def header(stamp):
    time = message("builtin_interfaces/Time", int(stamp), int(stamp % 1 * 1e9))
    return message("std_msgs/Header", time, "")


def recording(hand_topics=("/arm/hand_position",), stamp_error=0.0, as_pose=False):
    """(arrival, topic, message) of an arm with a still gripper, under a late camera."""
    draw, empty = np.random.default_rng(0), np.zeros(0)
    poses = samples.stroke_poses(ARM, 30, draw, frames=JOINT_RATE)
    times = START + np.arange(len(poses)) / JOINT_RATE
    names = ["shoulder", "elbow", "gripper"]
    for time, pose in zip(times, poses, strict=True):
        fields = (header(time), names, np.append(pose, 0.1), empty, empty)
        yield time + 0.002, "/arm/joint_states", message("sensor_msgs/JointState", *fields)
        yield time, "/arm/joint_commands", message("sensor_msgs/JointState", *fields)
    for time, hand in zip(times[::3], samples.observe(ARM, poses[::3], draw), strict=True):
        point = message("geometry_msgs/Point", *hand, 0.0)
        stamped = message("geometry_msgs/PointStamped", header(time + stamp_error), point)
        yield time, "/arm/predicted_hand", stamped
        if as_pose:
            pose = message(
                "geometry_msgs/Pose", point, message("geometry_msgs/Quaternion", 0, 0, 0, 1)
            )
            stamped = message("geometry_msgs/PoseStamped", stamped.header, pose)
        for topic in hand_topics:
            yield time + 0.08, topic, stamped


def write_bag(path, storage="SQLITE3", **how):
    connections = {}
    with rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[storage]) as writer:
        for arrival, topic, body in sorted(recording(**how), key=lambda entry: entry[0]):
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, body.__msgtype__, typestore=STORE)
            data = STORE.serialize_cdr(body, body.__msgtype__)
            writer.write(connections[topic], int(arrival * 1e9), data)
    return path


@pytest.fixture(scope="module")
def bag(tmp_path_factory):
    return write_bag(tmp_path_factory.mktemp("bags") / "bag")


@pytest.mark.parametrize(
    ("storage", "how"), [("SQLITE3", {"stamp_error": -0.6}), ("MCAP", {"as_pose": True})]
)
def test_a_bag_is_replayed_and_its_clock_offset_found(tmp_path, storage, how):
    path = write_bag(tmp_path / "bag", storage, **how)
    result = command("fit", path, "--folds", 1, "--out", tmp_path / "model", "--json")
    assert result.json["inputs"] == ["shoulder", "elbow"]
    assert result.json["samples"] > 700
    assert "gripper never moved" in result.err
    model = ArmModel.load(tmp_path / "model")
    poses = np.random.default_rng(1).uniform(*model.limits.T, (200, 2))
    assert samples.forward_rms(ARM, poses, model.forward(poses)) < 0.5


def test_a_bag_is_found_by_its_folder_or_its_files(bag):
    results = [command("fit", path, *TRIG, "--json").json for path in (bag, *bag.iterdir())]
    assert results == [results[0]] * 3


def test_no_file_of_the_bag_is_overwritten(bag):
    for data in (bag, *bag.iterdir()):
        for out in bag.iterdir():
            assert "would overwrite" in command("fit", data, "--out", out).refusal


def test_joints_are_chosen_by_name(bag):
    result = command("fit", bag, *TRIG, "--inputs", "elbow,shoulder", "--json")
    assert result.json["inputs"] == ["elbow", "shoulder"]
    assert "no joint wrist; it has shoulder" in command("fit", bag, "--inputs", "wrist").refusal
    assert "gripper never moved" in command("fit", bag, "--inputs", "elbow,gripper").refusal


def test_two_hand_topics_need_a_choice(tmp_path):
    path = write_bag(tmp_path / "bag", hand_topics=("/left", "/right"))
    assert "--hand-topic: /left or /right" in command("fit", path).refusal
    assert command("fit", path, *TRIG, "--hand-topic", "left").code == 0


def test_clocks_that_never_overlap_are_named(tmp_path):
    path = write_bag(tmp_path / "bag", stamp_error=100 - START)
    assert "clock" in command("fit", path, *TRIG).refusal


@pytest.mark.parametrize("storage", ["SQLITE3", "MCAP"])
def test_a_truncated_bag_is_named(tmp_path, storage):
    path = write_bag(tmp_path / "bag", storage)
    (file,) = path.glob("bag*")
    os.truncate(file, file.stat().st_size // 2)
    assert "damaged or unfinished" in command("fit", path).refusal


def test_a_real_bag_with_no_hand_is_refused_with_its_topics(shared_data):
    refusal = command("fit", shared_data / "rx200_bag").refusal
    assert "no hand topic" in refusal
    assert "/rx200/joint_states (sensor_msgs/msg/JointState, 6840 messages)" in refusal
