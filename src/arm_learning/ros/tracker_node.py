"""Finds the hand's marker in each image, and turns clicks on the image into targets."""

import collections
import threading
import time
from collections.abc import Callable
from typing import Any

import cv2
from geometry_msgs.msg import Point, PointStamped
from std_msgs.msg import Header
from std_srvs.srv import SetBool, Trigger

from arm_learning.devices.images import Frame
from arm_learning.devices.tracker import Sighting, Tracker, check_inside
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError
from arm_learning.ros.image_feeds import CameraFeed, TopicFeed
from arm_learning.ros.node import ERROR, OK, OUTPUT_QOS, WARN, ConfiguredNode, steady_timer
from arm_learning.ros.spin import run_node
from arm_learning.ros.tracker_picture import TrackerPicture

_POLL_SECONDS = 0.5
_SILENT_SECONDS = 2.0
# A double click, or a second try at picking, must not become a target.
_DEAF_AFTER_PICK_SECONDS = 2.0


class TrackerNode(ConfiguredNode[TrackerSettings]):
    """Images are worked on by a thread, newest first, so that they never hold up the executor."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__("tracker", TrackerSettings, **node_options)
        cv2.setNumThreads(1)  # the work is too small to share out
        self.enabled = True
        self._tracker = Tracker(self.settings)
        self._tracking = threading.Lock()
        self._waiting: collections.deque[tuple[Header, Callable[[], Frame]]] = collections.deque(
            maxlen=1
        )
        self._wake, self._closing = threading.Event(), False
        self._latest: tuple[Header, Frame] | None = None
        self._verdict, self.status = (OK, "starting"), "starting"
        self.counts: collections.Counter[str] = collections.Counter()
        self._image_time, self._deaf_until = time.monotonic(), 0.0

        self._hands = self.create_publisher(PointStamped, "hand_position", OUTPUT_QOS)
        self._targets = self.create_publisher(PointStamped, "target", OUTPUT_QOS)
        self._picture = TrackerPicture(self)
        self.create_subscription(
            Point, "~/image_mouse_left", self._on_click, OUTPUT_QOS
        )  # reliable
        self.create_service(Trigger, "~/pick", self._on_pick)
        self.create_service(SetBool, "~/enable", self._on_enable)
        self._feed = (
            CameraFeed(self, self.settings, self._on_image)
            if self.settings.source
            else TopicFeed(self, self.settings.image_topic, self._on_image)
        )
        steady_timer(self, _POLL_SECONDS, self._poll)
        self._worker = threading.Thread(target=self._work, daemon=True)
        self._worker.start()

    def _on_image(self, header: Header, pixels: Callable[[], Frame]) -> None:
        self._image_time = time.monotonic()
        self.counts.update(images=1, skipped=len(self._waiting))
        self._waiting.append((header, pixels))
        self._wake.set()

    def _work(self) -> None:
        while self._wake.wait() and not self._closing:
            self._wake.clear()
            while self._waiting:
                try:
                    self._track(*self._waiting.pop())
                except (InputError, cv2.error) as error:
                    self.counts["refused"] += 1
                    self._verdict = ERROR, str(error)

    def _track(self, header: Header, pixels: Callable[[], Frame]) -> None:
        frame = pixels()
        with self._tracking:
            self._latest = header, frame
            sighting = self._tracker.update(frame)
        if not self.enabled:
            sighting = Sighting(None, "tracking is switched off by ~/enable")
        if sighting.position:
            x, y = sighting.position
            self._hands.publish(PointStamped(header=header, point=Point(x=x, y=y)))
            self.counts["seen"] += 1
        self._verdict = (
            (OK, "following the marker") if sighting.position else (WARN, sighting.reason)
        )
        self._picture.publish(header, frame, sighting)

    def _on_click(self, click: Point) -> None:
        try:
            with self._tracking:
                self._pick_or_reach(click.x, click.y)
        except InputError as error:
            self._tell(f"click ignored: {error}")

    def _pick_or_reach(self, x: float, y: float) -> None:
        if self._latest is None:
            raise InputError("no image has come yet")
        header, frame = self._latest
        if self._tracker.picking:
            name = self._tracker.pick(frame, x, y)
            self._deaf_until = time.monotonic() + _DEAF_AFTER_PICK_SECONDS
            self._tell(f"following the {name}; from now on, a click is a target")
        elif time.monotonic() < self._deaf_until:
            self._deaf_until = time.monotonic() + _DEAF_AFTER_PICK_SECONDS
            raise InputError("it came too soon after picking the marker")
        else:
            check_inside(frame, x, y)
            self._targets.publish(PointStamped(header=header, point=Point(x=x, y=y)))

    def _tell(self, note: str) -> None:
        self._picture.note(note)
        self.get_logger().info(note)

    def _on_pick(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self._tracker.picking = True
        response.success, response.message = True, "the next click picks the marker"
        return response

    def _on_enable(self, request: SetBool.Request, response: SetBool.Response) -> SetBool.Response:
        self.enabled, response.success = request.data, True
        return response

    def _poll(self) -> None:
        if not self._worker.is_alive():
            raise RuntimeError("the tracking thread has died")
        self._feed.poll()
        self._picture.poll()
        silent = time.monotonic() - self._image_time > _SILENT_SECONDS
        level, message = (WARN, self._feed.silence) if silent else self._verdict
        counts = {key: self.counts[key] for key in ("images", "seen", "skipped", "refused")}
        self.report(level, message, counts)
        if message not in (self.status, "starting") and self.enabled:
            self.status = message
            if level == OK:
                self.get_logger().info(message)
            else:
                self.get_logger().warning(message)

    def close(self) -> None:
        self._feed.close()
        self._closing = True
        self._wake.set()
        self._worker.join(2)


def main() -> int:
    return run_node(TrackerNode)
