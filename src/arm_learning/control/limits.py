"""What an arm is allowed to do. Every node that moves one shares these settings."""

from collections.abc import Sequence
from dataclasses import dataclass

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting

MAX_JOINTS = 100
_SECONDS_TO_FULL_SPEED = 0.2


@dataclass(frozen=True, kw_only=True)
class ArmLimits(Settings):
    joints: tuple[str, ...] = setting(help="names of the joints, from the base to the hand")
    lower_limits: tuple[float, ...] = setting(help="lowest safe angle of each joint", unit="rad")
    upper_limits: tuple[float, ...] = setting(help="highest safe angle of each joint", unit="rad")
    max_speed: float = setting(
        0.5, help="top speed of every joint", unit="rad/s", low=1e-3, high=50
    )
    max_acceleration: float = setting(
        0.0, help="top acceleration; 0 gives full speed in 0.2 s", unit="rad/s²", low=0, high=1e4
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.joints) <= MAX_JOINTS:
            raise InputError(f"joints must name 1 to {MAX_JOINTS} joints, not {len(self.joints)}")
        if len(set(self.joints)) < len(self.joints) or not all(self.joints):
            raise InputError(f"joints needs distinct, non-empty names, not {list(self.joints)}")
        for name in ("lower_limits", "upper_limits"):
            count = len(getattr(self, name))
            if count != len(self.joints):
                raise InputError(f"{name} has {count} values for {len(self.joints)} joints")
        for joint, (low, high) in zip(self.joints, self.limits, strict=True):
            if low >= high:
                raise InputError(
                    f"the limits of {joint} are inverted or empty: "
                    f"lower_limits has {low:g} and upper_limits has {high:g}"
                )
            if max(abs(low), abs(high)) > 13:
                raise InputError(
                    f"the limits of {joint}, {low:g} to {high:g}, look like degrees; give radians"
                )

    @property
    def limits(self) -> list[tuple[float, float]]:
        return list(zip(self.lower_limits, self.upper_limits, strict=True))

    def clipped(self, pose: Sequence[float]) -> list[float]:
        bounds = zip(pose, self.lower_limits, self.upper_limits, strict=True)
        return [min(max(angle, low), high) for angle, low, high in bounds]

    @property
    def acceleration(self) -> float:
        return self.max_acceleration or self.max_speed / _SECONDS_TO_FULL_SPEED
