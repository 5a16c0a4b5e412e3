"""The conversions between Gazebo's messages and ROS's that our world needs."""

import array
from collections.abc import Callable
from typing import Any, NamedTuple

from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, PoseStamped, Quaternion
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Float64, Header

from arm_learning.errors import InputError
from arm_learning.sim.bridge_settings import BridgedTopic

# By the numbers of gz.msgs.PixelFormatType.
_ENCODINGS = {1: "mono8", 2: "mono16", 3: "rgb8", 4: "rgba8", 5: "bgra8", 8: "bgr8"}


class Conversion(NamedTuple):
    """`convert` gives a ROS message, or the fields of a Gazebo message."""

    ros_type: type
    gz_name: str
    direction: str
    convert: Callable[[Any], Any]

    @property
    def key(self) -> tuple[str, str, str]:
        ros_name = f"{self.ros_type.__module__.split('.')[0]}/msg/{self.ros_type.__name__}"
        return ros_name, f"gz.msgs.{self.gz_name}", self.direction


def _time(time: Any) -> Time:
    return Time(sec=time.sec, nanosec=time.nsec)


def _header(header: Any) -> Header:
    frames = [item.value[0] for item in header.data if item.key == "frame_id" and item.value]
    return Header(stamp=_time(header.stamp), frame_id="".join(frames[:1]).replace("::", "/"))


def _joint_state(model: Any) -> JointState:
    return JointState(
        header=_header(model.header),
        name=[joint.name for joint in model.joint],
        position=[joint.axis1.position for joint in model.joint],
        velocity=[joint.axis1.velocity for joint in model.joint],
        effort=[joint.axis1.force for joint in model.joint],
    )


def _image(image: Any) -> Image:
    return Image(
        header=_header(image.header),
        width=image.width,
        height=image.height,
        step=image.step,
        encoding=_ENCODINGS.get(image.pixel_format_type, f"gz format {image.pixel_format_type}"),
        data=array.array("B", image.data),
    )


def _pose(pose: Any) -> PoseStamped:
    at, turn = pose.position, pose.orientation
    position = Point(x=at.x, y=at.y, z=at.z)
    orientation = Quaternion(x=turn.x, y=turn.y, z=turn.z, w=turn.w)
    return PoseStamped(
        header=_header(pose.header), pose=Pose(position=position, orientation=orientation)
    )


_CONVERSIONS = (
    Conversion(Clock, "Clock", "GZ_TO_ROS", lambda clock: Clock(clock=_time(clock.sim))),
    Conversion(JointState, "Model", "GZ_TO_ROS", _joint_state),
    Conversion(Image, "Image", "GZ_TO_ROS", _image),
    Conversion(PoseStamped, "Pose", "GZ_TO_ROS", _pose),
    Conversion(Float64, "Double", "GZ_TO_ROS", lambda number: Float64(data=number.data)),
    Conversion(Float64, "Double", "ROS_TO_GZ", lambda number: {"data": number.data}),
)


def conversion_for(topic: BridgedTopic) -> Conversion:
    wanted = topic.ros_type_name, topic.gz_type_name, topic.direction
    for conversion in _CONVERSIONS:
        if conversion.key == wanted:
            return conversion
    known = "; ".join(" ".join(conversion.key) for conversion in _CONVERSIONS)
    raise InputError(f"{' '.join(wanted)} needs ros_gz_bridge; this bridge knows only: {known}")
