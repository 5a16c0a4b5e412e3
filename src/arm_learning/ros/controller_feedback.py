"""What a trajectory controller says of itself, where control_msgs is installed to read it."""

import math
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rclpy.serialization import deserialize_message

from arm_learning.control.stamps import STALE_SECONDS

_LATEST_QOS = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


class ControllerFeedback:
    def __init__(self, node: Node, controller: str) -> None:
        self.topic = f"{controller}/controller_state"
        self._raw, self._arrival = b"", -math.inf
        self._type: Any = None
        try:
            from control_msgs.msg import JointTrajectoryControllerState
        except ImportError:
            return
        self._type = JointTrajectoryControllerState
        # Raw, since it comes at the controller's rate and is read ten times a second.
        node.create_subscription(self._type, self.topic, self._on_message, _LATEST_QOS, raw=True)

    @property
    def readable(self) -> bool:
        return self._type is not None

    def forget(self) -> None:
        self._raw = b""

    def speed_scale(self) -> float | None:
        return getattr(self._latest(), "speed_scaling_factor", None)

    def reference(self) -> dict[str, float]:
        """Where it commands each joint to be just now."""
        fresh = time.monotonic() - self._arrival < STALE_SECONDS
        if not fresh or (state := self._latest()) is None:
            return {}
        named = zip(state.joint_names, state.reference.positions, strict=False)
        return {joint: position for joint, position in named if math.isfinite(position)}

    def _latest(self) -> Any:
        return deserialize_message(self._raw, self._type) if self._raw else None

    def _on_message(self, raw: Any) -> None:
        self._raw, self._arrival = raw, time.monotonic()
