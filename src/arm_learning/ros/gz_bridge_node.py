"""Stands in for ros_gz_bridge, on Gazebo's Python bindings, and reads the same file."""

import importlib
import threading
from pathlib import Path
from typing import Any

from rclpy.exceptions import InvalidTopicNameException

from arm_learning.errors import InputError
from arm_learning.ros.gz_messages import conversion_for
from arm_learning.ros.node import ConfiguredNode
from arm_learning.ros.spin import run_node
from arm_learning.sim.bridge_settings import BridgedTopic, BridgeSettings, read_bridged_topics
from arm_learning.sim.gazebo import find_bindings
from arm_learning.storage.share import config_path


class GzBridgeNode(ConfiguredNode[BridgeSettings]):
    """Gazebo's messages are converted and published on Gazebo's own thread."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__("gz_bridge", BridgeSettings, **node_options)
        path = Path(self.settings.config_file or config_path("gazebo_bridge.yaml"))
        topics = read_bridged_topics(path)
        transport, self._messages = find_bindings()
        self._gazebo = importlib.import_module(transport).Node()
        self._publishing, self._parked = threading.Lock(), threading.Event()
        self._closed = False
        try:
            for topic in topics:
                self._bridge(topic)
        except (InputError, InvalidTopicNameException) as error:
            self.close()
            raise InputError(f"cannot bridge {topic.gz_topic_name}: {error}") from error

    def _bridge(self, topic: BridgedTopic) -> None:
        ros_type, gz_name, direction, convert = conversion_for(topic)
        module = importlib.import_module(f"{self._messages}.{gz_name.lower()}_pb2")
        gz_type = getattr(module, gz_name)
        if direction == "ROS_TO_GZ":
            to_gazebo = self._gazebo.advertise(topic.gz_topic_name, gz_type)
            self.create_subscription(
                ros_type,
                topic.ros_topic_name,
                lambda message: to_gazebo.publish(gz_type(**convert(message))),
                topic.subscriber_queue,
            )
            accepted = to_gazebo.valid()
        else:
            to_ros: Any = self.create_publisher(
                ros_type, topic.ros_topic_name, topic.publisher_queue
            )

            def forward(message: Any) -> None:
                with self._publishing:
                    if not self._closed and (not topic.lazy or to_ros.get_subscription_count()):
                        to_ros.publish(convert(message))
                if self._closed:
                    self._parked.set()
                    threading.Event().wait()

            accepted = self._gazebo.subscribe(gz_type, topic.gz_topic_name, forward)
        if not accepted:
            raise InputError("Gazebo does not accept that topic name")

    def close(self) -> None:
        """Park Gazebo's thread for good, so use this only on the way out of the process.

        Unsubscribing while a message comes in can deadlock on the GIL, and a message that comes
        while Python exits aborts the process.
        """
        with self._publishing:
            self._closed = True
        self._parked.wait(0.5)


def main() -> int:
    return run_node(GzBridgeNode)
