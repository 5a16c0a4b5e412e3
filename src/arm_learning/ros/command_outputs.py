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

from arm_learning.control.stamps import STALE_SECONDS
from arm_learning.ros.controller import Controller
from arm_learning.ros.held_joints import HeldJoints
from arm_learning.ros.io_settings import CommandSettings
from arm_learning.ros.node import OUTPUT_QOS

_SHORTEST_TRAJECTORY_SECONDS = 0.02
_RUN_ON = 0.003  # rad: a step back of two encoder steps does no harm


class CommandOutput:
    """Where commands go. `topic` is its full name."""

    def __init__(self, node: Node, message_type: type, topic: str) -> None:
        self._publisher: Any = node.create_publisher(message_type, topic, OUTPUT_QOS)
        self.topic: str = node.resolve_topic_name(topic)
        #: The share of its speed that the arm may use, as of the last call of `problem`.
        self.speed_scale = 1.0
        #: Why the rest of this stream is not sent. Even its braking would pull the arm back.
        self.cut: str | None = None
        #: The command at which the last message ends by itself, if it runs on.
        self.ramp_end: list[float] | None = None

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
        self._controller = Controller(node, settings, self._on_switch)
        self._joints = tuple(joints)
        self._held = HeldJoints()
        self._order: Sequence[str] = ()  # of the controller's joints, during this stream
        self._sent_at = 0.0

    def see(self, names: Sequence[str], positions: Sequence[float]) -> None:
        self._held.see(names, positions)

    def problem(self) -> str | None:
        self.speed_scale, stopped = self._controller.speed_scale()
        if unheard := super().problem():
            unheard = self._controller.wrong_kind() or unheard
        return self._unfit() or unheard or self.cut or stopped

    def restart(self) -> None:
        self.cut, self._order = None, ()

    def _on_switch(self) -> None:
        self._held.forget()
        self.cut = self._controller.problem() or f"{self._controller.name} has been switched"

    def _others(self) -> list[str]:
        return [joint for joint in self._controller.joints if joint not in self._joints]

    def _unfit(self) -> str | None:
        if problem := self._controller.problem():
            return problem
        if unknown := self._held.unknown(self._others()):
            return f"no joint state has the position of {', '.join(unknown)}, which must hold still"
        return None

    def _admits(self, now: float) -> bool:
        """Whether the arm is still where this stream left it, with nobody else in between."""
        self.cut = self.cut or self._unfit()
        if self._order and not self.cut:
            if self._order != self._controller.joints:
                self.cut = f"the joints of {self._controller.name} have changed"
            elif now - self._sent_at > STALE_SECONDS:  # a switch may be waiting in the queue
                self.cut = f"the commands paused for {now - self._sent_at:.1f} s"
        if self.cut:
            return False
        if not self._order:
            self._order = self._controller.joints
            self._held.take_over(self._others(), self._controller.feedback.reference())
        self._sent_at = now
        return True

    def _pose(self, positions: Sequence[float]) -> "array[float]":
        """All of the controller's joints in its own order."""
        pose = self._held.commands(self._others()) | dict(zip(self._joints, positions, strict=True))
        return array("d", [pose[joint] for joint in self._order])


class _ForwardOutput(_ControllerOutput):
    def __init__(self, node: Node, settings: CommandSettings, joints: Sequence[str]) -> None:
        super().__init__(node, Float64MultiArray, settings, joints)
        self._message = Float64MultiArray()

    def send(self, now: float, positions: Sequence[float], velocities: Sequence[float]) -> None:
        if self._admits(now):
            self._message.data = self._pose(positions)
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
        #: The last ramp's start, and the number, angle and speed of its fastest joint.
        self._ramp = 0.0, 0, 0.0, 0.0

    def restart(self) -> None:
        super().restart()
        self._ramp = 0.0, 0, 0.0, 0.0

    def _trails_the_ramp(self, now: float, positions: Sequence[float]) -> bool:
        """After a late tick the arm has run on, and must not be called back."""
        began, joint, angle, speed = self._ramp
        seconds = min(now - began, abs(speed) / self._acceleration)
        run = seconds * (abs(speed) - self._acceleration * seconds / 2)
        return bool(speed) and run - math.copysign(1, speed) * (positions[joint] - angle) > _RUN_ON

    def send(self, now: float, positions: Sequence[float], velocities: Sequence[float]) -> None:
        if not self._admits(now) or self._trails_the_ramp(now, positions):
            return
        fastest = max(range(len(velocities)), key=lambda joint: abs(velocities[joint]))
        self._ramp = now, fastest, positions[fastest], velocities[fastest]
        seconds = max(abs(velocities[fastest]) / self._acceleration, _SHORTEST_TRAJECTORY_SECONDS)
        self.ramp_end = [
            min(max(x + speed * seconds / 2, min(low, x)), max(high, x))
            for x, speed, (low, high) in zip(positions, velocities, self._limits, strict=True)
        ]
        start, end = self._pose(positions), self._pose(self.ramp_end)
        # With these speeds the controller's cubic is a constant deceleration: it cannot overshoot.
        speeds = [2 * (b - a) / seconds for a, b in zip(start, end, strict=True)]
        whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
        points = [
            JointTrajectoryPoint(positions=start, velocities=array("d", speeds)),
            JointTrajectoryPoint(
                positions=end,
                velocities=array("d", [0.0] * len(end)),
                time_from_start=Duration(sec=whole, nanosec=nanoseconds),
            ),
        ]
        self._publisher.publish(JointTrajectory(joint_names=list(self._order), points=points))
