"""The settings of the built-in arm and camera."""

from dataclasses import dataclass

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting


@dataclass(frozen=True, kw_only=True)
class SimSettings(Settings):
    seed: int = setting(0, help="draws the hidden arm and camera", low=0)
    joints: tuple[str, ...] = setting(("shoulder", "elbow"), help="a name for each joint")
    joint_rate: float = setting(100.0, help="joint states a second", unit="Hz", low=1, high=2000)
    servo_lag: float = setting(0.04, help="the servos' time constant", unit="s", low=0, high=2)
    encoder_steps: int = setting(4096, help="steps a turn; 0 is exact", low=0)
    reversed_joints: tuple[int, ...] = setting(
        (-1,), help="joints that turn backward, counted from 1; -1 draws them, 0 is none", low=-1
    )
    wear: float = setting(1.0, help="encoder error and sag: 0 is sound, 1 is worn", low=0, high=10)
    backlash: float = setting(
        -1.0, help="play in each joint; -1 draws 0.009-0.021 times wear", unit="rad", low=-1, high=1
    )
    droop: float = setting(
        0.0,
        help="above 0 the arm is vertical, and held out level, its shoulder gives this much",
        unit="rad",
        low=0,
        high=0.5,
    )
    stiction: float = setting(
        0.0, help="a joint stays put while this near its goal", unit="rad", low=0, high=0.5
    )
    blocked: bool = setting(False, help="the arm cannot move")
    tool_offset: tuple[float, ...] = setting(
        (0.0, 0.0), help="moves the marker along and across the last link", unit="m"
    )
    joint_slip: float = setting(0.0, help="turns the last joint on its shaft", unit="rad")
    camera_rate: float = setting(30.0, help="frames a second", unit="Hz", low=1, high=500)
    camera_tilt: float = setting(
        -1.0, help="from overhead; -1 draws up to 0.52", unit="rad", low=-1, high=1.2
    )
    camera_shift: tuple[float, ...] = setting((0.0, 0.0), help="moves the camera", unit="m")
    mirrored: str = setting("drawn", help="image flipped", choices=("drawn", "always", "never"))
    distortion: float = setting(-1.0, help="barrel; -1 draws 0.03-0.2", low=-1, high=1)
    noise: float = setting(0.5, help="on each axis of a detection", unit="px", low=0)
    outliers: float = setting(0.0, help="share of wild detections", low=0, high=1)
    camera_delay: float = setting(0.05, help="from capture to arrival", unit="s", low=0, high=10)
    stamp_error: float = setting(0.0, help="added to each frame's stamp", unit="s")
    lights: bool = setting(True, help="false blinds the camera")
    hidden_area: tuple[float, ...] = setting(
        (), help="left, top, right, bottom of a part of the image that is covered", unit="px"
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for name, lengths in ("tool_offset", {2}), ("camera_shift", {2}), ("hidden_area", {0, 4}):
            if len(getattr(self, name)) not in lengths:
                raise InputError(f"{name} needs {max(lengths)} values, not {getattr(self, name)}")
        if not self.joints or max(self.reversed_joints, default=0) > len(self.joints):
            raise InputError(f"joints names {len(self.joints)}; reversed_joints needs more")


#: Settings that fix the size or the timers of a simulator. The rest may change while it runs.
FIXED = ("seed", "joints", "joint_rate", "camera_rate")
