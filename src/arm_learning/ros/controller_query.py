"""Asks a ros2_control controller for its joints, without ever waiting for the answer."""

from collections.abc import Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters
from rclpy.node import Node

from arm_learning.ros.io_settings import CommandSettings
from arm_learning.ros.node import steady_timer

_ASK_SECONDS = 0.5
_PATIENCE = 4  # rounds before an unanswered request is sent again


class ControllerQuery:
    """Keeps asking, because a controller that is reloaded may come back with another order."""

    def __init__(self, node: Node, settings: CommandSettings) -> None:
        self._name = controller = settings.controller
        wants_interface = settings.command_output == "forward_position"
        self._client: Any = node.create_client(GetParameters, f"{controller}/get_parameters")
        # One request for each: a parameter that is not declared empties the whole reply.
        self._names = ["joints", "interface_name"] if wants_interface else ["joints"]
        self._futures: list[Any] = []
        self._rounds = 0
        self.joints: tuple[str, ...] = ()
        self._problem: str | None = self._absent()
        steady_timer(node, _ASK_SECONDS, self._ask)

    def mismatch(self, joints: Sequence[str]) -> str | None:
        """Why these joints cannot be commanded through this controller."""
        missing = [joint for joint in joints if joint not in self.joints]
        if self._problem or not missing:
            return self._problem
        return (
            f"the controller {self._name} does not drive {', '.join(missing)}; "
            f"its joints are {', '.join(self.joints)}"
        )

    def _absent(self) -> str:
        return (
            f"the controller {self._name} has not told its joints; "
            "check its name and state with `ros2 control list_controllers`"
        )

    def _ask(self) -> None:
        self._rounds += 1
        if self._futures and self._rounds < _PATIENCE:
            return
        for future in self._futures:
            self._client.remove_pending_request(future)
        self._futures, self._rounds = [], 0
        if not self._client.service_is_ready():
            self.joints, self._problem = (), self._absent()
            return
        requests = [GetParameters.Request(names=[name]) for name in self._names]
        self._futures = [self._client.call_async(request) for request in requests]
        for future in self._futures:
            future.add_done_callback(self._on_reply)

    def _on_reply(self, _: Any) -> None:
        if not self._futures or not all(future.done() for future in self._futures):
            return
        replies = [future.result().values for future in self._futures]
        self._futures = []
        joints = tuple(replies[0][0].string_array_value) if replies[0] else ()
        interface = replies[1][0].string_value if replies[1:] and replies[1] else ""
        self.joints, self._problem = (), None
        if not joints:
            self._problem = f"the controller {self._name} has no `joints` parameter"
        elif interface not in ("", "position"):
            self._problem = f"the controller {self._name} commands {interface}, not position"
        else:
            self.joints = joints
