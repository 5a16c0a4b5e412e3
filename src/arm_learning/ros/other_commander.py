"""Notices another node sending commands to our joints."""

import math
import time
from collections import deque
from collections.abc import Sequence
from typing import Any

from rclpy.node import Node

from arm_learning.ros.node import INPUT_QOS

_ECHO_SECONDS = 1.0
_QUIET_SECONDS = 1.5
_FOREIGN_IN_A_CONFLICT = 2


class OtherCommander:
    """Hears more commands on the topic than we sent.

    Counting publishers would not do: an idle tool is harmless, and a killed learner's publisher
    lingers for 20 s. So the count only decides when it is worth listening.
    """

    def __init__(self, node: Node, topic: str, joints: Sequence[str]) -> None:
        self._node, self._topic, self._joints = node, topic, set(joints)
        self._subscription: Any = None
        self._sent: deque[float] = deque(maxlen=200)
        self._foreign = deque([-math.inf] * _FOREIGN_IN_A_CONFLICT, maxlen=_FOREIGN_IN_A_CONFLICT)

    def sent(self) -> None:
        if self._subscription:
            self._sent.append(time.monotonic())

    def problem(self) -> str | None:
        node = self._node
        shared = node.count_publishers(self._topic) > 1
        if shared and not self._subscription:
            ours = next(each for each in node.publishers if each.topic_name == self._topic)
            self._subscription = node.create_subscription(
                ours.msg_type, self._topic, self._heard, INPUT_QOS
            )
        elif self._subscription and not shared:
            node.destroy_subscription(self._subscription)
            self._subscription = None
        if time.monotonic() - self._foreign[0] > _QUIET_SECONDS:
            return None
        return (
            f"a second node publishes commands on {self._topic}; "
            "give each arm its own namespace or ROS_DOMAIN_ID"
        )

    def _heard(self, message: Any) -> None:
        names = getattr(message, "name", None) or getattr(message, "joint_names", None)
        if names and self._joints.isdisjoint(names):
            return
        now = time.monotonic()
        while self._sent and now - self._sent[0] > _ECHO_SECONDS:
            self._sent.popleft()
        if self._sent:
            self._sent.popleft()
        else:
            self._foreign.append(now)
