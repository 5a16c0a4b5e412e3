"""`sim_arm_node`: the built-in arm and camera, as a ROS node."""

import dataclasses
import math
from array import array
from typing import Any

from geometry_msgs.msg import PointStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState

from arm_learning.errors import InputError
from arm_learning.ros.node import INPUT_QOS, OUTPUT_QOS, ConfiguredNode, stamp_of
from arm_learning.ros.spin import run_node
from arm_learning.sim.arm import SimArm
from arm_learning.sim.camera import SimCamera
from arm_learning.sim.settings import FIXED, SimSettings


class SimArmNode(ConfiguredNode[SimSettings]):
    changeable = tuple(spec.name for spec in SimSettings.specs() if spec.name not in FIXED)

    def __init__(self, **node_options: Any) -> None:
        # In a namespace of its own, its joint states cannot be taken for a real arm's.
        super().__init__("sim_arm", SimSettings, **{"namespace": "sim", **node_options})
        self.arm = SimArm(self.settings)
        self._camera = SimCamera(self.arm)
        self._goal = self.arm.shafts.tolist()
        self._state = JointState(name=list(self.settings.joints))
        self._states = self.create_publisher(JointState, "joint_states", OUTPUT_QOS)
        self._hands = self.create_publisher(PointStamped, "hand_position", OUTPUT_QOS)
        self.create_subscription(JointState, "joint_commands", self._on_command, INPUT_QOS)
        self.create_timer(1 / self.settings.joint_rate, self._publish)
        self.create_timer(1 / self.settings.camera_rate, lambda: self._camera.capture(self.now()))
        self.add_on_set_parameters_callback(self._on_parameters)

    def _on_command(self, message: JointState) -> None:
        given = dict(zip(message.name, message.position, strict=False))
        goal = [given.get(n, old) for n, old in zip(self.settings.joints, self._goal, strict=True)]
        if all(map(math.isfinite, goal)):
            self._goal = goal
            self.arm.write(self.now(), goal)

    def _publish(self) -> None:
        now = self.now()
        self._state.header.stamp = stamp_of(now)
        self._state.position = array("d", self.arm.read(now))
        self._states.publish(self._state)
        for stamp, (x, y) in self._camera.arrivals(now):
            hand = PointStamped()
            hand.header.stamp, hand.header.frame_id = stamp_of(stamp), "camera"
            hand.point.x, hand.point.y = x, y
            self._hands.publish(hand)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        changes = {each.name: each.value for each in parameters if each.name in self.changeable}
        try:
            self.settings = dataclasses.replace(self.settings, **changes)
        except InputError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.arm.configure(self.settings)
        return SetParametersResult(successful=True)


def main() -> int:
    return run_node(SimArmNode)
