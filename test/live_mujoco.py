"""A MuJoCo arm and its camera on a probe node, with `learner_node` as a process of its own."""

import dataclasses
import math
import time

import numpy as np
from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from std_srvs.srv import SetBool

from arm_learning.ros.node import INPUT_QOS, LATCHED_QOS, stamp_of
from arm_learning.sim.camera import SimCamera
from arm_learning.sim.samples import random_poses
from arm_learning.sim.settings import SimSettings
from mujoco_arm import MujocoArm


class LiveMujoco:
    def __init__(self, graph, physics, seed, **learner_settings):
        self.graph, node = graph, graph.node
        self.arm = MujocoArm(SimSettings(seed=seed), physics)
        self._camera = SimCamera(self.arm)
        #: The commands so far, and how far the arm has been past a limit.
        self.commands, self.beyond_limits = [], 0.0
        self.states = graph.record(String, "learning/state", LATCHED_QOS)
        self.notices = graph.record(String, "learning/notice")
        self._joints = node.create_publisher(JointState, "joint_states", 10)
        self._hands = node.create_publisher(PointStamped, "hand_position", 10)
        node.create_subscription(JointState, "joint_commands", self._on_command, INPUT_QOS)
        node.create_timer(0.01, self._publish)
        node.create_timer(1 / 30, lambda: self._camera.capture(time.time()))
        low, high = self.arm.truth.limits.T.tolist()
        arm = {"joints": self.arm.settings.joints, "lower_limits": low, "upper_limits": high}
        self.learner = graph.start("learner_node", **arm, **learner_settings)
        self._targets = graph.publisher(PointStamped, "target")
        self.until("waiting")

    def _on_command(self, message):
        self.commands.append(list(message.position))
        self.arm.write(time.time(), message.position)

    def _publish(self):
        now = time.time()
        state = JointState(name=self.arm.settings.joints, position=self.arm.read(now))
        state.header.stamp = stamp_of(now)
        self._joints.publish(state)
        beyond = np.abs(self.arm.shafts) - self.arm.physics.limits
        self.beyond_limits = max(self.beyond_limits, beyond.max())
        for stamp, (x, y) in self._camera.arrivals(now):
            hand = PointStamped(point=Point(x=x, y=y))
            hand.header.stamp = stamp_of(stamp)
            self._hands.publish(hand)

    @property
    def state(self):
        return self.states[-1].data if self.states else ""

    def until(self, state, seconds=90):
        self.graph.wait_for(lambda: self.state == state, state, seconds)

    def enable(self, on=True):
        reply = self.graph.call(SetBool, "learner/enable", data=on)
        assert reply.success, reply.message

    def targets(self, count, seed):
        poses = random_poses(self.arm.truth, count, np.random.default_rng(seed))
        return self.arm.truth.hand(0.9 * poses).tolist()

    def reach(self, target, lights):
        """The true miss, in pixels."""
        self.arm.configure(dataclasses.replace(self.arm.settings, lights=lights))
        self._targets.publish(PointStamped(point=Point(x=target[0], y=target[1])))
        self.until("reaching", 10)
        self.graph.wait_for(lambda: self.state != "reaching", "the reach to end")
        return math.dist(self.arm.hand(time.time()), target)

    def sinking(self, enables):
        """How far the arm ends from where it was, in radians."""
        before = self.arm.shafts
        for _ in range(enables):
            self.enable(False)
            self.until("waiting")
            self.enable()
            self.until("ready")
        self.graph.spin(0.5)
        return np.abs(self.arm.shafts - before).max()
