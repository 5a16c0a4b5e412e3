"""A stand-in for a ros2_control controller on real DDS, with the rules of its source."""

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory


def seconds(time):
    return time.sec + time.nanosec * 1e-9


def rejection(trajectory, joints, now):
    """Why joint_trajectory_controller would refuse a message, at its strictest; None if not."""
    names, points = list(trajectory.joint_names), trajectory.points
    if len(names) != len(joints) or not set(names) <= set(joints):
        return "the joints do not match"
    if not points:
        return "no points"
    if any(abs(speed) > np.finfo(np.float32).eps for speed in points[-1].velocities):
        return "moving at the end"
    start = seconds(trajectory.header.stamp)
    if start and start + seconds(points[-1].time_from_start) < now:
        return "ends in the past"
    if any(np.diff([seconds(point.time_from_start) for point in points]) <= 0):
        return "time does not increase"
    for point in points:
        if len(point.positions) != len(names):
            return "wrong number of positions"
        if {len(point.velocities), len(point.accelerations)} - {0, len(names)}:
            return "wrong number of derivatives"
        if point.effort:
            return "effort"
    return None


class FakeController:
    """Makes `node` a controller of `pose`'s joints, in that order. Its arm follows at once."""

    def __init__(self, node, pose, interface="position"):
        self.node = node
        self.pose = dict(pose)
        self.commands, self.trajectories, self.rejections = [], [], []
        node.declare_parameter("joints", list(pose))
        if interface:
            node.declare_parameter("interface_name", interface)
        node.create_subscription(Float64MultiArray, "~/commands", self._on_array, 100)
        node.create_subscription(JointTrajectory, "~/joint_trajectory", self._on_trajectory, 100)
        self._states = node.create_publisher(JointState, "joint_states", 10)

    def publish_state(self):
        names = sorted(self.pose)  # the broadcaster's order is not the controller's
        state = JointState(name=names, position=[self.pose[name] for name in names])
        state.header.stamp = self.node.get_clock().now().to_msg()
        self._states.publish(state)

    def _on_array(self, message):
        if len(message.data) != len(self.pose):
            self.rejections.append("wrong length")
        else:
            self._move(self.pose, message.data)

    def _on_trajectory(self, message):
        self.trajectories.append(message)
        now = self.node.get_clock().now().nanoseconds * 1e-9
        if reason := rejection(message, list(self.pose), now):
            self.rejections.append(reason)
        elif seconds(message.points[0].time_from_start) == 0:
            # A later first point is approached from the measured pose: no movement yet.
            self._move(message.joint_names, message.points[0].positions)

    def _move(self, names, positions):
        self.pose = self.pose | dict(zip(names, positions, strict=True))
        self.commands.append(self.pose)
