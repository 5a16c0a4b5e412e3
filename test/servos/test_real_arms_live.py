"""The whole product on real DDS, from the shipped configs, with emulated buses."""

import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("cv2")

from diagnostic_msgs.msg import DiagnosticArray
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from arm_learning.devices import smart_bus
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.ros.node import as_parameters, stamp_of
from arm_learning.ros.servo_arm_node import ServoArmNode
from arm_learning.sim.truth import TrueArm
from arm_learning.storage.configs import read_config
from fake_controller import FakeController
from live_arm import Table, edited_config, statuses
from servo_bench import (
    BUSES,
    RESOLUTION,
    TWO_SERVOS,
    check_goals,
    reachable_targets,
    two_servo_config,
)

BRISK = 2.0  # rad/s, to keep these short; test_learning_on_servos.py has the shipped speed
NEAR = 10  # px: a busy machine jitters the emulated arm. That file has the accuracy too.


def config_for(kind, bus, folder, **changes):
    arm = TWO_SERVOS.get(kind, {}) | {"port": bus.path, "max_speed": BRISK}
    path = edited_config(kind, folder, servo_arm=arm, tracker={"source": ""}, **changes)
    sections = read_config(path, ("servo_arm", "tracker", "learner"))
    return path, ServoSettings.from_mapping(sections["servo_arm"])


def check_stopped_smoothly(ros, bus, settings):
    def still():
        before = bus.hand()
        ros.spin(0.5)
        return bus.hand() == pytest.approx(before, abs=0.1)

    ros.wait_for(still, "the arm to stop", 10)
    assert bus.powered == [True, True]
    check_goals(bus.goals, settings, slack=1)


@pytest.mark.parametrize("kind", BUSES)
def test_an_arm_learns_from_images_reaches_blind_and_stops_on_ctrl_c(ros, live_bus, tmp_path, kind):
    bus = live_bus(kind, seed=3)
    config, settings = config_for(kind, bus, tmp_path)
    table = Table(ros, bus.hand, images=True)
    product = ros.start_python("-m", "arm_learning", "run", "--config", config)
    ros.wait_for(lambda: table.said("not enabled") and table.said("following the marker"), "nodes")
    assert bus.powered == [False, False] and not bus.goals
    table.enable()
    table.wait_until_ready()
    table.lights = False
    assert table.reach(reachable_targets(bus, settings, 1)[0]) < NEAR
    table.start_long_reach(reachable_targets(bus, settings, 9))
    assert product.stop() == 0, product.log
    assert "Traceback" not in product.log
    check_stopped_smoothly(ros, bus, settings)


def test_a_killed_learner_leaves_the_arm_held_and_comes_back_ready(ros, live_bus, tmp_path):
    bus = live_bus("feetech", seed=5)
    config, settings = config_for("feetech", bus, tmp_path)
    table = Table(ros, bus.hand)
    driver = ros.start("servo_arm_node", config=config)
    learner = ros.start("learner_node", config=config)
    table.enable()
    table.wait_until_ready()
    assert ros.call(Trigger, "learner/save").success
    table.start_long_reach(reachable_targets(bus, settings, 9))
    learner.stop(signal.SIGKILL)
    check_stopped_smoothly(ros, bus, settings)
    assert driver.stop() == 0  # as the launch file does when a node dies
    table.lights = False
    ros.start("servo_arm_node", config=config)
    ros.start("learner_node", config=config)
    table.wait_until("waiting")
    table.enable()
    assert table.reach(reachable_targets(bus, settings, 1, seed=1)[0]) < NEAR


def test_the_servo_node_refuses_a_second_commander_and_reports_faults(ros, live_bus, tmp_path):
    bus = live_bus("dynamixel")
    config, settings = config_for("dynamixel", bus, tmp_path)
    states = ros.record(JointState, "joint_states")
    diagnostics = ros.record(DiagnosticArray, "/diagnostics")
    driver = ros.start("servo_arm_node", config=config)

    def wait_for_status(words):
        diagnostics.clear()
        ros.wait_for(lambda: any(words in s.message for s in statuses(diagnostics)), words)

    def sway():
        if states:
            elbow, shoulder = states[0].position[1], states[0].position[0]
            angles = [elbow + 0.05 * np.sin(6 * time.time()), 9.0, shoulder]
            ours.publish(JointState(name=["elbow", "gripper", "shoulder"], position=angles))

    ours = ros.publisher(JointState, "joint_commands")
    ros.node.create_timer(0.01, sway)
    wait_for_status("following commands")
    assert not ros.call(Trigger, "servo_arm/reset").success
    theirs = ros.node.create_publisher(JointState, "joint_commands", 10)
    wait_for_status("2 nodes publish /joint_commands")
    check_stopped_smoothly(ros, bus, settings)
    ros.node.destroy_publisher(theirs)
    wait_for_status("following commands")
    assert all(abs(angles[0] - 0.2) < 0.01 for _, angles in bus.goals)
    bus.overload(1)
    wait_for_status("shoulder (servo 1) reports an overload")
    bus.servos[1].restart()
    assert ros.call(Trigger, "servo_arm/reset").success
    wait_for_status("following commands")
    bus.unplug()
    wait_for_status("does not exist")
    assert driver.stop() == 0 and "Traceback" not in driver.log


def test_a_servo_node_that_is_frozen_and_thawed_does_not_run_backward(ros, live_bus, tmp_path):
    bus = live_bus("feetech", pose=(-0.7, -0.7), droop=0.1)
    config, settings = config_for("feetech", bus, tmp_path)
    driver = ros.start("servo_arm_node", config=config)
    commands, ramp = ros.publisher(JointState, "joint_commands"), [-0.7]

    def command():
        ramp.append(ramp[-1] + 0.002 * all(bus.powered))
        message = JointState(name=list(settings.joints), position=[ramp[-1]] * 2)
        message.header.stamp = stamp_of(time.time())
        commands.publish(message)

    ros.node.create_timer(0.01, command)
    for seconds in 0.05, 0.12, 0.2, 0.6:
        ros.wait_for(lambda since=ramp[-1]: bus.goals and bus.goals[-1][1][0] > since + 0.03, "it")
        driver.popen.send_signal(signal.SIGSTOP)
        ros.spin(seconds)
        driver.popen.send_signal(signal.SIGCONT)
    ros.spin(1)
    assert driver.stop() == 0 and "node stalled" in driver.log
    assert np.diff([angles for _, angles in bus.goals], axis=0).min() >= -RESOLUTION
    check_goals(bus.goals, settings, slack=1)
    assert [servo["speed"] for servo in bus.servos.values()] == [0, 0]


def test_a_wrong_config_is_refused_without_a_traceback(ros, tmp_path):
    config = edited_config("feetech", tmp_path, servo_arm={"port": str(tmp_path / "none")})
    pytest.importorskip("dynamixel_sdk")
    driver = ros.start("servo_arm_node", config=config)
    assert driver.popen.wait(30) == 2
    assert "does not exist" in driver.log and "Traceback" not in driver.log


def test_two_joints_of_a_ros2_control_arm_learn_while_four_hold_still(ros, tmp_path):
    start = {"elbow": 0.1, "lift": 0.7, "shoulder": -0.2, "w3": -1.0, "w1": 2.0, "w2": 0.4}
    controller, truth = FakeController(ros.node, start), TrueArm(2)
    ros.node.create_timer(0.01, controller.publish_state)
    table = Table(ros, lambda: truth.hand([controller.pose["shoulder"], controller.pose["elbow"]]))
    changes = {"controller": "/probe", "max_speed": BRISK}
    ros.start("learner_node", config=edited_config("ros2_control", tmp_path, learner=changes))
    table.enable()
    table.wait_until_ready()
    table.lights = False
    assert table.reach(truth.hand([0.5, 0.7]).tolist()) < NEAR
    assert controller.commands[0] == start and not controller.rejections
    others = {tuple(pose[j] for j in ("lift", "w1", "w2", "w3")) for pose in controller.commands}
    assert others == {(0.7, 2.0, 0.4, -1.0)}


def test_a_reply_that_is_awaited_does_not_hold_up_the_executor(ros, live_bus, monkeypatch):
    monkeypatch.setattr(smart_bus, "REPLY_SECONDS", 60)
    bus, ticks = live_bus("feetech"), []
    values = as_parameters(two_servo_config("feetech")["servo_arm"] | {"port": bus.path})
    node = ServoArmNode(context=ros.node.context, parameter_overrides=values)
    ros.node.executor.add_node(node)
    states = ros.record(JointState, "joint_states")
    ros.wait_for(lambda: states, "joint states")
    with bus.lock:  # the servos take their time
        ros.spin(0.2)
        states.clear()
        node.create_timer(0.01, lambda: ticks.append(1))
        ros.wait_for(lambda: len(ticks) > 30, "the timer")
        assert not states
    ros.wait_for(lambda: states, "joint states again")
    node.close()
    node.destroy_node()
