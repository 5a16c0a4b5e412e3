"""The parameters of `learner_node`. Needs no rclpy."""

from dataclasses import dataclass

from arm_learning.control.loop_settings import LoopSettings
from arm_learning.models.options import METHODS
from arm_learning.ros.io_settings import CommandSettings, HandInputSettings
from arm_learning.ros.network import NetworkSettings
from arm_learning.settings import setting


@dataclass(frozen=True, kw_only=True)
class LearnerSettings(LoopSettings, CommandSettings, HandInputSettings, NetworkSettings):
    compare: tuple[str, ...] = setting(
        (), help="other methods to run on the same samples, with curves", choices=METHODS
    )
    state_dir: str = setting(
        "", help="folder for the model and logs; empty is arm_learning/<namespace> in the ROS home"
    )
    run_dir: str = setting("", help="folder for this run's log; empty is a new one in state_dir")
    start_fresh: bool = setting(False, help="resume no saved model unless state_dir is given")
    marker_frame: str = setting(
        "", help="TF frame of hand positions in metres, for RViz; empty draws a 1 m panel"
    )
