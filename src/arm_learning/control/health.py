"""What is wrong with the two input streams, in words for the user."""

from typing import NamedTuple

from arm_learning.control.pairing import Pairing
from arm_learning.control.stamps import STALE_SECONDS

_SPELL = 0.08  # s
_MOVING = 0.04  # rad/s: over a spell, two encoder steps


class Topics(NamedTuple):
    joints: str = "joint_states"
    hand: str = "hand_position"


class InputHealth:
    """Each method gives a problem, or None."""

    def __init__(self, pairing: Pairing, topics: Topics) -> None:
        self._pairing, self._topics = pairing, topics

    def joints(self, now: float) -> str | None:
        joints, topic = self._pairing.joints, self._topics.joints
        if joints.in_conflict(now):
            return f"a second node publishes the same joints on {topic}"
        return joints.why_silent(topic) if now - joints.arrival > STALE_SECONDS else None

    def starting_pose(self, now: float) -> str | None:
        """A stream starts from the measured pose, so that must be no glitch, and stay put."""
        joints = self._pairing.joints
        if now - joints.last_jump < STALE_SECONDS:
            return f"the readings on {self._topics.joints} jump"
        return "the arm is moving" if joints.drift(_SPELL) > _MOVING * _SPELL else None

    def camera(self, now: float) -> str | None:
        camera = self._pairing.camera
        return None if camera.sees(now) else camera.why_silent(self._topics.hand)

    def clocks(self) -> str | None:
        return self._pairing.clock.problem(*self._topics)

    def everything(self, now: float) -> str | None:
        return "; ".join(filter(None, (self.joints(now), self.camera(now)))) or self.clocks()
