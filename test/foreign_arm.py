"""An arm that shares nothing with our simulator, as a process of its own.

It is mirrored, has a reversed joint, and publishes best-effort, with its joints shuffled among
others. `truth` gives the noise-free hand; `fault` takes a word that breaks something.
"""

import cmath
import math
import random
from collections import deque

import rclpy
from geometry_msgs.msg import Point, PointStamped
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import String

JOINTS = ["base", "forearm"]
LIMITS = {"joints": JOINTS, "lower_limits": [-0.4, -2.0], "upper_limits": [2.3, 1.9]}


def hand(base, forearm):
    heading = 0.97 * base + 0.4
    return seen(cmath.rect(125, heading) + cmath.rect(85, heading - 1.03 * forearm + 0.2))


def seen(place):
    depth = 1 + 0.0004 * place.real - 0.0002 * place.imag
    return 330 - place.real / depth, 250 + 0.9 * place.imag / depth


class ForeignArm:
    def __init__(self, node):
        self.node, self.fault, self.draw = node, "", random.Random(0)
        self.pose = self.goal = [0.7, -0.6]
        self.frames, self.ticks = deque(), 0
        qos = qos_profile_sensor_data
        self.states = node.create_publisher(JointState, "joint_states", qos)
        self.hands = node.create_publisher(PointStamped, "hand_position", qos)
        self.truth = node.create_publisher(Point, "truth", qos)
        node.create_subscription(JointState, "joint_commands", self.on_command, qos)
        node.create_subscription(String, "fault", lambda m: setattr(self, "fault", m.data), 10)
        node.create_timer(0.01, self.tick)

    def on_command(self, message):
        self.goal = [message.position[message.name.index(name)] for name in JOINTS]

    def stamp(self):
        return self.node.get_clock().now().to_msg()

    def show(self, frame):
        self.hands.publish(frame)

    def tick(self):
        stamp = self.stamp()
        if self.fault != "blocked":
            self.pose = [x + 0.3 * (goal - x) for x, goal in zip(self.pose, self.goal, strict=True)]
        state = JointState(name=["forearm", "grip", "base"], velocity=[math.nan] * 3)
        state.header.stamp, state.position = stamp, [self.pose[1], 0.0, self.pose[0]]
        if self.fault != "mute":
            self.states.publish(state)
        self.ticks += 1
        if self.ticks % 3:
            return
        x, y = hand(*self.pose)
        self.truth.publish(Point(x=x, y=y))
        frame = PointStamped(point=Point(x=self.draw.gauss(x, 0.5), y=self.draw.gauss(y, 0.5)))
        frame.header.stamp, frame.header.frame_id = stamp, "webcam"
        self.frames.append(frame)
        if len(self.frames) > 3:
            late = self.frames.popleft()
            if self.fault != "dark":
                self.show(late)


if __name__ == "__main__":
    rclpy.init()
    arm = ForeignArm(rclpy.create_node("foreign_arm"))
    try:
        rclpy.spin(arm.node)
    except (KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
        rclpy.try_shutdown()
