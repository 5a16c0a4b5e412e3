"""Whether the user still wants the arm to move. A request does not keep for ever."""

import math

_TO_START = 5.0  # s in which a request must take effect
#: Seconds after which somebody may have walked up to an arm that stands still.
LONGEST_HOLD = 2.0


class Permission:
    """With `autostart` it is given from the start, and never lapses."""

    def __init__(self, autostart: bool) -> None:
        self.enabled = self._lasting = autostart
        #: Whether the arm has been driven since it was enabled.
        self.used = False
        #: Why the permission has lapsed, if it has.
        self.lapsed: str | None = None
        self._since, self._patience = math.inf, _TO_START

    def grant(self, now: float) -> None:
        self.enabled, self.lapsed = True, None
        self._since, self._patience = now, _TO_START

    def withdraw(self) -> None:
        self.enabled, self.used, self.lapsed = False, False, None

    def use(self, now: float) -> None:
        self.used, self._since, self._patience = True, now, LONGEST_HOLD

    def lapses(self, now: float, hindrance: str) -> str | None:
        """Says why, if `hindrance` has by now kept the arm still for too long."""
        if self._lasting or self.lapsed or not self.enabled:
            return None
        self._since = min(self._since, now)  # time may go backward
        if now - self._since <= self._patience:
            return None
        what = "the arm was held for" if self.used else "the enable has lapsed, after"
        self.enabled = self.used
        self.lapsed = f"{what} over {self._patience:g} s: {hindrance}. Call ~/enable to go on"
        return self.lapsed
