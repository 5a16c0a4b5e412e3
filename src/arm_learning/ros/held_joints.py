"""The commands for a controller's joints that are not ours. Needs no rclpy."""

import math
from collections.abc import Mapping, Sequence

_UNMOVED = 0.01  # rad


class HeldJoints:
    """A loaded joint rests short of its command, so commanding its measured position would let it
    sink with every stream. It keeps its command, unless something else has moved it."""

    def __init__(self) -> None:
        self._measured: dict[str, float] = {}
        self._commands: dict[str, float] = {}
        self._rests: dict[str, float] = {}  # where each was when it was last commanded

    def see(self, names: Sequence[str], positions: Sequence[float]) -> None:
        if len(names) == len(positions):
            named = zip(names, positions, strict=True)
            self._measured.update(each for each in named if math.isfinite(each[1]))

    def forget(self) -> None:
        """Another controller has had the joints."""
        self._measured.clear()
        self._rests.clear()

    def unknown(self, joints: Sequence[str]) -> list[str]:
        return [joint for joint in joints if joint not in self._measured]

    def take_over(self, joints: Sequence[str], reference: Mapping[str, float]) -> None:
        """A stream begins. `reference` has the commands in force, if the controller tells them."""
        for joint in joints:
            if joint in reference:
                self._commands[joint] = reference[joint]
            elif abs(self._measured[joint] - self._rests.get(joint, math.inf)) > _UNMOVED:
                self._commands[joint] = self._measured[joint]

    def commands(self, joints: Sequence[str]) -> dict[str, float]:
        """What to send now."""
        self._rests.update((joint, self._measured[joint]) for joint in joints)
        return {joint: self._commands[joint] for joint in joints}
