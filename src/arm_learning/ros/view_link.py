"""Finds the learner for the live window, with a node that the GUI's timer polls."""

import math
import os
import time

import rclpy
from rclpy.exceptions import InvalidNamespaceException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.validate_namespace import validate_namespace

from arm_learning.errors import InputError
from arm_learning.ros.learner_client import LearnerClient
from arm_learning.ros.markers import SCENE_TOPIC
from arm_learning.views.link import News, Status

_SETTLING_SECONDS = 2.0  # for a second learner to be discovered, before the first is taken
_MOST_MESSAGES_A_POLL = 50
_GONE = "The learner has stopped. Waiting for its return."


def find_learners(node: Node) -> dict[str, str]:
    """The node name of the learner in each namespace that has one."""
    learners = {}
    for topic, _ in node.get_topic_names_and_types():
        if topic.endswith(f"/{SCENE_TOPIC}"):
            for publisher in node.get_publishers_info_by_topic(topic):
                if "UNKNOWN" not in publisher.node_name:  # its name comes later than its topic
                    learners[topic.removesuffix(f"/{SCENE_TOPIC}") or "/"] = publisher.node_name
    return learners


class ViewLink:
    """With no `namespace`, it takes the only learner. It never moves on to another by itself."""

    def __init__(self, namespace: str | None = None) -> None:
        self._wanted = None if namespace is None else absolute_namespace(namespace)
        self._context = rclpy.Context()
        self._context.init([])
        self._node = Node(f"view_{os.getpid()}", context=self._context, enable_rosout=False)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self._node)
        self.learners: dict[str, str] = {}
        self._learner: LearnerClient | None = None
        self._found_at, self._next_look = math.inf, -math.inf

    def choose(self, namespace: str) -> None:
        if self._learner is not None:
            self._learner.close()
        self._wanted, self._learner, self._next_look = namespace, None, -math.inf

    def poll(self) -> News:
        if time.monotonic() >= self._next_look:
            self._look_around(time.monotonic())
        if self._learner is None:
            return News(Status("", "searching", self._why_searching()))
        for _ in range(_MOST_MESSAGES_A_POLL):
            handled = self._learner.handled
            for _ in range(2):  # a spin that ends one round of callbacks does not look for more
                self._executor.spin_once(timeout_sec=0)
            if self._learner.handled == handled:
                break
        news = self._learner.take_news()
        if self._wanted not in self.learners:
            return news._replace(status=news.status._replace(state="gone", reason=_GONE))
        return news

    def request(self, action: str) -> None:
        if self._learner is not None:
            self._learner.request(action)

    def reach(self, target: list[float]) -> None:
        if self._learner is not None:
            self._learner.reach(target)

    def close(self) -> None:
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.try_shutdown()

    def _look_around(self, now: float) -> None:
        self._next_look = now + (0.25 if self._learner is None else 1.0)
        learners = find_learners(self._node)
        if learners != self.learners:
            self.learners, self._found_at = learners, now
        if self._wanted is None and len(learners) == 1 and now - self._found_at > _SETTLING_SECONDS:
            (self._wanted,) = learners
        if self._learner is None and self._wanted is not None and self._wanted in learners:
            self._learner = LearnerClient(self._node, self._wanted, learners[self._wanted])

    def _why_searching(self) -> str:
        found = ", ".join(sorted(self.learners))
        if self._wanted is not None:
            return f"No learner runs in {self._wanted}." + f" Found: {found}." * bool(found)
        if len(self.learners) > 1:
            return f"Several learners run: {found}. Choose one by its namespace."
        if self.learners:
            return f"Found {found}; making sure that it is the only one."
        return f"No learner runs in ROS domain {os.environ.get('ROS_DOMAIN_ID', '0')} yet."


def absolute_namespace(namespace: str) -> str:
    absolute = "/" + namespace.strip("/")
    try:
        validate_namespace(absolute)
    except InvalidNamespaceException as error:
        raise InputError(f"{namespace!r} is not a ROS namespace: {error}") from error
    return absolute
