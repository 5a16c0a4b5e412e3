"""The small interface behind which the simulator and real servos look alike."""

from collections.abc import Sequence
from typing import Protocol


class ArmBackend(Protocol):
    """An arm that takes joint positions. Radians, in the order of the `joints` setting."""

    def read(self, now: float) -> Sequence[float] | None:
        """The measured angles, or None if they could not be read."""

    def write(self, now: float, angles: Sequence[float]) -> None:
        """Set the goal. It has passed the guard."""

    def close(self) -> None:
        """Leave the arm still, and free the device."""
