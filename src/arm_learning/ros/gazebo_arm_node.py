"""Makes Gazebo's arm take `joint_commands` like our other arms, and says what Gazebo lacks."""

import math
import time
from typing import Any

from rosgraph_msgs.msg import Clock as ClockMessage
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64

from arm_learning.control.limits import ArmLimits
from arm_learning.ros.node import (
    ERROR,
    INPUT_QOS,
    OK,
    OUTPUT_QOS,
    WARN,
    ConfiguredNode,
    seconds_of,
    steady_timer,
)
from arm_learning.ros.spin import run_node

_SILENT_SECONDS = 2.5
_DEAF_AFTER_RESET_SECONDS = 0.2  # of simulated time


class GazeboArmNode(ConfiguredNode[ArmLimits]):
    """Gazebo's controllers each take one number, which no bridge can pick out of a JointState."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__("gazebo_arm", ArmLimits, **node_options)
        self._controllers = {
            joint: (self.create_publisher(Float64, f"{joint}/cmd_pos", OUTPUT_QOS), limits)
            for joint, limits in zip(self.settings.joints, self.settings.limits, strict=True)
        }
        self._refused = 0
        self._time: float | None = None
        self._deaf_until = -math.inf
        self._heard = self._advanced = time.monotonic()
        self.status = "waiting for Gazebo"
        self.create_subscription(JointState, "joint_commands", self._on_command, INPUT_QOS)
        self.create_subscription(ClockMessage, "/clock", self._on_clock, INPUT_QOS)
        # With no /clock, a timer on simulated time would never fire.
        steady_timer(self, 0.5, self._diagnose)

    def _on_command(self, command: JointState) -> None:
        goals = dict(zip(command.name, command.position, strict=False))
        goals = {joint: goal for joint, goal in goals.items() if joint in self._controllers}
        # One NaN would wreck the physics until Gazebo is restarted.
        finite = all(map(math.isfinite, goals.values()))
        if not finite or len(command.name) != len(command.position):
            self._refused += 1
            return
        if self._time is None or self._time >= self._deaf_until:
            self._send(goals)

    def _send(self, goals: dict[str, float]) -> None:
        for joint, goal in goals.items():
            controller, (low, high) = self._controllers[joint]
            controller.publish(Float64(data=min(max(goal, low), high)))

    def _on_clock(self, tick: ClockMessage) -> None:
        now, self._heard = seconds_of(tick.clock), time.monotonic()
        if self._time is not None and now < self._time:
            # A reset has put the arm at zero. Commands still on their way would fling it back.
            self._send(dict.fromkeys(self._controllers, 0.0))
            self._deaf_until = now + _DEAF_AFTER_RESET_SECONDS
        if now != self._time:
            self._time, self._advanced = now, self._heard

    def _diagnose(self) -> None:
        now = time.monotonic()
        if now - self._heard > _SILENT_SECONDS:
            level, status = ERROR, "no /clock, so simulated time stands still: "
            status += (
                "Gazebo is starting or has stopped, or the bridge is for another version of it"
                if self.count_publishers("/clock")
                else "the bridge is not running"
            )
        elif self._time is None:
            level, status = WARN, self.status
        elif now - self._advanced > _SILENT_SECONDS:
            level, status = WARN, "Gazebo is paused"
        elif self.count_publishers("/clock") > 1:
            level, status = ERROR, "two simulators publish /clock; give each its own ROS_DOMAIN_ID"
        else:
            level, status = OK, "Gazebo is running"
        self.report(level, status, {"refused_commands": self._refused})
        if status != self.status:
            self.status = status
            if level == OK:
                self.get_logger().info(status)
            else:
                self.get_logger().warning(status)


def main() -> int:
    return run_node(GazeboArmNode)
