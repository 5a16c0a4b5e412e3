"""The settings of gz_bridge_node, and its file of topics in ros_gz_bridge's format."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting

MAX_BRIDGE_FILE_BYTES = 64 * 2**10


@dataclass(frozen=True, kw_only=True)
class BridgeSettings(Settings):
    config_file: str = setting(
        "", help="topics in ros_gz_bridge's format; if empty, config/gazebo_bridge.yaml"
    )


@dataclass(frozen=True, kw_only=True)
class BridgedTopic(Settings):
    """One entry of the file. As in ros_gz_bridge, any one name serves for both sides."""

    topic_name: str = setting("", help="the name on both sides")
    ros_topic_name: str = setting("", help="the name in ROS")
    gz_topic_name: str = setting("", help="the name in Gazebo")
    ros_type_name: str = setting(help="such as std_msgs/msg/Float64")
    gz_type_name: str = setting(help="such as gz.msgs.Double")
    direction: str = setting(help="GZ_TO_ROS or ROS_TO_GZ", choices=("GZ_TO_ROS", "ROS_TO_GZ"))
    publisher_queue: int = setting(10, help="depth of the ROS publisher", low=1, high=10_000)
    subscriber_queue: int = setting(10, help="depth of the ROS subscription", low=1, high=10_000)
    lazy: bool = setting(False, help="convert only while ROS has a subscriber")

    def __post_init__(self) -> None:
        super().__post_init__()
        if bool(self.topic_name) == bool(self.ros_topic_name or self.gz_topic_name):
            raise InputError("give either topic_name, or ros_topic_name and gz_topic_name")
        name = self.topic_name or self.ros_topic_name or self.gz_topic_name
        object.__setattr__(self, "ros_topic_name", self.ros_topic_name or name)
        object.__setattr__(self, "gz_topic_name", self.gz_topic_name or name)


def read_bridged_topics(path: Path) -> list[BridgedTopic]:
    try:
        if path.stat().st_size > MAX_BRIDGE_FILE_BYTES:
            raise InputError(f"it is over the limit of {MAX_BRIDGE_FILE_BYTES // 2**10} KiB")
        entries = yaml.safe_load(path.read_bytes())
        if not (isinstance(entries, list) and entries and all(map(_is_flat_mapping, entries))):
            raise InputError("it must be a list of topics, each with names, types and a direction")
        return [BridgedTopic.from_mapping(entry) for entry in entries]
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"cannot use the bridge's file {path}: {error}") from error


def _is_flat_mapping(entry: Any) -> bool:
    return isinstance(entry, dict) and all(isinstance(x, str | int) for x in entry.values())
