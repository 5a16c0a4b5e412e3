"""Works out safe limits from the poses that an arm is moved through by hand."""

import math
import statistics
from collections import deque
from collections.abc import Sequence

from arm_learning.errors import InputError

MARGIN = 0.05  # rad, kept clear of each end that was shown
_SHORTEST_TRAVEL = 0.3  # rad

Range = tuple[float, float]


class Travel:
    """`usable` is what each joint's servo accepts; give it only for encoders that wrap at ±π."""

    def __init__(self, joints: Sequence[str], usable: Sequence[Range] | None = None) -> None:
        self._joints, self._usable = joints, usable
        self._recent = [deque[float](maxlen=3) for _ in joints]
        self._ranges = [(math.inf, -math.inf)] * len(joints)

    def add(self, pose: Sequence[float]) -> None:
        for joint, (angle, recent) in enumerate(zip(pose, self._recent, strict=True)):
            if not math.isfinite(angle):
                continue
            if self._usable and recent:  # count on through the wrap, so that it shows
                near = statistics.median_low(recent)
                angle = near + math.remainder(angle - near, math.tau)
            recent.append(angle)
            if len(recent) == 3:  # one false reading must not widen a limit
                middle, (low, high) = statistics.median(recent), self._ranges[joint]
                self._ranges[joint] = min(low, middle), max(high, middle)

    def __str__(self) -> str:
        return "   ".join(
            f"{joint} {low:+.2f} to {high:+.2f}" if low <= high else f"{joint} not read yet"
            for joint, (low, high) in zip(self._joints, self._ranges, strict=True)
        )

    def limits(self) -> dict[str, list[float]]:
        """The `lower_limits` and `upper_limits` settings, or `InputError`."""
        lows, highs = [], []
        for index, (joint, (low, high)) in enumerate(zip(self._joints, self._ranges, strict=True)):
            if high - low < _SHORTEST_TRAVEL:
                raise InputError(
                    f"{joint} moved only {max(high - low, 0):.2f} rad; move each joint to both ends"
                )
            lowest, highest = self._usable[index] if self._usable else (-math.inf, math.inf)
            if self._usable:
                middle = math.remainder((low + high) / 2, math.tau)
                low, high = middle - (high - low) / 2, middle + (high - low) / 2
                if max(-low, high) > math.pi:
                    raise InputError(
                        f"the travel of {joint} crosses its encoder's wrap, and its middle reads "
                        f"{math.degrees(middle):.0f}°; refit the horn so that the middle reads "
                        "about 0°, or record only one side of the wrap"
                    )
            lows.append(math.ceil(max(low + MARGIN, lowest) * 100) / 100)
            highs.append(math.floor(min(high - MARGIN, highest) * 100) / 100)
            if lows[-1] >= highs[-1]:
                raise InputError(
                    f"{joint} was moved only outside its servo's own limits, "
                    f"{lowest:.2f} to {highest:.2f}"
                )
        return {"lower_limits": lows, "upper_limits": highs}
