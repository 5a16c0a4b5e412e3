"""The share of its speed that the arm's controller or pendant allows.

A trajectory controller scales the clock of each trajectory, and every command of a stream restarts
that clock. So the stream has to slow itself.
"""

from collections.abc import Mapping
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Float64

from arm_learning.ros.controller_feedback import ControllerFeedback
from arm_learning.ros.node import INPUT_QOS

_INITIAL = "speed_scaling.initial_scaling_factor"
# Where the factor comes from the hardware: in ros2_controllers, and in Universal Robots' driver.
_INTERFACES = ("speed_scaling.state_interface", "speed_scaling_interface_name")
PARAMETERS = (_INITIAL, *_INTERFACES)
_BROADCAST = "speed_scaling_state_broadcaster/speed_scaling"  # per cent


class SpeedScaling:
    def __init__(self, node: Node, controller: str, feedback: ControllerFeedback) -> None:
        self._node, self._feedback = node, feedback
        self._input = f"{controller}/speed_scaling_input"
        self._has_had_input = False  # the factor outlives its publisher
        self._broadcast: float | None = None
        self._broadcast_topic = f"{controller.rpartition('/')[0]}/{_BROADCAST}"
        node.create_subscription(Float64, self._broadcast_topic, self._on_broadcast, INPUT_QOS)

    def is_hidden(self, parameters: Mapping[str, Any]) -> bool:
        """Whether a factor could have been set that we have no means to read."""
        return _INITIAL in parameters and not self._feedback.readable and self._broadcast is None

    def read(self, parameters: Mapping[str, Any]) -> tuple[float, str | None]:
        """The factor, from 0 to 1, and why the arm may not move if it is 0."""
        factor = self._broadcast
        from_hardware = any(parameters.get(name) for name in _INTERFACES)
        self._has_had_input |= self._node.count_publishers(self._input) > 0
        # A controller without this parameter leaves the factor in its state at 0.
        if _INITIAL in parameters and self._feedback.readable:
            if (own := self._feedback.speed_scale()) is None:
                return 0.0, f"the speed scaling has not come on {self._feedback.topic}"
        elif from_hardware and factor is None:
            return 0.0, (
                "the controller takes a speed scaling from the hardware, which cannot be read: "
                f"install control_msgs, or publish it on {self._broadcast_topic}"
            )
        elif self._has_had_input and not from_hardware:
            return 0.0, f"the speed scaling on {self._input} cannot be read: install control_msgs"
        else:
            own = 1.0 if from_hardware else parameters.get(_INITIAL, 1.0)
        factors = [own, 1.0 if factor is None else factor]
        if not all(each > 0 for each in factors):
            return 0.0, "the arm's speed scaling is at 0"
        return min(*factors, 1.0), None

    def _on_broadcast(self, message: Float64) -> None:
        self._broadcast = message.data / 100
