"""learner_node on a ros2_control controller that is loaded, switched and slowed."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy")
pytest.importorskip("cv2")

from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool, Trigger

from arm_learning.ros.node import LATCHED_QOS
from arm_learning.sim.truth import TrueArm
from fake_controller import FakeController
from live_arm import Table, edited_config

START = {"elbow": 0.1, "wrist": 0.7, "shoulder": -0.2}
KINDS = ["forward_position", "joint_trajectory"]


def start(ros, folder, kind="joint_trajectory", **options):
    controller, truth = FakeController(ros.node, START, kind=kind, **options), TrueArm(2)
    ros.node.create_timer(0.01, controller.publish_state)
    table = Table(ros, lambda: truth.hand([controller.pose["shoulder"], controller.pose["elbow"]]))
    changes = {"controller": "/probe", "command_output": kind}
    config = edited_config("ros2_control", folder, learner=changes)
    table.learner = ros.start("learner_node", config=config)
    return controller, table


def drive(ros, controller, table, commands=30):
    """Asks again if a stall of this machine makes the learner hold."""
    wanted = len(controller.commands) + commands
    for _ in range(20):
        table.enable()
        ros.call(Trigger, "learner/explore")
        ros.wait_for(lambda: len(controller.commands) >= wanted or table.state != "exploring", "it")
        if len(controller.commands) >= wanted:
            return
        ros.spin(0.5)
    raise AssertionError(f"the learner stays {table.state}")


def wait_until_quiet(ros, messages):
    def quiet():
        before = len(messages)
        ros.spin(0.3)
        return len(messages) == before

    ros.wait_for(quiet, "the commands to end")


@pytest.mark.parametrize("kind", KINDS)
def test_a_loaded_joint_that_is_held_does_not_sink_with_each_enable(ros, tmp_path, kind):
    controller, table = start(ros, tmp_path, kind)
    controller.droop = 0.03
    for _ in range(3):
        drive(ros, controller, table)
        ros.call(SetBool, "learner/enable", data=False)
        wait_until_quiet(ros, controller.commands)
    assert {command["wrist"] for command in controller.commands} == {START["wrist"]}


@pytest.mark.parametrize("kind", KINDS)
def test_no_joint_snaps_when_another_controller_hands_the_arm_back(ros, tmp_path, kind):
    controller, table = start(ros, tmp_path, kind)
    drive(ros, controller, table)
    controller.switch(active=False)
    ros.wait_for(lambda: table.state == "holding" or len(controller.dropped) > 8, "the switch")
    moves = {"wrist": 1.0, "elbow": 0.12, "shoulder": -0.12}
    controller.pose = left = {joint: controller.pose[joint] + moves[joint] for joint in moves}
    controller.commands.clear()
    controller.switch(active=True)
    drive(ros, controller, table)
    stream = [[pose[joint] for joint in moves] for pose in [left, *controller.commands]]
    assert np.abs(np.diff(stream, axis=0)).max() < 0.03


def test_after_a_freeze_the_stream_goes_on_from_the_end_of_the_last_ramp(ros, tmp_path):
    controller, table = start(ros, tmp_path)
    controller.droop = 0.03
    drive(ros, controller, table, commands=80)
    table.learner.popen.send_signal(signal.SIGSTOP)
    wait_until_quiet(ros, controller.commands)
    controller.finish_ramp()
    rest, sent = controller.commands[-1], len(controller.commands)
    ros.spin(0.2)
    table.learner.popen.send_signal(signal.SIGCONT)
    drive(ros, controller, table)
    assert controller.commands[sent] == pytest.approx(rest)


def test_an_inactive_controller_is_named_and_sent_nothing(ros, tmp_path):
    controller, table = start(ros, tmp_path, active=False)
    table.enable()
    ros.wait_for(lambda: table.said("/probe is inactive") or controller.dropped, "the reason")
    assert not controller.dropped and not table.said("does not follow")
    controller.switch(active=True)
    drive(ros, controller, table)


def test_the_arms_speed_scaling_slows_the_stream_and_stops_it_at_zero(ros, tmp_path):
    percent = Float64(data=20.0)
    pendant = ros.node.create_publisher(Float64, "speed_scaling_state_broadcaster/speed_scaling", 1)
    ros.node.create_timer(0.01, lambda: pendant.publish(percent))
    controller, table = start(ros, tmp_path)
    drive(ros, controller, table, commands=250)
    speeds = [np.abs(each.points[0].velocities).max() for each in controller.trajectories]
    assert 0.02 < max(speeds) < 0.25 * 0.5  # of the config's max_speed
    percent.data = 0.0
    ros.wait_for(lambda: table.said("speed scaling is at 0"), "the reason")
    wait_until_quiet(ros, controller.commands)


def test_an_enable_that_is_refused_says_why_in_its_reply(ros, tmp_path):
    controller, table = start(ros, tmp_path)
    controller.pose["elbow"] = 3.0
    reasons = ros.record(String, "learning/reason", LATCHED_QOS)
    ros.wait_for(lambda: reasons and "joint_states" not in reasons[-1].data, "it to have a pose")
    reply = ros.call(SetBool, "learner/enable", data=True)
    assert not reply.success and "elbow" in reply.message and not controller.commands
