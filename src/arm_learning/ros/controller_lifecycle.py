"""Whether a ros2_control controller is active. An inactive one takes commands, and drops them."""

import math
import time
from collections import deque
from collections.abc import Callable, Mapping
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import TransitionEvent
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy

from arm_learning.ros.service_poll import ServicePoll

ACTIVE = "active"
#: Seconds that span two of the controller manager's reports.
REPORT_SECONDS = 2.5
_DIAGNOSTICS_QOS = QoSProfile(depth=50, reliability=ReliabilityPolicy.BEST_EFFORT)


class ControllerLifecycle:
    """The controller announces each switch at once, and its manager reports the state between.

    Where controller_manager_msgs is installed, the manager is asked. Elsewhere its /diagnostics
    serve, which Humble lacks, and which do not say whose they are if there are two managers.
    """

    def __init__(self, node: Node, controller: str, on_switch: Callable[[], None]) -> None:
        namespace, _, self._name = controller.rpartition("/")
        self._on_switch = on_switch
        #: Such as `active` or `inactive`; None until it has been heard.
        self.state: str | None = None
        #: The manager's active controllers.
        self.active: list[str] = []
        self._announced_at = -math.inf
        self._reports: deque[tuple[float, str]] = deque()
        self._manager_answers = False
        node.create_subscription(
            TransitionEvent, f"{controller}/transition_event", self._on_transition, 10
        )
        node.create_subscription(
            DiagnosticArray, "/diagnostics", self._on_diagnostics, _DIAGNOSTICS_QOS
        )
        try:
            from controller_manager_msgs.srv import ListControllers
        except ImportError:
            return
        service = f"{namespace}/controller_manager/list_controllers"
        ServicePoll(node, ListControllers, service, [ListControllers.Request()], self._on_list)

    def _on_transition(self, event: TransitionEvent) -> None:
        self.state, self._announced_at = event.goal_state.label, time.monotonic()
        self._on_switch()

    def _on_list(self, replies: list[Any] | None) -> None:
        self._manager_answers = replies is not None
        if replies:
            self._on_report({each.name: each.state for each in replies[0].controller})

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in () if self._manager_answers else message.status:
            if status.name.endswith("Controllers Activity"):
                self._on_report({v.key.removesuffix(".state"): v.value for v in status.values})

    def _on_report(self, states: Mapping[str, str]) -> None:
        if self._name not in states:
            return
        now, reports = time.monotonic(), self._reports
        self.active = [name for name, state in states.items() if state == ACTIVE]
        reports.append((now, states[self._name]))
        while now - reports[0][0] > REPORT_SECONDS:
            reports.popleft()
        heard = {state for _, state in reports}
        if now - self._announced_at <= REPORT_SECONDS:
            return  # the report may be older than the announcement
        if len(heard) == 1:
            state = states[self._name]
        elif ACTIVE in heard and self._announced_at == -math.inf:
            state = ACTIVE  # it has a namesake under another manager
        else:
            return
        known, self.state = self.state, state
        if known not in (None, state):
            self._on_switch()
