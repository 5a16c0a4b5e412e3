"""A user's table in real time: an emulated arm, a camera over it, and a record of what is said."""

import math
import time
from array import array

import cv2
import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String
from std_srvs.srv import SetBool, Trigger

from arm_learning.checkup.config import with_values
from arm_learning.ros.node import stamp_of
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
        latched = QoSProfile(depth=50, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._states = ros.record(String, "learning/state", latched)
        self._reasons = ros.record(String, "learning/reason", latched)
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

    def wait_until(self, state):
        self.ros.wait_for(lambda: self.state == state, f"the state {state}", 120)

    def wait_until_ready(self):
        """When this process stalls, so does the emulated arm, and the learner rightly halts."""

        def halted():
            return self.state == "holding" and "~/explore" in self._reasons[-1].data

        self.ros.wait_for(lambda: self._reasons, "the learner")
        for _ in range(4):
            self.ros.wait_for(lambda: self.state == "ready" or halted(), "the state ready", 120)
            if self.state == "ready":
                return
            self.enable()
            self.ros.spin(0.5)
            if halted():
                self.ros.call(Trigger, "learner/explore")
                self.ros.spin(0.5)
        raise AssertionError(self._reasons[-1].data)

    def aim(self, target, until):
        """Send a target, again if a stall of this machine drops the reach, `until` something."""
        self.ros.wait_for(self._targets.get_subscription_count, "the learner's target topic")
        for _ in range(10):
            self.wait_until_ready()
            before = len(self._states)
            self._targets.publish(PointStamped(point=Point(x=target[0], y=target[1])))
            sent = time.monotonic()

            def since(before=before):
                return [state.data for state in self._states[before:]]

            def over(sent=sent):
                return self.state != "reaching" and (since() or time.monotonic() > sent + 2)

            self.ros.wait_for(lambda: until(since()) or over(), "the reach")
            if until(since()):
                return
        raise AssertionError(f"the learner stays {self.state}: {self._reasons[-1].data}")

    def reach(self, target):
        """The true miss."""
        self.aim(target, lambda states: states[:2] == ["reaching", "ready"])
        self.ros.spin(0.4)
        return math.dist(self.hand(), target)

    def start_long_reach(self, targets):
        """Returns the target, once the hand is on its way there."""
        start = self.hand()
        far = max(targets, key=lambda target: math.dist(target, start))
        self.aim(far, lambda _: math.dist(self.hand(), start) > 5)
        return far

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
