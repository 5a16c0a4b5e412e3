"""Turns a ROS 2 bag (sqlite3 or MCAP) into a `Dataset`, by replaying it through the node's loop."""

import contextlib
import math
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.replay import Message, replay
from arm_learning.errors import InputError
from arm_learning.storage.column_names import AXES, RADIANS, Column
from arm_learning.storage.dataset import Dataset
from arm_learning.storage.source_options import SourceOptions

MAX_MESSAGES = 20_000_000

_JOINT_TYPES = ("sensor_msgs/msg/JointState",)
_HAND_TYPES = ("geometry_msgs/msg/PointStamped", "geometry_msgs/msg/PoseStamped")
# Topics of those types that a learner's run also has, and that are not measurements.
_NOT_MEASURED = ("joint_commands", "predicted_hand", "target", "goal", "clicked_point", "goal_pose")
_STILL = 0.02  # rad: a joint that stays within this is not part of the movement


def is_bag(path: Path) -> bool:
    if path.is_dir():
        return (path / "metadata.yaml").exists() or any(map(is_bag_file, path.iterdir()))
    return is_bag_file(path) or path.name == "metadata.yaml"


def is_bag_file(path: Path) -> bool:
    return path.suffix in (".db3", ".mcap")


def files_of(path: Path) -> list[Path]:
    """Every file that is read for `path`, be it a table or a bag."""
    folder = path.parent if path.name == "metadata.yaml" else path
    if not folder.is_dir():
        return [path, path.with_name("metadata.yaml")] if is_bag_file(path) else [path]
    return [file for file in folder.iterdir() if {".db3", ".mcap", ".yaml"} & {*file.suffixes}]


@contextlib.contextmanager
def open_bag(path: Path, options: SourceOptions) -> Iterator["Bag"]:
    """`InputError`s raised within the block get the bag's name put before them."""
    try:
        from rosbags.rosbag2 import Reader
    except ImportError:
        raise InputError("reading a bag needs the rosbags package: pip install rosbags") from None
    try:
        with contextlib.ExitStack() as stack:
            with _as_damage():
                reader = stack.enter_context(Reader(_storage_path(path)))
            yield Bag(reader, options)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error


class Bag:
    def __init__(self, reader: Any, options: SourceOptions) -> None:
        from rosbags.typesys import Stores, get_typestore

        if options.outputs or options.degrees:
            raise InputError("--outputs and --degrees are for tables; see --hand-topic and --dims")
        self._reader, self._joint_names = reader, options.inputs
        self.joint_topic = self._topic(options.joint_topic, _JOINT_TYPES, "joint", "joint_states")
        self.hand_topic = self._topic(options.hand_topic, _HAND_TYPES, "hand", "hand_position")
        topics = (self.joint_topic, self.hand_topic)
        self._connections = [c for c in reader.connections if c.topic in topics]
        count = sum(connection.msgcount for connection in self._connections)
        if count > MAX_MESSAGES:
            raise InputError(
                f"its two topics have {count:,} messages; the limit is {MAX_MESSAGES:,}"
            )
        #: What `read_samples` adds up to in its calls of `on_progress`.
        self.size = 2 * count
        # These types are the same in every ROS 2 release, so a bag need not define them.
        self._types = get_typestore(Stores.ROS2_HUMBLE)

    def read_samples(
        self,
        tell: Callable[[str], None],
        on_progress: Callable[[int], None],
        prismatic: Collection[int],
        dims: int | None,
    ) -> Dataset:
        ranges, hand_count, has_depth = self._survey(on_progress)
        names = self._moving_joints(ranges, tell)
        dims = dims or (3 if has_depth else 2)
        lower, upper = zip(*(ranges[name] for name in names), strict=True)
        settings = LoopSettings(joints=names, lower_limits=lower, upper_limits=upper, dims=dims)
        drops: Counter[str] = Counter()
        samples = replay(settings, self._messages(on_progress), drops)
        tell(
            f"replayed {self.joint_topic} and {self.hand_topic}: "
            f"{len(samples)} of {hand_count} hand positions became samples"
        )
        if drops:
            tell("skipped: " + ", ".join(f"{count} {why}" for why, count in drops.most_common()))
        if not samples:
            raise InputError(
                "no hand position could be paired with joint states: "
                "the two topics' stamps must overlap, on one clock"
            )
        times, angles, hands, directions, velocities = map(np.array, zip(*samples, strict=True))
        turns = [k + 1 not in prismatic for k in range(len(names))]
        return Dataset(
            [
                Column(name, name, RADIANS if turn else "m")
                for name, turn in zip(names, turns, strict=True)
            ],
            [Column.parse(axis) for axis in AXES[:dims]],
            turns,
            angles,
            hands,
            directions,
            velocities,
            times,
        )

    def _topic(self, asked: str, types: Sequence[str], role: str, usual: str) -> str:
        connections = self._reader.connections
        fitting = sorted({c.topic for c in connections if c.msgtype in types and c.msgcount})
        if asked:
            found = [topic for topic in fitting if topic.strip("/") == asked.strip("/")]
        else:
            found = [topic for topic in fitting if topic.rsplit("/")[-1] not in _NOT_MEASURED]
            found = [topic for topic in found if topic.rsplit("/")[-1] == usual] or found
        if len(found) == 1:
            return found[0]
        if found:
            raise InputError(f"choose the {role} topic with --{role}-topic: {' or '.join(found)}")
        listed = "".join(f"\n  {c.topic} ({c.msgtype}, {c.msgcount} messages)" for c in connections)
        raise InputError(
            f"the bag has no {role} topic {asked}".rstrip()
            + f" ({' or '.join(types)}). Its topics are:{listed or ' none'}"
        )

    def _messages(self, on_progress: Callable[[int], None]) -> Iterator[Message]:
        with _as_damage():
            for connection, arrival, data in self._reader.messages(self._connections):
                message: Any = self._types.deserialize_cdr(data, connection.msgtype)
                stamp = message.header.stamp.sec + message.header.stamp.nanosec * 1e-9
                if connection.topic == self.joint_topic:
                    yield arrival * 1e-9, stamp, message.name, message.position.tolist()
                else:
                    point = message.point if hasattr(message, "point") else message.pose.position
                    yield arrival * 1e-9, stamp, None, [point.x, point.y, point.z]
                on_progress(1)

    def _survey(
        self, on_progress: Callable[[int], None]
    ) -> tuple[dict[str, tuple[float, float]], int, bool]:
        """Each joint's range, the count of hand positions, and whether their z ever changes."""
        ranges: dict[str, tuple[float, float]] = {}
        depths: set[float] = set()
        hand_count = 0
        for _, _, names, values in self._messages(on_progress):
            if names is None:
                hand_count += 1
                if len(depths) < 2 and math.isfinite(values[2]):
                    depths.add(values[2])
            elif len(names) == len(values):
                for name, value in zip(names, values, strict=True):
                    if math.isfinite(value):
                        low, high = ranges.get(name, (value, value))
                        ranges[name] = min(low, value), max(high, value)
        return ranges, hand_count, len(depths) > 1

    def _moving_joints(
        self, ranges: dict[str, tuple[float, float]], tell: Callable[[str], None]
    ) -> tuple[str, ...]:
        for name in self._joint_names:
            if name not in ranges:
                known = ", ".join(ranges)
                raise InputError(f"{self.joint_topic} has no joint {name}; it has {known}")
        names = self._joint_names or tuple(ranges)
        if not names:
            raise InputError(f"{self.joint_topic} holds no joint positions")
        still = [name for name in names if ranges[name][1] - ranges[name][0] < _STILL]
        moving = tuple(name for name in names if name not in still)
        if still and (self._joint_names or len(moving) < 2):
            raise InputError(f"joint {', '.join(still)} never moved")
        if not self._joint_names:
            left_out = f" ({', '.join(still)} never moved)" if still else ""
            tell(f"joints, base first: {', '.join(moving)}{left_out}; --inputs chooses others")
        return moving


def _storage_path(path: Path) -> Path:
    """What rosbags opens: a folder with its metadata.yaml, or else the one storage file."""
    if path.name == "metadata.yaml":
        return path.parent
    if path.is_dir() and not (path / "metadata.yaml").exists():
        files = list(filter(is_bag_file, path.iterdir()))
        if len(files) > 1:
            raise InputError("it has no metadata.yaml; `ros2 bag reindex` rebuilds that")
        return files[0]
    return path


@contextlib.contextmanager
def _as_damage() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # from rosbags, SQLite, YAML or a decompressor
        raise InputError(f"the bag is damaged or unfinished ({error})") from error
