"""gazebo_arm_node, with no Gazebo behind it."""

import math

import pytest

pytest.importorskip("rclpy")

from rosgraph_msgs.msg import Clock  # noqa: E402
from sensor_msgs.msg import JointState  # noqa: E402
from std_msgs.msg import Float64  # noqa: E402

from arm_learning.storage.share import config_path  # noqa: E402


def test_commands_are_split_by_name_and_a_missing_clock_is_named(ros):
    shoulder, elbow = (ros.record(Float64, f"{name}/cmd_pos", 10) for name in ("shoulder", "elbow"))
    arm = ros.start("gazebo_arm_node", config=config_path("gazebo.yaml"))
    ros.wait_for(lambda: "no /clock" in arm.log and "bridge is not running" in arm.log, "a warning")
    commands = ros.publisher(JointState, "joint_commands")

    def send():
        for positions in ([0.0, math.nan, 0.1], [0.3], [9.0, 0.5, math.nan]):
            commands.publish(JointState(name=["elbow", "shoulder", "wheel"], position=positions))

    ros.node.create_timer(0.1, send)
    ros.wait_for(lambda: len(shoulder) > 2 and len(elbow) > 2, "commands")
    assert {each.data for each in shoulder} == {0.5} and {each.data for each in elbow} == {2.2}
    clock = ros.publisher(Clock, "/clock")
    ros.node.create_timer(0.1, lambda: clock.publish(Clock()))
    ros.wait_for(lambda: "Gazebo is paused" in arm.log, "the pause to be noticed")
    assert arm.stop() == 0
