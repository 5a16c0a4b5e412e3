"""Publishes the tracker's annotated image, at no cost while nobody looks at it."""

import array
import math
import time
from collections import deque
from typing import Any

from geometry_msgs.msg import PointStamped
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from arm_learning.devices.annotate import Point, annotate
from arm_learning.devices.images import Frame
from arm_learning.devices.tracker import Sighting
from arm_learning.ros.node import INPUT_QOS, seconds_of

_NOTE_SECONDS = 3.0
_STALE_SECONDS = 2.0


class TrackerPicture:
    def __init__(self, node: Node) -> None:
        self._node = node
        self._publisher = node.create_publisher(Image, "~/image", 2)
        self._target: Point | None = None
        self._predictions: deque[tuple[float, Point]] = deque(maxlen=500)
        self._predicted_at = self._noted_at = -math.inf
        self._note = ""
        self._subscription: Any = None
        node.create_subscription(PointStamped, "learning/goal", self._on_target, INPUT_QOS)

    def _on_target(self, target: PointStamped) -> None:
        self._target = target.point.x, target.point.y

    def _on_prediction(self, hand: PointStamped) -> None:
        self._predictions.append((seconds_of(hand.header.stamp), (hand.point.x, hand.point.y)))
        self._predicted_at = time.monotonic()

    def poll(self) -> None:
        """Predictions come as fast as joint states, so take them only while they are drawn."""
        watched = self._publisher.get_subscription_count()
        if watched and not self._subscription:
            self._subscription = self._node.create_subscription(
                PointStamped, "predicted_hand", self._on_prediction, INPUT_QOS
            )
        elif self._subscription and not watched:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def note(self, text: str) -> None:
        self._note, self._noted_at = text, time.monotonic()

    def publish(self, header: Header, frame: Frame, sighting: Sighting) -> None:
        if not self._publisher.get_subscription_count():
            return
        note = self._note if time.monotonic() - self._noted_at < _NOTE_SECONDS else ""
        predicted = self._prediction_for(seconds_of(header.stamp))
        picture = annotate(frame, sighting, predicted, self._target, note)
        height, width = picture.shape[:2]
        image = Image(header=header, height=height, width=width, encoding="rgb8", step=3 * width)
        image.data = array.array("B", picture.tobytes())  # any other type is checked byte by byte
        self._publisher.publish(image)

    def _prediction_for(self, stamp: float) -> Point | None:
        """The one from the image's moment, or the newest if the two clocks are unrelated."""
        if time.monotonic() - self._predicted_at > _STALE_SECONDS:
            return None
        newest_first = list(self._predictions)[::-1]
        when, nearest = min(newest_first, key=lambda prediction: abs(prediction[0] - stamp))
        return nearest if abs(when - stamp) < _STALE_SECONDS else newest_first[0][1]
