"""Sends one path to a running learner, and follows it to its end."""

import math
import os
import time
from collections.abc import Callable
from typing import Any

from geometry_msgs.msg import Point, PointStamped, PoseStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from std_msgs.msg import String
from std_srvs.srv import SetBool

from arm_learning.control.loop import EXPLORING, REACHING, READY
from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.ros.node import INPUT_QOS, LATCHED_QOS, OUTPUT_QOS
from arm_learning.ros.spin import Spinner, spinning
from arm_learning.ros.view_link import absolute_namespace, find_learners

_SETTLING_SECONDS = 2.0  # for a second learner to be discovered, before the first is taken
_MATCHING_SECONDS = 0.5  # for the learner to discover us too
_ANSWER_SECONDS = 10.0
_SILENT_SECONDS = 5.0


def send_path(
    points_about: Callable[[list[float]], Array],
    namespace: str | None,
    wait: float,
    in_mm: bool,
    tell: Callable[[str], None],
) -> str:
    """Draw the points, given where the hand is. Returns the learner's last word, if it is done."""
    with spinning([]) as spinner:
        node = Node(f"draw_{os.getpid()}", enable_rosout=False)
        spinner.executor.add_node(node)
        try:
            sender = _Sender(spinner, node, in_mm, *_choose_learner(spinner, node, namespace, wait))
            sender.await_ready(wait)
            return sender.draw(points_about(sender.hand), tell)
        finally:
            node.destroy_node()


def _wait(spinner: Spinner, done: Callable[[], object], seconds: float) -> bool:
    came = spinner.spin_until(lambda: bool(done()), seconds)
    if spinner.interrupted:
        raise KeyboardInterrupt
    return came


def _choose_learner(
    spinner: Spinner, node: Node, asked: str | None, wait: float
) -> tuple[str, str]:
    wanted = None if asked is None else absolute_namespace(asked)
    _wait(spinner, lambda: wanted in find_learners(node) if wanted else find_learners(node), wait)
    if wanted is None:
        _wait(spinner, lambda: False, _SETTLING_SECONDS)
    learners = find_learners(node)
    found = ", ".join(sorted(learners))
    if wanted is None and len(learners) > 1:
        raise InputError(f"several learners run ({found}): choose one with --namespace")
    wanted = wanted or found
    if wanted not in learners:
        place = wanted or f"ROS domain {os.environ.get('ROS_DOMAIN_ID', '0')}"
        raise InputError(f"no learner runs in {place}" + f"; found {found}" * bool(found))
    return wanted.rstrip("/"), learners[wanted]


class _Sender:
    def __init__(
        self, spinner: Spinner, node: Node, in_mm: bool, prefix: str, learner: str
    ) -> None:
        self._spinner, self._in_mm = spinner, in_mm
        self.hand: list[float] = []
        self._heard, self._frame = -math.inf, ""
        self._texts: dict[str, list[str]] = {"state": [""], "reason": [""], "notice": []}
        self._subscriptions = [
            node.create_subscription(
                String,
                f"{prefix}/learning/{topic}",
                lambda message, texts=texts: texts.append(message.data),
                OUTPUT_QOS if topic == "notice" else LATCHED_QOS,
            )
            for topic, texts in self._texts.items()
        ]
        node.create_subscription(PointStamped, f"{prefix}/predicted_hand", self._on_hand, INPUT_QOS)
        self._paths = node.create_publisher(Path, f"{prefix}/path{'_mm' * in_mm}", OUTPUT_QOS)
        self._enable: Any = node.create_client(SetBool, f"{prefix}/{learner}/enable")

    def _on_hand(self, message: PointStamped) -> None:
        self.hand = [message.point.x, message.point.y, message.point.z]
        self._heard, self._frame = time.monotonic(), message.header.frame_id

    @property
    def _state(self) -> str:
        return self._texts["state"][-1]

    def _is_ready(self) -> bool:
        return self._state == READY and bool(self.hand and self._paths.get_subscription_count())

    def await_ready(self, seconds: float) -> None:
        _wait(self._spinner, lambda: self._state and self._texts["reason"][-1], _ANSWER_SECONDS)
        if self._state in (READY, REACHING, EXPLORING):
            _wait(self._spinner, self._is_ready, max(seconds, _SETTLING_SECONDS))
            _wait(self._spinner, lambda: False, _MATCHING_SECONDS)
        if self._in_mm and self._state == READY and not self._paths.get_subscription_count():
            raise InputError("--mm needs a learner that was given a known_length")
        if not self._is_ready():
            state = f"{self._state or 'silent'} ({self._texts['reason'][-1]})"
            raise InputError(f"nothing was sent: the arm is not ready but {state}")

    def draw(self, points: Array, tell: Callable[[str], None]) -> str:
        path = Path()
        path.header.frame_id = "" if self._in_mm else self._frame
        for point in points.tolist():
            pose = PoseStamped()
            pose.pose.position = Point(**dict(zip("xyz", point, strict=False)))
            path.poses.append(pose)
        self._texts["notice"].clear()
        self._paths.publish(path)
        try:
            return self._outcome(tell)
        except KeyboardInterrupt:
            self._spinner.interrupted = False
            reply = self._enable.call_async(SetBool.Request(data=False))
            if self._spinner.spin_until(reply.done, _SETTLING_SECONDS):
                tell("the arm is stopped and disabled; call its ~/enable service to go on")
            else:
                tell("the learner did not answer, so THE ARM MAY STILL BE DRAWING")
            raise

    def _notice(self, *starts: str) -> str | None:
        return next((text for text in self._texts["notice"] if text.startswith(starts)), None)

    def _outcome(self, tell: Callable[[str], None]) -> str:
        _wait(self._spinner, lambda: self._notice("path accepted", "path refused"), _ANSWER_SECONDS)
        if not (accepted := self._notice("path accepted")):
            raise InputError(self._notice("path refused") or "the learner did not answer the path")
        tell(accepted)

        def ending() -> str | None:
            if time.monotonic() - self._heard > _SILENT_SECONDS:
                return "the learner has gone silent, so how the path ended is unknown"
            return self._notice("path finished", "path dropped")

        _wait(self._spinner, ending, math.inf)
        if finished := self._notice("path finished"):
            return finished
        last = ending()
        _wait(self._spinner, lambda: False, _MATCHING_SECONDS)
        raise InputError(f"{last}; the arm is {self._state} ({self._texts['reason'][-1]})")
