"""The guard of a goal that can fall behind its stream, or get ahead of it."""

import math
from collections.abc import Sequence

from arm_learning.control.guard import Guard


class TrailingGuard(Guard):
    """Closes a gap without running backward, either now or after the stream has stopped."""

    #: The velocity of the stream by its own stamps, if it has one. Steps misjudge it in a backlog.
    stream_speeds: Sequence[float] = ()

    def _following(self, goal: Sequence[float], seconds: float) -> list[float]:
        wanted, goal = super()._following(goal, seconds), self._clipped(goal)
        overrun = self._speed**2 / self._acceleration  # a goal farther back than this has leapt
        for joint, velocity in enumerate(self.stream_speeds):
            toward, speed = math.copysign(1, velocity), abs(velocity)
            gap = (goal[joint] - self.position[joint]) * toward
            if speed and gap > -overrun:
                # The stream may begin to brake now, as hard as we can.
                fastest = self._stoppable(gap + speed**2 / (2 * self._acceleration), seconds)
                fastest = max(fastest, min(speed, gap / seconds))
                wanted[joint] = toward * min(max(wanted[joint] * toward, 0.0), fastest)
        return wanted
