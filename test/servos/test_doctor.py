"""`arm-learning doctor`, as a user runs it."""

import json
import math
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning.checkup import servos
from arm_learning.checkup.config import with_values
from arm_learning.checkup.streams import check_clocks, check_rate
from arm_learning.checkup.travel import Travel
from arm_learning.devices import smart_bus
from arm_learning.errors import InputError
from arm_learning.storage.configs import read_config
from command_line import command

NODES = ("servo_arm", "tracker", "learner")
# A busy machine must not look like a silent bus.
PATIENT_MAIN = """
import sys
from arm_learning.devices import serial_port
serial_port.REPLY_SECONDS = 5
from arm_learning.checkup import servos
servos._USUAL_IDS = [2, 3, 5]
from arm_learning.cli import main
sys.exit(main())
"""
WHOLE_TURN = [(-3.11, 3.11)]


def doctor(*arguments):
    return subprocess.Popen(
        [sys.executable, "-c", PATIENT_MAIN, "doctor", "--json", *map(str, arguments)],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def findings(process, ros=None):
    """The text of all findings at each level."""
    if ros:
        ros.wait_for(lambda: process.poll() is not None, "the doctor", 60)
    out, err = process.communicate(timeout=60)
    assert out, err
    report = json.loads(out)
    assert process.returncode == bool(report["faults"])
    return {
        level: "\n".join(each["text"] for each in report["findings"] if each["level"] == level)
        for level in ("ok", "note", "FAULT")
    }


def wait_for_prompt(process, words):
    assert any(words in line for line in process.stderr)


def press_enter(process):
    process.stdin.write("\n")
    process.stdin.flush()


@pytest.fixture
def video(tmp_path):
    cv2 = pytest.importorskip("cv2")
    from live_arm import picture

    path = tmp_path / "camera.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"MJPG"), 30, (640, 480))
    for _ in range(31):
        writer.write(picture((300, 200))[..., ::-1])
    writer.release()
    return path


def test_limits_are_recorded_with_the_torque_off_and_written(ros, live_bus, tmp_path, video):
    bus, out = live_bus("feetech", ids=(2, 3, 5)), tmp_path / "my arm.yaml"
    bus.servos[2]["goal"], bus.servos[2]["torque"] = bus.servos[2].ticks, 1
    process = doctor(
        *("--arm", "feetech", "--port", bus.path, "--ids", "2,3", "--camera", video),
        *("--write", out, "--seconds", 0.1),
    )
    wait_for_prompt(process, "Support it")
    assert bus.powered[0]
    press_enter(process)
    wait_for_prompt(process, "Move each joint")
    assert not any(bus.powered)
    for pose in (-1.2, 0.0), (0.9, -0.4), (0.0, 2.0), (0.0, 0.0):
        bus.move_by_hand(pose)
        reads = bus.requests
        ros.wait_for(lambda before=reads: bus.requests > before + 12, "a few readings")
    press_enter(process)
    report = findings(process)
    assert not report["FAULT"] and "at (300, 200)" in report["ok"] and "31 °C" in report["ok"]
    assert {(register, value) for _, register, value in bus.writes} == {("torque", 0)}
    config = read_config(out, NODES)
    for node in "servo_arm", "learner":
        assert config[node]["lower_limits"] == pytest.approx([-1.15, -0.35], abs=0.011)
        assert config[node]["upper_limits"] == pytest.approx([0.85, 1.95], abs=0.011)
    assert (config["servo_arm"]["servo_ids"], config["servo_arm"]["hold_ids"]) == ([2, 3], [5])
    assert "nothing moves until you enable it" in out.read_text("utf-8")
    assert "exists already" in command("doctor", "--config", out, "--write", out).refusal


def test_faults_of_a_hobby_arm_are_named_with_their_fixes(ros, live_bus, tmp_path, video):
    from live_arm import edited_config

    bus = live_bus("firmata")
    changes = {
        "servo_arm": {"port": bus.path},
        "tracker": {"source": str(video), "colour": "red"},
        "learner": {"encoders": True},
    }
    config = edited_config("firmata", tmp_path, **changes)
    report = findings(doctor("--config", config, "--seconds", 0.1))
    assert "set the learner's encoders to false" in report["FAULT"]
    assert "seen in 0 of 30 frames" in report["FAULT"]
    assert "StandardFirmata" in report["ok"] and "put the arm at [0.0, 0.0]" in report["note"]
    assert bus.powered == [False, False]


def test_faults_of_topics_qos_and_clocks_are_named(ros, tmp_path):
    from geometry_msgs.msg import PointStamped
    from std_msgs.msg import Float64MultiArray

    from arm_learning.ros.node import INPUT_QOS, stamp_of
    from fake_controller import FakeController
    from live_arm import edited_config

    controller = FakeController(ros.node, {"shoulder": 0.0, "wrist": 0.0}, kind="forward_position")
    hands = ros.node.create_publisher(PointStamped, "hand_position", INPUT_QOS)
    ros.node.create_subscription(PointStamped, "hand_position", lambda _: None, 10)
    for _ in range(2):
        ros.node.create_publisher(Float64MultiArray, "/probe/commands", 10)

    def publish():
        controller.publish_state()
        hand = PointStamped()
        hand.header.stamp = stamp_of(time.time() % 1e5)
        hands.publish(hand)

    ros.node.create_timer(0.02, publish)
    changes = {"controller": "/probe", "command_output": "forward_position"}
    config = edited_config("ros2_control", tmp_path, learner=changes)
    faults = findings(doctor("--config", config, "--seconds", 5), ros)["FAULT"]
    for words in (
        "/hand_position has simulated time and /joint_states has wall time",
        "has no position for elbow; its joints are shoulder, wrist",
        "2 nodes publish /probe/commands",
        "does not drive elbow",
        "probe cannot hear probe on /hand_position",
    ):
        assert words in faults


def test_servos_are_found_at_another_baud_rate(live_bus, monkeypatch):
    monkeypatch.setattr(servos, "_USUAL_IDS", [1, 3])
    monkeypatch.setattr(smart_bus, "REPLY_SECONDS", 0.25)
    bus = live_bus("dynamixel", ids=(1, 3))
    bus.baud = 1_000_000
    found = servos.find_servos("dynamixel", bus.path, 0, [3, 1])
    assert found == {"baud_rate": 1_000_000, "servo_ids": [3, 1]} and not bus.writes
    with pytest.raises(InputError, match="no servo has id 2"):
        servos.find_servos("dynamixel", bus.path, 1_000_000, [1, 2])
    with pytest.raises(InputError, match="own power supply"):
        servos.find_servos("dynamixel", bus.path, 57_600, [1])


def travelled(angles):
    travel = Travel(["elbow"], WHOLE_TURN)
    for angle in angles:
        travel.add([angle])
    return travel.limits()


@pytest.mark.parametrize("wraps", [True, False])
def test_travel_across_the_encoders_wrap_is_refused(wraps):
    angles = [math.remainder(a, math.tau) if wraps else a for a in np.linspace(2.2, 3.9, 50)]
    with pytest.raises(InputError, match="elbow crosses its encoder's wrap.*175°"):
        travelled(angles)


def test_a_false_reading_does_not_widen_the_limits_and_a_still_joint_is_refused():
    limits = travelled([0, 0, 0, -3.14, 0, 0.5, 1, 1, 3, 1])
    assert limits == {"lower_limits": [0.05], "upper_limits": [0.95]}
    with pytest.raises(InputError, match="elbow moved only 0.00"):
        travelled([0.3] * 9)


def test_slow_streams_and_distant_clocks_are_faults():
    steady = [(2e9 + step / 30, 2e9 + step / 30 - 0.1) for step in range(60)]
    assert check_rate("t", steady, 20).level == "ok"
    assert check_rate("t", steady[::3], 20).level == "note"
    assert check_rate("t", steady[::15], 20).level == "FAULT"
    late = [(arrival, stamp - 30) for arrival, stamp in steady]
    assert "30.0 s apart" in next(check_clocks({"a": steady, "b": late})).text


@given(st.text(st.characters(blacklist_categories=["C", "Z"]) | st.just(" "), max_size=20))
def test_any_text_stays_text_in_a_written_config(tmp_path_factory, port):
    original = "/**/servo_arm:\n  ros__parameters:\n    joints:\n    - a\n    port: x  # mine\n"
    values = {"joints": [port, "b"], "port": port, "baud_rate": 5}
    path = tmp_path_factory.getbasetemp() / "written.yaml"
    path.write_text(with_values(original, {"servo_arm": values}), "utf-8")
    assert read_config(path, NODES) == {"servo_arm": values}
    assert path.read_text("utf-8").endswith("# mine\n")


@pytest.mark.parametrize("kind", ["joint_trajectory", "forward_position"])
def test_limits_are_recorded_from_joint_states_and_images_are_checked(ros, tmp_path, kind):
    pytest.importorskip("cv2")
    from fake_controller import FakeController
    from live_arm import Table, edited_config

    controller = FakeController(ros.node, {"pan": 0.0, "lift": 0.0}, kind=kind)
    Table(ros, lambda: np.array([100.0, 50.0]), images=True)

    def sweep():
        turn = math.copysign(1, math.sin(10 * time.time()))
        controller.pose = {"pan": 4 + turn, "lift": turn / 2}
        controller.publish_state()

    ros.node.create_timer(0.01, sweep)
    config, out = edited_config("ros2_control", tmp_path), tmp_path / "new.yaml"
    config.write_bytes(config.read_bytes() + b"/**/tracker: {ros__parameters: {colour: green}}")
    flags = ["--joints", "pan,lift", "--controller", "/probe", "--write", out]
    process = doctor("--config", config, *flags)
    prompt = threading.Thread(target=wait_for_prompt, args=(process, "Move each joint"))
    prompt.start()
    ros.wait_for(lambda: not prompt.is_alive(), "the prompt", 60)
    ros.spin(2)
    press_enter(process)
    report = findings(process, ros)
    assert "image_raw comes at" in report["ok"] and "seen in" in report["ok"]
    learner = read_config(out, NODES)["learner"]
    assert (learner["joints"], learner["controller"]) == (["pan", "lift"], "/probe")
    assert learner["command_output"] == kind
    assert learner["lower_limits"] == pytest.approx([3.05, -0.45], abs=0.011)
    assert learner["upper_limits"] == pytest.approx([4.95, 0.45], abs=0.011)


def start_controller(ros, **options):
    pytest.importorskip("cv2")
    from fake_controller import FakeController
    from live_arm import Table

    controller = FakeController(ros.node, {"shoulder": 0.0, "elbow": 0.0}, **options)
    ros.node.create_timer(0.01, controller.publish_state)
    Table(ros, lambda: np.array([100.0, 50.0]))


def controller_config(folder):
    pytest.importorskip("cv2")
    from live_arm import edited_config

    return edited_config("ros2_control", folder, learner={"controller": "/probe"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"active": False}, "/probe is inactive"),
        ({"kind": "forward_position"}, "needs `command_output: forward_position`"),
    ],
)
def test_a_controller_that_would_not_obey_is_a_fault(ros, tmp_path, options, cause):
    start_controller(ros, **options)
    process = doctor("--config", controller_config(tmp_path), "--seconds", 1)
    assert cause in findings(process, ros)["FAULT"]


def test_what_is_discovered_late_is_no_fault(ros, tmp_path):
    process = doctor("--config", controller_config(tmp_path), "--seconds", 0.1)
    ros.wait_for(lambda: ros.node.count_subscribers("joint_states") or process.poll(), "the doctor")
    ros.spin(0.5)
    start_controller(ros)
    report = findings(process, ros)
    assert not report["FAULT"] and "/joint_states comes at" in report["ok"] + report["note"]
    assert "other computers may command the controller" in report["note"]


def test_the_network_is_judged_by_the_running_nodes_and_not_by_the_doctors_shell(ros):
    """That shell says LOCALHOST here, which Humble and Zenoh ignore, and so may the nodes'."""
    for namespace, remote in ("/closed", False), ("/open", True):
        flags = ["--ros-args", "-p", "allow_remote_hosts:=true"] if remote else []
        arm = ros.start_python("-m", "arm_learning", "run", "--namespace", namespace, *flags)
        ros.wait_for(lambda arm=arm: "exploring" in arm.log, "the arm")
        report = findings(doctor("--namespace", namespace), ros)
        assert ("this machine alone" in report["ok"]) != remote
        assert ("other computers may reach /open/learner" in report["note"]) == remote
        arm.stop()
