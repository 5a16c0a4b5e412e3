"""Keeps a stream's stamps in order, whatever its publisher does."""

import math

#: A stream that has been silent for longer than this is stale.
STALE_SECONDS = 0.25
_LEAP_SECONDS = 1.0


class StampGate:
    """Refuses duplicate, backward and leaping stamps, until they prove to be a new clock."""

    def __init__(self) -> None:
        self.stamp = -math.inf
        self.arrival = -math.inf
        #: Whether the last accepted stamp began a new clock.
        self.restarted = False
        self._refused = math.inf

    def fault(self, now: float, stamp: float) -> str | None:
        """Why this stamp is refused; None if it is accepted."""
        silence = now - self.arrival
        self.restarted = False
        if stamp == self.stamp:
            return "duplicate stamp"
        if not 0 < stamp - self.stamp <= silence + _LEAP_SECONDS:
            if silence <= STALE_SECONDS or not 0 < stamp - self._refused <= _LEAP_SECONDS:
                self._refused = stamp
                return "backward stamp" if stamp < self.stamp else "leaping stamp"
            self.restarted = True
        self.stamp, self.arrival, self._refused = stamp, now, math.inf
        return None
