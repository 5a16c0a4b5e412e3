"""What real servos add to `ArmBackend`: they start limp, and they can fail."""

from typing import Protocol

from arm_learning.control.backend import ArmBackend
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.devices.smart_registers import Originals


class ServoArm(ArmBackend, Protocol):
    """Any call but `close` may raise one of `PORT_ERRORS`."""

    #: Why the last `read` gave None.
    read_error: str
    #: A fault that needs a person: overload, heat, a loss of power.
    alarm: str | None

    def starting_goal(self, now: float) -> list[float]:
        """The goal that keeps the arm where it is. Changes nothing.

        Raises `InputError` if the servos may not be powered as they are.
        """

    def holds(self) -> bool:
        """Whether every servo is powered."""

    def engage(self, now: float) -> list[float]:
        """Power the servos at the `starting_goal` and return that, or raise `InputError`."""

    def check_writes(self) -> None:
        """Raise `InputError` unless every servo confirms a write, which changes nothing."""

    def inspect(self) -> None:
        """Look at the next of the things that change slowly, such as one servo's heat."""

    def disengage(self) -> None:
        """No goals follow until the next `engage`. The servos keep holding."""

    def health(self) -> dict[str, str]:
        """Readings for the diagnostics. Safe to call from any thread."""


def open_arm(settings: ServoSettings, originals: Originals | None = None) -> ServoArm:
    """Connect and check the servos, changing nothing. Raises `InputError`.

    Pass the same `originals` at each reconnection: a lost port leaves registers to be restored.
    """
    if settings.encoders:
        from arm_learning.devices.smart_arm import SmartArm

        return SmartArm(settings, {} if originals is None else originals)
    from arm_learning.devices.firmata_arm import FirmataArm

    return FirmataArm(settings)
