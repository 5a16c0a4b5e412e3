"""Asks a ros2_control controller for its parameters."""

import time
from collections.abc import Sequence
from typing import Any

from rcl_interfaces.msg import Parameter as ParameterMessage
from rcl_interfaces.srv import GetParameters
from rclpy.node import Node
from rclpy.parameter import Parameter

from arm_learning.ros.service_poll import ServicePoll


class ControllerQuery:
    """Keeps asking, because a controller that is reloaded may come back with another order."""

    def __init__(self, node: Node, controller: str, names: Sequence[str]) -> None:
        self._names = names
        #: Those of the parameters that are set, or None while the controller does not answer.
        self.values: dict[str, Any] | None = None
        self.answering_since = time.monotonic()
        # One request for each: a parameter that is not declared empties the whole reply.
        requests = [GetParameters.Request(names=[name]) for name in names]
        ServicePoll(node, GetParameters, f"{controller}/get_parameters", requests, self._on_replies)

    def _on_replies(self, replies: list[Any] | None) -> None:
        if self.values is None:
            self.answering_since = time.monotonic()
        if replies is None:
            self.values = None
            return
        self.values = {
            name: Parameter.from_parameter_msg(ParameterMessage(name=name, value=value)).value
            for name, reply in zip(self._names, replies, strict=True)
            for value in reply.values
            if value.type != Parameter.Type.NOT_SET.value
        }
