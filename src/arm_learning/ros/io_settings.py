"""Where the learner's commands go and its hand positions come from. Needs no rclpy."""

import re
from dataclasses import dataclass

from arm_learning.control.limits import ArmLimits
from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting

# The topic of each kind of controller, under its node's name.
CONTROLLER_TOPICS = {"forward_position": "commands", "joint_trajectory": "joint_trajectory"}

_ROS_NAME = re.compile(r"(~?/)?[A-Za-z_]\w*(/[A-Za-z_]\w*)*", re.ASCII)
_FIELD_PATH = re.compile(r"([a-z]\w*(\[\d+\])?)(\.[a-z]\w*(\[\d+\])?)*", re.ASCII)


def _check_ros_name(name: str, value: str) -> None:
    if not _ROS_NAME.fullmatch(value):
        raise InputError(f"{name} is {value!r}, which is not a ROS name such as /arm/camera")


@dataclass(frozen=True, kw_only=True)
class CommandSettings(ArmLimits):
    command_output: str = setting(
        "joint_commands",
        help="what takes the commands: our own topic, or a kind of ros2_control controller",
        choices=("joint_commands", *CONTROLLER_TOPICS),
    )
    controller: str = setting(
        "", help="node name of the ros2_control controller, such as /arm_controller"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.command_output == "joint_commands":
            if self.controller:
                raise InputError(
                    f"controller is {self.controller}, so command_output must say what it is: "
                    "forward_position or joint_trajectory"
                )
        elif not self.controller:
            raise InputError(
                f"command_output is {self.command_output}, so controller must name the "
                "controller; `ros2 control list_controllers` lists them"
            )
        else:
            _check_ros_name("controller", self.controller)

    @property
    def command_topic(self) -> str:
        if self.controller:
            return f"{self.controller}/{CONTROLLER_TOPICS[self.command_output]}"
        return "joint_commands"


@dataclass(frozen=True, kw_only=True)
class HandInputSettings(Settings):
    hand_topic: str = setting("hand_position", help="topic that carries the hand, of any type")
    hand_field: str = setting(
        "", help="where its messages hold the hand, such as pose.position; empty finds it"
    )
    hand_marker_id: int = setting(
        -1, help="id of the hand's marker in an array of detections; -1 for none", low=-1
    )
    hand_frame: str = setting("", help="TF frame of the hand, used in place of hand_topic")
    hand_reference_frame: str = setting("", help="fixed TF frame in which hand_frame is measured")

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_ros_name("hand_topic", self.hand_topic)
        if self.hand_field and not _FIELD_PATH.fullmatch(self.hand_field):
            raise InputError(
                f"hand_field is {self.hand_field!r}, but must be a path such as "
                "pose.position or poses[0].position"
            )
        if bool(self.hand_frame) != bool(self.hand_reference_frame):
            raise InputError("hand_frame and hand_reference_frame must be given together")
        if self.hand_frame and self.hand_frame == self.hand_reference_frame:
            raise InputError(f"hand_frame and hand_reference_frame are both {self.hand_frame}")
