"""Sends the command stream to our own topic, or to a ros2_control controller."""

import math
from array import array
from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Duration
from rclpy.node import Node
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from arm_learning.ros.controller_query import ControllerQuery
from arm_learning.ros.io_settings import CommandSettings
from arm_learning.ros.node import OUTPUT_QOS

_SHORTEST_TRAJECTORY_SECONDS = 0.02


class CommandOutput:
    """Where commands go. `topic` is its full name."""

    def __init__(self, node: Node, message_type: type, topic: str) -> None:
        self._publisher: Any = node.create_publisher(message_type, topic, OUTPUT_QOS)
        self.topic: str = node.resolve_topic_name(topic)

    def see(self, names: Sequence[str], positions: Sequence[float]) -> None:
        """Take note of a joint state, so that joints which are not ours can be held still."""

    def problem(self) -> str | None:
        """Why a stream cannot start, if it cannot."""
        if self._publisher.get_subscription_count() == 0:
            return f"nothing subscribes to {self.topic}; start the arm's driver"
        return None

    def restart(self) -> None:
        """A new stream begins."""

    def send(self, now: float, positions: Sequence[float], velocities: Sequence[float]) -> None:
        """Publish one command that has passed the guard."""
        raise NotImplementedError


def make_command_output(
    node: Node, settings: CommandSettings, joints: Sequence[str]
) -> CommandOutput:
    if settings.command_output == "forward_position":
        return _ForwardOutput(node, settings, joints)
    if settings.command_output == "joint_trajectory":
        return _TrajectoryOutput(node, settings, joints)
    return _JointStateOutput(node, joints)


class _JointStateOutput(CommandOutput):
    def __init__(self, node: Node, joints: Sequence[str]) -> None:
        super().__init__(node, JointState, "joint_commands")
        self._message = JointState(name=list(joints))

    def send(self, now: float, positions: Sequence[float], velocities: Sequence[float]) -> None:
        stamp = self._message.header.stamp
        stamp.sec, stamp.nanosec = divmod(round(now * 1e9), 10**9)
        self._message.position = array("d", positions)
        self._publisher.publish(self._message)


class _ControllerOutput(CommandOutput):
    """Commands every joint of a controller: ours move, and the others stay where they were."""

    def __init__(
        self, node: Node, message_type: type, settings: CommandSettings, joints: Sequence[str]
    ) -> None:
        super().__init__(node, message_type, settings.command_topic)
        self._query = ControllerQuery(node, settings)
        self._joints = tuple(joints)
        self._measured: dict[str, float] = {}
        self._held: dict[str, float] = {}

    def see(self, names: Sequence[str], positions: Sequence[float]) -> None:
        if len(names) == len(positions):
            self._measured.update(zip(names, positions, strict=True))

    def problem(self) -> str | None:
        return self._mismatch() or super().problem()

    def restart(self) -> None:
        self._held = {}

    def _mismatch(self) -> str | None:
        if problem := self._query.mismatch(self._joints):
            return problem
        order = self._query.joints
        others = [joint for joint in order if joint not in self._joints and joint not in self._held]
        if unknown := [j for j in others if not math.isfinite(self._measured.get(j, math.nan))]:
            return f"no joint state has the position of {', '.join(unknown)}, which must hold still"
        return None

    def _pose(self, positions: Sequence[float]) -> list[float] | None:
        """All of the controller's joints in its own order, or None if they are not known."""
        if self._mismatch():
            return None
        ours = dict(zip(self._joints, positions, strict=True))
        for joint in self._query.joints:
            if joint not in ours and joint not in self._held:
                self._held[joint] = self._measured[joint]
        return [ours[j] if j in ours else self._held[j] for j in self._query.joints]


class _ForwardOutput(_ControllerOutput):
    def __init__(self, node: Node, settings: CommandSettings, joints: Sequence[str]) -> None:
        super().__init__(node, Float64MultiArray, settings, joints)
        self._message = Float64MultiArray()

    def send(self, now: float, positions: Sequence[float], velocities: Sequence[float]) -> None:
        if pose := self._pose(positions):
            self._message.data = array("d", pose)
            self._publisher.publish(self._message)


class _TrajectoryOutput(_ControllerOutput):
    """Each message is the command at time zero, then a ramp to rest that the next one replaces.

    The controller joins a later first point to the *measured* pose, so a stream of those crawls
    or never starts. The ramp stops the arm if we die, and gives the zero final velocity that the
    controller asks for. The stamp stays zero, meaning now, so no clock can put it in the past.
    """

    def __init__(self, node: Node, settings: CommandSettings, joints: Sequence[str]) -> None:
        super().__init__(node, JointTrajectory, settings, joints)
        self._limits = settings.limits
        self._acceleration = settings.acceleration

    def send(self, now: float, positions: Sequence[float], velocities: Sequence[float]) -> None:
        seconds = max(max(map(abs, velocities)) / self._acceleration, _SHORTEST_TRAJECTORY_SECONDS)
        rest = [
            min(max(x + speed * seconds / 2, min(low, x)), max(high, x))
            for x, speed, (low, high) in zip(positions, velocities, self._limits, strict=True)
        ]
        start, end = self._pose(positions), self._pose(rest)
        if not start or not end:
            return
        # With these speeds the controller's cubic is a constant deceleration: it cannot overshoot.
        speeds = [2 * (b - a) / seconds for a, b in zip(start, end, strict=True)]
        whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
        points = [
            JointTrajectoryPoint(positions=array("d", start), velocities=array("d", speeds)),
            JointTrajectoryPoint(
                positions=array("d", end),
                velocities=array("d", [0.0] * len(end)),
                time_from_start=Duration(sec=whole, nanosec=nanoseconds),
            ),
        ]
        self._publisher.publish(
            JointTrajectory(joint_names=list(self._query.joints), points=points)
        )
