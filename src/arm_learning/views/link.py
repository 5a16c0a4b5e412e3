"""What the live window needs from a running learner. `ros/view_link.py` provides it."""

from typing import NamedTuple, Protocol

from arm_learning.views.scene import Pose, Scene


class Status(NamedTuple):
    namespace: str  # empty until a learner is found
    state: str
    reason: str


class News(NamedTuple):
    """What has come since the last poll; None or empty if nothing of that kind has."""

    status: Status
    pose: Pose | None = None
    scene: Scene | None = None
    reply: str = ""


class Link(Protocol):
    def poll(self) -> News:
        """Never waits."""

    def request(self, action: str) -> None:
        """Ask the learner to `enable`, `stop`, `explore` or `reset`. A poll brings the reply."""

    def reach(self, target: list[float]) -> None: ...
