"""A stand-in for a ros2_control controller on real DDS, with the rules of its source."""

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.msg import State, TransitionEvent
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
    """Makes `node` a controller of `pose`'s joints, in that order, and its manager.

    The arm follows at once, and rests `droop` below each command. `commands` are those obeyed.
    """

    def __init__(self, node, pose, interface="position", kind="joint_trajectory", active=True):
        self.node, self.active, self.droop = node, active, 0.0
        self.joints, self.pose = list(pose), dict(pose)
        self.commands, self.trajectories, self.rejections, self.dropped = [], [], [], []
        node.declare_parameter("joints", list(pose))
        if kind == "joint_trajectory":
            node.create_subscription(JointTrajectory, "~/joint_trajectory", self._on_points, 100)
        else:
            node.declare_parameter("interface_name", interface)
            node.create_subscription(Float64MultiArray, "~/commands", self._on_array, 100)
        self._states = node.create_publisher(JointState, "joint_states", 10)
        self.transitions = node.create_publisher(TransitionEvent, "~/transition_event", 10)
        self._diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.reporting = node.create_timer(0.2, lambda: self.report(self._label))

    @property
    def _label(self):
        return "active" if self.active else "inactive"

    def switch(self, active):
        self.active = active
        self.transitions.publish(TransitionEvent(goal_state=State(label=self._label)))

    def report(self, label):
        states = {self.node.get_name(): label, "scaled_controller": "active"}
        status = DiagnosticStatus(
            name="controller_manager: Controllers Activity",
            hardware_id="ros2_control",
            values=[KeyValue(key=f"{name}.state", value=state) for name, state in states.items()],
        )
        self._diagnostics.publish(DiagnosticArray(status=[status]))

    def publish_state(self):
        names = sorted(self.pose)  # the broadcaster's order is not the controller's
        state = JointState(name=names, position=[self.pose[name] for name in names])
        state.header.stamp = self.node.get_clock().now().to_msg()
        self._states.publish(state)

    def finish_ramp(self):
        """As the controller does when no other trajectory comes."""
        last = self.trajectories[-1]
        self._move(last.joint_names, last.points[-1].positions)

    def _on_array(self, message):
        if len(message.data) != len(self.joints):
            self.rejections.append("wrong length")
        else:
            self._move(self.joints, message.data)

    def _on_points(self, message):
        self.trajectories.append(message)
        now = self.node.get_clock().now().nanoseconds * 1e-9
        if reason := rejection(message, self.joints, now):
            self.rejections.append(reason)
        elif seconds(message.points[0].time_from_start) == 0:
            # A later first point is approached from the measured pose: no movement yet.
            self._move(message.joint_names, message.points[0].positions)

    def _move(self, names, positions):
        command = dict(zip(names, positions, strict=True))
        if not self.active:  # it still subscribes, and answers for its parameters
            self.dropped.append(command)
            return
        self.pose = self.pose | {name: angle - self.droop for name, angle in command.items()}
        self.commands.append(command)
