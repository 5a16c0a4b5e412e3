"""What real servos add to `ArmBackend`: they start limp, and they can fail."""

from typing import Protocol

from arm_learning.control.backend import ArmBackend
from arm_learning.devices.servo_settings import ServoSettings


class ServoArm(ArmBackend, Protocol):
    """Any call but `close` may raise one of `PORT_ERRORS`."""

    #: Why the last `read` gave None.
    read_error: str
    #: A fault that needs a person: overload, heat, a loss of power.
    alarm: str | None

    def engage(self, now: float) -> list[float]:
        """Power the servos without moving them, and return the pose, or raise `InputError`."""

    def inspect(self) -> None:
        """Look at the next of the things that change slowly, such as one servo's heat."""

    def disengage(self) -> None:
        """No goals follow until the next `engage`. The servos keep holding."""

    def health(self) -> dict[str, str]:
        """Readings for the diagnostics. Safe to call from any thread."""


def open_arm(settings: ServoSettings) -> ServoArm:
    """Connect and check the servos, changing nothing. Raises `InputError`."""
    if settings.encoders:
        from arm_learning.devices.smart_arm import SmartArm

        return SmartArm(settings)
    from arm_learning.devices.firmata_arm import FirmataArm

    return FirmataArm(settings)
