"""The learner's curves, state and predictions, as standard messages."""

import math
from collections.abc import Sequence
from typing import Any

from builtin_interfaces.msg import Time
from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from std_msgs.msg import Float64, String

from arm_learning.control.events import Score
from arm_learning.ros.node import LATCHED_QOS, OUTPUT_QOS

_ERRORS = ("forward_error", "inverse_error")


class PointOutput:
    def __init__(self, node: Node, topic: str) -> None:
        self._publisher = node.create_publisher(PointStamped, topic, OUTPUT_QOS)
        self._message = PointStamped()

    def publish(self, stamp: Time, frame: str, place: Sequence[float]) -> None:
        """Publishes nothing for a place that is not finite."""
        if math.isfinite(sum(place)):
            header, point = self._message.header, self._message.point
            header.stamp, header.frame_id = stamp, frame
            point.x, point.y, point.z = (*place, 0.0, 0.0)[:3]
            self._publisher.publish(self._message)


class LatchedText:
    def __init__(self, node: Node, topic: str) -> None:
        self._publisher = node.create_publisher(String, topic, LATCHED_QOS)
        self.text = ""

    def update(self, text: str) -> bool:
        """Publish `text` if it is new. Returns whether it was."""
        if text == self.text:
            return False
        self.text = text
        self._publisher.publish(String(data=text))
        return True


class Curves:
    """Headerless, so that rqt_plot draws them against wall time even in a simulation."""

    def __init__(self, node: Node, driver: str, rivals: Sequence[str]) -> None:
        self._driver = driver
        names = [*_ERRORS, "reach_error", "samples"]
        names += [f"methods/{method}/{error}" for method in (driver, *rivals) for error in _ERRORS]
        self._publishers: dict[str, Any] = {
            name: node.create_publisher(Float64, f"learning/{name}", OUTPUT_QOS) for name in names
        }
        self._message = Float64()

    def publish(self, name: str, value: float) -> None:
        if math.isfinite(value):  # one NaN spoils rqt_plot's axes for good
            self._message.data = float(value)
            self._publishers[name].publish(self._message)

    def score(self, score: Score) -> None:
        for error in _ERRORS:
            name = f"methods/{score.method}/{error}"
            if self._publishers[name].get_subscription_count():
                self.publish(name, getattr(score, error))
        if score.method == self._driver:
            for name in (*_ERRORS, "samples"):
                self.publish(name, getattr(score, name))
