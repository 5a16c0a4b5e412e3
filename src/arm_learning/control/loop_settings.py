"""The settings of the control loop."""

import math
from dataclasses import dataclass
from itertools import cycle

from arm_learning.control.limits import ArmLimits, look_like_degrees
from arm_learning.errors import InputError
from arm_learning.models.options import ModelOptions
from arm_learning.settings import setting


@dataclass(frozen=True, kw_only=True)
class LoopSettings(ArmLimits, ModelOptions):
    autostart: bool = setting(False, help="start enabled, and explore again after a change")
    encoders: bool = setting(True, help="false if joint states only repeat the commands")
    keep_out: tuple[float, ...] = setting(
        (), help="boxes of poses to stay out of: low and high of each joint, box by box", unit="rad"
    )
    reach_by: str = setting(
        "model",
        help="move by the learned inverse, the same with a straight hand path, or trial and error",
        choices=("model", "line", "trial"),
    )
    corrections: int = setting(
        5, help="most small moves that close a reach's last gap", low=0, high=20
    )
    tolerance: float = setting(
        0.0,
        help="error on new poses that counts as ready; 0 means near the noise",
        unit="hand's unit",
        low=0,
    )
    hand_speed: float = setting(
        0.0, help="speed along paths; 0 is the fastest even speed", unit="hand's unit/s", low=0
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        per_box = 2 * len(self.joints)
        if len(self.keep_out) % per_box:
            raise InputError(
                f"keep_out has {len(self.keep_out)} values, but each box needs {per_box}: "
                "a low and a high for each joint"
            )
        ranges = zip(self.keep_out[::2], self.keep_out[1::2], strict=True)
        for (low, high), (lowest, highest) in zip(ranges, cycle(self.limits)):
            if low >= high:
                raise InputError(f"keep_out has an inverted or empty range: {low:g} to {high:g}")
            out_of_reach = low > max(highest, math.pi) or high < min(lowest, -math.pi)
            if out_of_reach or look_like_degrees(low, high):
                raise InputError(
                    f"keep_out has the range {low:g} to {high:g}, which looks like degrees; "
                    "give radians"
                )
