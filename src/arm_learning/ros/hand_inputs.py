"""The hand's position from anybody's tracker: a topic of any type, or a TF frame."""

import importlib
from collections.abc import Callable
from typing import Any, Protocol

from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from rclpy.time import Time

from arm_learning.errors import InputError
from arm_learning.ros.hand_fields import HandField
from arm_learning.ros.io_settings import HandInputSettings
from arm_learning.ros.node import INPUT_QOS, seconds_of, steady_timer

OnHand = Callable[[float, list[float]], None]

_POINT_STAMPED = "geometry_msgs/msg/PointStamped"
_DISCOVERY_SECONDS = 0.25
_TF_POLL_SECONDS = 0.01


class HandInput(Protocol):
    topic: str
    #: The frame of the latest position, if it named one.
    frame: str

    def problem(self) -> str | None:
        """Why no position is coming, if more is known than that the topic is silent."""


def subscribe_hand(
    node: Node, settings: HandInputSettings, dims: int, on_hand: OnHand
) -> HandInput:
    """Call `on_hand(stamp, position)` for each sighting. A message with no header has stamp 0."""
    kind = _FrameInput if settings.hand_frame else _TopicInput
    return kind(node, settings, dims, on_hand)


class _TopicInput:
    """Takes the message type from whoever publishes, which may start later than we do."""

    def __init__(self, node: Node, settings: HandInputSettings, dims: int, on_hand: OnHand) -> None:
        self.topic = node.resolve_topic_name(settings.hand_topic)
        self.frame = ""
        self._node = node
        self._settings = settings
        self._on_hand = on_hand
        self._field = HandField(settings.hand_field, settings.hand_marker_id, dims)
        self._problem: str | None = None
        self._type_name = ""
        self._subscription: Any = None
        self._discovery = steady_timer(node, _DISCOVERY_SECONDS, self._discover)
        if settings.hand_topic == HandInputSettings.hand_topic:
            self._subscribe(_POINT_STAMPED, PointStamped)

    def problem(self) -> str | None:
        return self._problem

    def _discover(self) -> None:
        names = {each.topic_type for each in self._node.get_publishers_info_by_topic(self.topic)}
        if not names or self._type_name in names:
            return
        name = min(names)
        package, _, kind = name.rpartition("/")
        try:
            message_type = getattr(importlib.import_module(package.replace("/", ".")), kind)
        except (ImportError, AttributeError, ValueError):
            self._problem = f"{self.topic} carries {name}; install or source that message's package"
            return
        self._subscribe(name, message_type)

    def _subscribe(self, type_name: str, message_type: type) -> None:
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
            self._subscription, self._type_name = None, ""
            return  # the middleware may hold the old type until the executor's next wait
        self._type_name, self._problem = type_name, None
        self._subscription = self._node.create_subscription(
            message_type, self._settings.hand_topic, self._on_message, INPUT_QOS
        )

    def _on_message(self, message: Any) -> None:
        if not self._discovery.is_canceled():
            self._discovery.cancel()
        try:
            sighting = self._field.read(message)
        except InputError as error:
            self._problem = f"{self.topic}: {error}"
            return
        if sighting is None:
            self._problem = f"{self.topic} is arriving, but the hand's marker is not in it"
            return
        self._problem, self.frame = None, self._field.frame
        self._on_hand(*sighting)


class _FrameInput:
    """Passes on each new transform with its own stamp, so a lost marker is never seen again."""

    def __init__(self, node: Node, settings: HandInputSettings, dims: int, on_hand: OnHand) -> None:
        try:
            import tf2_ros
        except ImportError as error:
            raise InputError(
                "hand_frame needs tf2_ros, which comes with a ROS installation; "
                "without it, set hand_topic to the tracker's own topic"
            ) from error
        if dims > 3:
            raise InputError(f"a TF frame has 3 coordinates, but dims is {dims}")
        self.topic = node.resolve_topic_name("/tf")
        self.frame = settings.hand_reference_frame
        self._frames = settings.hand_reference_frame, settings.hand_frame
        self._field = HandField("transform.translation", -1, dims)
        self._on_hand = on_hand
        self._lookup_error = tf2_ros.TransformException
        self._buffer = tf2_ros.Buffer()
        self._listener = tf2_ros.TransformListener(self._buffer, node)
        self._problem: str | None = None
        self._stamp = 0.0
        node.create_timer(_TF_POLL_SECONDS, self._poll)

    def problem(self) -> str | None:
        return self._problem

    def _poll(self) -> None:
        try:
            transform = self._buffer.lookup_transform(*self._frames, Time())
        except self._lookup_error as error:
            self._problem = f"TF has no path from {self._frames[0]} to {self._frames[1]}: {error}"
            return
        stamp = seconds_of(transform.header.stamp)
        self._problem = None if stamp else f"the TF frame {self._frames[1]} is static"
        if stamp != self._stamp and (sighting := self._field.read(transform)):
            self._stamp = stamp
            self._on_hand(*sighting)
