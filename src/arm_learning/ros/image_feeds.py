"""The tracker's two sources of images: a topic, or a camera that it reads itself."""

import threading
import time
from collections.abc import Callable
from typing import Any

from rclpy.exceptions import InvalidTopicNameException
from rclpy.expand_topic_name import expand_topic_name
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from arm_learning.devices.camera import Camera
from arm_learning.devices.images import Frame, decode_compressed, decode_raw
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError

#: Takes an image's header, and a function that gives its pixels. Frames may be skipped undecoded.
Deliver = Callable[[Header, Callable[[], Frame]], None]

_TYPES = {"sensor_msgs/msg/Image": Image, "sensor_msgs/msg/CompressedImage": CompressedImage}


class TopicFeed:
    """Subscribes with the type and reliability of whoever publishes.

    Best effort matches every publisher, but loses a whole image with any one of its packets.
    """

    def __init__(self, node: Node, topic: str, deliver: Deliver) -> None:
        self._node, self._deliver = node, deliver
        try:
            expand_topic_name(topic, node.get_name(), node.get_namespace())
            self._topic = node.resolve_topic_name(topic)
        except (InvalidTopicNameException, ValueError, RuntimeError) as error:
            raise InputError(f"image_topic {topic!r} is not a valid topic name") from error
        self._subscription: Any = None
        self._kind: tuple[type, ReliabilityPolicy] | None = None
        self.silence = ""
        self.poll()

    def poll(self) -> None:
        """Follow the publishers as they come and go, and keep `silence` true."""
        publishers = self._node.get_publishers_info_by_topic(self._topic)
        cameras = [publisher for publisher in publishers if publisher.topic_type in _TYPES]
        if cameras:
            self.silence = f"{self._topic} has a publisher, but no images are arriving"
            offered = {camera.qos_profile.reliability for camera in cameras}
            reliable = offered == {ReliabilityPolicy.RELIABLE}
            reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
            self._subscribe(_TYPES[cameras[0].topic_type], reliability)
        elif publishers:
            self.silence = f"{self._topic} carries {publishers[0].topic_type}, not images"
        else:
            self.silence = f"nothing publishes {self._topic}; {self._advice()}"
            if self._kind is None:  # for publishers that wait for a subscriber
                guess = CompressedImage if self._topic.endswith("/compressed") else Image
                self._subscribe(guess, ReliabilityPolicy.BEST_EFFORT)

    def _advice(self) -> str:
        others = [
            name
            for name, types in self._node.get_topic_names_and_types()
            if _TYPES.keys() & set(types)
            and name != self._topic
            and not name.endswith("/tracker/image")
        ]
        if others:
            return f"set image_topic to one of: {', '.join(others[:8])}"
        return "start the camera's driver, or set source to a webcam"

    def _subscribe(self, message_type: type, reliability: ReliabilityPolicy) -> None:
        if self._kind == (message_type, reliability):
            return
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        self._kind = message_type, reliability
        qos = QoSProfile(depth=2, reliability=reliability)
        self._subscription = self._node.create_subscription(
            message_type, self._topic, self._on_image, qos
        )

    def _on_image(self, image: Image | CompressedImage) -> None:
        if isinstance(image, Image):
            self._deliver(image.header, lambda: decode_raw(image))
        else:
            self._deliver(image.header, lambda: decode_compressed(image.data))

    def close(self) -> None:
        pass


class CameraFeed:
    """Reads a webcam on a thread, and opens it again if it is unplugged. Plays a video once."""

    def __init__(self, node: Node, settings: TrackerSettings, deliver: Deliver) -> None:
        self._open = lambda: Camera(settings.source, settings.width, settings.height)
        self._clock, self._deliver = node.get_clock(), deliver
        self.silence = f"{settings.source} has given no image yet"
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, args=[self._open()], daemon=True)
        self._thread.start()

    def _run(self, first: Camera) -> None:
        camera: Camera | None = first
        while not self._closing.is_set():
            try:
                camera = camera or self._open()
                self._play(camera)
            except InputError as error:
                self.silence = str(error)
            if camera:
                camera.close()
                camera = None
            self._closing.wait(None if first.is_file else 1.0)

    def _play(self, camera: Camera) -> None:
        due = time.monotonic()
        while not self._closing.wait(max(due - time.monotonic(), 0)):
            self._stamp_and_deliver(camera.read())
            if camera.is_file:
                due += 1 / camera.rate

    def _stamp_and_deliver(self, frame: Frame) -> None:
        self._deliver(Header(stamp=self._clock.now().to_msg(), frame_id="camera"), lambda: frame)

    def poll(self) -> None:
        pass

    def close(self) -> None:
        self._closing.set()
        self._thread.join(2)
