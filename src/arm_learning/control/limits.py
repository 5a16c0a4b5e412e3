"""What an arm is allowed to do. Every node that moves one shares these settings."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting

MAX_JOINTS = 100
_SECONDS_TO_FULL_SPEED = 0.2
_FASTEST = 8.0  # rad/s: more than a cheap servo can do, and less than anybody asks in degrees
_FARTHEST = 13.0  # rad: two turns
_SLIGHTLY_OUTSIDE = 0.2  # rad: what droop, and the way from a limit to its hard stop, add up to


def look_like_degrees(low: float, high: float) -> bool:
    """Beyond two turns, or beyond one in whole numbers, as radians seldom are."""
    farthest = max(abs(low), abs(high))
    return farthest > _FARTHEST or (farthest > math.tau and low % 1 == high % 1 == 0)


@dataclass(frozen=True, kw_only=True)
class ArmLimits(Settings):
    joints: tuple[str, ...] = setting(help="names of the joints, from the base to the hand")
    lower_limits: tuple[float, ...] = setting(help="lowest safe angle of each joint", unit="rad")
    upper_limits: tuple[float, ...] = setting(help="highest safe angle of each joint", unit="rad")
    max_speed: float = setting(
        0.5, help=f"top speed of every joint, {_FASTEST:g} at most", unit="rad/s", low=1e-3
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
            if look_like_degrees(low, high):
                raise InputError(
                    f"the limits of {joint}, {low:g} to {high:g}, look like degrees; give radians"
                )
        if self.max_speed > _FASTEST:
            raise InputError(
                f"max_speed, {self.max_speed:g}, looks like degrees a second; give radians a "
                f"second ({math.radians(self.max_speed):.2g}), and at most {_FASTEST:g}"
            )

    @property
    def limits(self) -> list[tuple[float, float]]:
        return list(zip(self.lower_limits, self.upper_limits, strict=True))

    def clipped(self, pose: Sequence[float]) -> list[float]:
        bounds = zip(pose, self.lower_limits, self.upper_limits, strict=True)
        return [min(max(angle, low), high) for angle, low, high in bounds]

    def outside(self, pose: Sequence[float]) -> str | None:
        """Why the arm must not be driven from `pose`: nothing says that its way in is free."""
        for joint, angle, (low, high) in zip(self.joints, pose, self.limits, strict=True):
            beyond = max(low - angle, angle - high)
            if beyond > min(_SLIGHTLY_OUTSIDE, (high - low) / 2):
                wrapped = (angle - low) % math.tau <= high - low
                return (
                    f"{joint} is at {angle:.2f} rad, {beyond:.2f} outside its limits of {low:g} to "
                    f"{high:g}: "
                    + ("its reading may have wrapped by a turn" if wrapped else "move it inside")
                )
        return None

    @property
    def acceleration(self) -> float:
        return self.max_acceleration or self.max_speed / _SECONDS_TO_FULL_SPEED
