"""A ros2_control controller as the learner and the doctor see it."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node

from arm_learning.ros import speed_scaling
from arm_learning.ros.controller_feedback import ControllerFeedback
from arm_learning.ros.controller_lifecycle import ACTIVE, REPORT_SECONDS, ControllerLifecycle
from arm_learning.ros.controller_query import ControllerQuery
from arm_learning.ros.io_settings import CONTROLLER_TOPICS, CommandSettings


def command_output_of(node: Node, controller: str) -> str | None:
    """The kind of a controller, by the topic that it subscribes to."""
    for kind, topic in CONTROLLER_TOPICS.items():
        if node.count_subscribers(f"{controller}/{topic}"):
            return kind
    return None


class Controller:
    """`on_switch` is called whenever it is activated, deactivated or the like."""

    def __init__(
        self, node: Node, settings: CommandSettings, on_switch: Callable[[], None] = lambda: None
    ) -> None:
        self.name = name = node.resolve_topic_name(settings.controller)
        self._node, self._settings, self._on_switch = node, settings, on_switch
        forwards = settings.command_output == "forward_position"
        asked = ["interface_name"] if forwards else speed_scaling.PARAMETERS
        self._query = ControllerQuery(node, name, ["joints", *asked])
        self._lifecycle = ControllerLifecycle(node, name, self._switched)
        self.feedback = ControllerFeedback(node, name)
        self._scaling = speed_scaling.SpeedScaling(node, name, self.feedback)

    @property
    def joints(self) -> Sequence[str]:
        """In its own order."""
        return self._parameters.get("joints", ())

    @property
    def _parameters(self) -> dict[str, Any]:
        return self._query.values or {}

    def problem(self) -> str | None:
        """Why it would not carry out a command."""
        problem = self._mismatch() or self._inactivity()
        return problem and f"the controller {self.name} {problem}"

    def wrong_kind(self) -> str | None:
        kind = command_output_of(self._node, self.name)
        if kind in (None, self._settings.command_output):
            return None
        return f"the controller {self.name} needs `command_output: {kind}`"

    def speed_scale(self) -> tuple[float, str | None]:
        """The share of its speed that the arm may use, and why if that is 0."""
        return self._scaling.read(self._parameters)

    def unknowns(self) -> list[str]:
        """What cannot be checked from here."""
        notes = []
        if self._lifecycle.state is None:
            notes.append(
                f"cannot tell whether {self.name} is active without controller_manager_msgs"
            )
        if self._scaling.is_hidden(self._parameters):
            notes.append(f"cannot read the speed scaling of {self.name} without control_msgs")
        return notes

    def _switched(self) -> None:
        self.feedback.forget()
        self._on_switch()

    def _mismatch(self) -> str | None:
        if self._query.values is None:
            return "has not told its joints; check its name with `ros2 control list_controllers`"
        if not self.joints:
            return "has no `joints` parameter"
        if (interface := self._parameters.get("interface_name")) not in (None, "", "position"):
            return f"commands {interface}, not position"
        if missing := [joint for joint in self._settings.joints if joint not in self.joints]:
            return f"does not drive {', '.join(missing)}; its joints are {', '.join(self.joints)}"
        return None

    def _inactivity(self) -> str | None:
        state = self._lifecycle.state
        if state is None and time.monotonic() - self._query.answering_since < REPORT_SECONDS:
            return "is not yet known to be active"
        if state in (None, ACTIVE):
            return None
        active = (f"{self.name.rpartition('/')[0]}/{name}" for name in self._lifecycle.active)
        others = ", ".join(n for n in active if n != self.name and command_output_of(self._node, n))
        return f"is {state}; activate it with `ros2 control switch_controllers`" + (
            others and f", or name an active one ({others})"
        )
