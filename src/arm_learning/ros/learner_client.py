"""What the live window hears from one learner, and asks of it."""

import time
from typing import Any

from geometry_msgs.msg import Point, PointStamped
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from arm_learning.ros.markers import SCENE_TOPIC
from arm_learning.ros.node import INPUT_QOS, LATCHED_QOS, OUTPUT_QOS
from arm_learning.views.link import News, Status
from arm_learning.views.scene import decode

_SILENT_SECONDS = 3.0
_SILENT = "Nothing comes from the learner: is the link down, or its simulator paused?"


class LearnerClient:
    def __init__(self, node: Node, namespace: str, learner: str) -> None:
        self._node, self._prefix = node, namespace.rstrip("/")
        #: Counts callbacks, so that whoever spins the node knows when none is left.
        self.handled = 0
        self._status = Status(namespace, "connecting", "")
        self._news = News(self._status)
        self._heard = time.monotonic()
        self._pending: dict[Any, tuple[str, float]] = {}
        self._subscriptions = [
            node.create_subscription(String, f"{self._prefix}/{topic}", callback, qos)
            for topic, callback, qos in (
                (SCENE_TOPIC, self._on_scene, INPUT_QOS),
                ("learning/state", self._on_state, LATCHED_QOS),
                ("learning/reason", self._on_reason, LATCHED_QOS),
            )
        ]
        self._targets = node.create_publisher(PointStamped, f"{self._prefix}/target", OUTPUT_QOS)
        self._services: dict[str, Any] = {
            name: node.create_client(kind, f"{self._prefix}/{learner}/{name}")
            for name, kind in (("enable", SetBool), ("explore", Trigger), ("reset", Trigger))
        }

    def take_news(self) -> News:
        now = time.monotonic()
        for future, (action, sent) in list(self._pending.items()):
            if now - sent > _SILENT_SECONDS:
                del self._pending[future]
                self._say(f"{action.title()}: the learner has not answered.")
        status = self._status
        if now - self._heard > _SILENT_SECONDS:
            status = status._replace(state="silent", reason=_SILENT)
        news, self._news = self._news, News(status)
        return news._replace(status=status)

    def request(self, action: str) -> None:
        switching = action in ("enable", "stop")
        service = self._services["enable" if switching else action]
        if not service.service_is_ready():
            self._say(f"{action.title()} was not sent: the learner cannot be reached.")
            return
        request = SetBool.Request(data=action == "enable") if switching else Trigger.Request()
        future = service.call_async(request)
        self._pending[future] = (action, time.monotonic())
        future.add_done_callback(self._on_reply)

    def reach(self, target: list[float]) -> None:
        # Over a cut link, a reliable target would wait, and move the arm long after the click.
        silent = time.monotonic() - self._heard > _SILENT_SECONDS
        if silent or not self._targets.get_subscription_count():
            self._say("The target was not sent: the learner cannot be reached.")
        else:
            point = Point(**dict(zip("xyz", target, strict=False)))
            self._targets.publish(PointStamped(point=point))

    def close(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        for service in self._services.values():
            self._node.destroy_client(service)
        self._node.destroy_publisher(self._targets)

    def _say(self, reply: str) -> None:
        self._news = self._news._replace(reply=reply)

    def _on_state(self, message: String) -> None:
        self.handled += 1
        self._status = self._status._replace(state=message.data)

    def _on_reason(self, message: String) -> None:
        self.handled += 1
        self._status = self._status._replace(reason=message.data)

    def _on_scene(self, message: String) -> None:
        self.handled += 1
        self._heard = time.monotonic()
        try:
            pose, scene = decode(message.data)
        except ValueError as error:
            self._say(f"Is the learner another version? Its scene is unreadable: {error}")
        else:
            self._news = self._news._replace(pose=pose, scene=scene or self._news.scene)

    def _on_reply(self, future: Any) -> None:
        self.handled += 1
        if future in self._pending and (reply := future.result()) is not None:
            action = self._pending.pop(future)[0].title()
            self._say(f"{action}{'' if reply.success else ' failed'}: {reply.message or 'done'}")
