"""A user's table in real time: an emulated arm, a camera over it, and a record of what is said."""

import math
import time
from array import array

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import SetBool

from arm_learning.checkup.config import with_values
from arm_learning.ros.node import LATCHED_QOS, stamp_of
from arm_learning.storage.share import config_path


def edited_config(kind, folder, **changes):
    """A shipped config, with the changes that a user would make."""
    path = folder / "my_arm.yaml"
    path.write_text(with_values(config_path(f"{kind}.yaml").read_text("utf-8"), changes), "utf-8")
    return path


def picture(hand):
    frame = np.full((480, 640, 3), 120, np.uint8)
    centre = [round(16 * x) for x in hand]
    cv2.circle(frame, centre, 16 * 9, (30, 200, 40), -1, cv2.LINE_AA, 4)
    return frame


class Table:
    """`hand` gives the true hand in pixels. It is published as images, or else as positions."""

    def __init__(self, ros, hand, images=False):
        self.ros, self.hand, self.lights = ros, hand, True
        self._draw = np.random.default_rng(0)
        self._states = ros.record(String, "learning/state", LATCHED_QOS)
        self._diagnostics = ros.record(DiagnosticArray, "/diagnostics")
        self._targets = ros.node.create_publisher(PointStamped, "target", 10)
        kind, topic = (Image, "image_raw") if images else (PointStamped, "hand_position")
        self._camera = ros.node.create_publisher(kind, topic, 2)
        ros.node.create_timer(1 / 30, self._film if images else self._track)

    @property
    def state(self):
        return self._states[-1].data if self._states else None

    def said(self, words):
        return any(words in each.message for each in statuses(self._diagnostics))

    def enable(self):
        self.ros.call(SetBool, "learner/enable", data=True)

    def wait_until(self, state, seconds=120):
        self.ros.wait_for(lambda: self.state == state, f"the state {state}", seconds)

    def aim(self, target):
        self.wait_until("ready")
        self.ros.wait_for(self._targets.get_subscription_count, "the learner's target topic")
        message = PointStamped(point=Point(x=target[0], y=target[1]))
        for _ in range(20):  # a target is refused if the learner has just begun to hold
            self._targets.publish(message)
            deadline = time.monotonic() + 1
            self.ros.wait_for(
                lambda d=deadline: self.state == "reaching" or time.monotonic() > d, ""
            )
            if self.state == "reaching":
                return
        raise AssertionError(f"the learner stays {self.state}")

    def reach(self, target):
        """The true miss. A reach that a stall of this machine interrupts is asked for again."""
        while True:
            self.aim(target)
            self.ros.wait_for(lambda: self.state != "reaching", "the end of the reach")
            if self.state == "ready":
                self.ros.spin(0.2)
                return math.dist(self.hand(), target)

    def _track(self):
        if self.lights:
            x, y = self.hand() + self._draw.normal(0, 0.5, 2)
            message = PointStamped(point=Point(x=x, y=y))
            message.header.stamp = stamp_of(time.time())
            self._camera.publish(message)

    def _film(self):
        if self.lights:
            image = Image(height=480, width=640, encoding="rgb8", step=3 * 640)
            hand, image.header.stamp = self.hand(), stamp_of(time.time())
            image.data = array("B", picture(hand + self._draw.normal(0, 0.5, 2)).tobytes())
            self._camera.publish(image)


def statuses(diagnostics):
    return [status for message in diagnostics for status in message.status]
