"""`learner_node` as a process of its own, on real DDS."""

import cmath
import math
import signal
import time

import numpy as np
import pytest

pytest.importorskip("rclpy")

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from rcl_interfaces.srv import SetParameters
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64, String
from std_srvs.srv import SetBool, Trigger

import foreign_arm
from arm_learning import ArmModel
from arm_learning.ros.node import LATCHED_QOS, as_parameters, seconds_of
from arm_learning.storage.share import config_path
from foreign_arm import LIMITS

SPEED = 2.0


class Watch:
    def __init__(self, ros, namespace=""):
        self.ros, self.namespace = ros, namespace
        self.states = ros.record(String, f"{namespace}/learning/state", LATCHED_QOS)
        self.commands = ros.record(JointState, f"{namespace}/joint_commands")
        self.truth = ros.record(Point, f"{namespace}/truth")
        self._diagnostics = ros.record(DiagnosticArray, "/diagnostics")

    def until(self, state, seconds=60):
        self.ros.wait_for(lambda: self.states and self.states[-1].data == state, state, seconds)

    def until_said(self, text):
        def said():
            return any(text in s.message for d in self._diagnostics[-5:] for s in d.status)

        self.ros.wait_for(said, f"{text!r} on /diagnostics")

    def enable(self):
        assert self.ros.call(SetBool, f"{self.namespace}/learner/enable", data=True).success

    def send_target(self, target, topic="target"):
        publisher = self.ros.publisher(PointStamped, f"{self.namespace}/{topic}")
        self.ros.spin(0.3)
        publisher.publish(PointStamped(point=Point(x=target[0], y=target[1])))

    def reach(self, target, topic="target"):
        self.send_target(target, topic)
        self.until("reaching")
        self.until("ready")
        self.ros.spin(0.15)

    def miss(self, target):
        self.reach(target)
        return math.dist(target, (self.truth[-1].x, self.truth[-1].y))

    def assert_commands_were_safe(self):
        poses = np.array([message.position for message in self.commands])
        times = np.array([seconds_of(message.header.stamp) for message in self.commands])
        assert np.all((poses >= LIMITS["lower_limits"]) & (poses <= LIMITS["upper_limits"]))
        assert np.max(np.abs(np.diff(poses, axis=0)) / np.diff(times)[:, None]) <= SPEED * 1.01


def break_arm(ros, fault):
    ros.publisher(String, "/fault").publish(String(data=fault))
    ros.spin(0.6)


def test_it_learns_a_foreign_arm_reaches_blind_and_resumes_after_a_kill(ros, tmp_path):
    watch = Watch(ros)
    curves = {
        name: ros.record(Float64, f"/learning/{name}")
        for name in ("forward_error", "inverse_error", "reach_error", "samples")
    }
    rival = ros.record(Float64, "/learning/methods/trig/forward_error")
    predicted = ros.record(PointStamped, "/predicted_hand")
    ros.start_python(foreign_arm.__file__)
    settings = {**LIMITS, "max_speed": SPEED, "state_dir": str(tmp_path / "state")}
    learner = ros.start("learner_node", compare=["trig"], **settings)
    watch.until("waiting")
    ros.spin(1.0)
    assert not watch.commands
    watch.enable()
    watch.until("ready")
    assert list(watch.commands[0].position) == [0.7, -0.6]
    assert watch.miss(foreign_arm.hand(1.5, 1.0)) < 2
    ros.wait_for(lambda: all(curves.values()) and rival, "every curve")
    assert curves["forward_error"][-1].data < 2 and curves["reach_error"][-1].data < 2
    seen, true = predicted[-1].point, watch.truth[-1]
    assert math.dist((seen.x, seen.y), (true.x, true.y)) < 2
    assert predicted[-1].header.frame_id == "webcam"

    break_arm(ros, "dark")
    assert watch.miss(foreign_arm.hand(0.0, -1.5)) < 3
    saved = ros.call(Trigger, "/learner/save")
    assert saved.success and ArmModel.load(saved.message).samples > 100
    learner.stop(signal.SIGKILL)

    learner = ros.start("learner_node", **settings)
    watch.until("waiting")
    watch.states.clear()
    watch.enable()
    watch.until("ready", 10)
    assert "exploring" not in [state.data for state in watch.states]
    assert watch.miss(foreign_arm.hand(2.0, 0.8)) < 3

    watch.send_target((5000.0, 0.0))
    watch.until_said("out of reach")
    watch.send_target(foreign_arm.hand(-0.2, -1.0))
    watch.until("reaching")
    ros.spin(0.8)
    assert learner.stop() == 0
    ros.spin(0.3)
    last = np.array([message.position for message in watch.commands[-2:]])
    assert np.abs(last[1] - last[0]).max() < 0.004, "Ctrl-C ramps to rest"
    watch.assert_commands_were_safe()


def test_one_known_length_gives_targets_and_errors_in_millimetres(ros):
    watch, errors = Watch(ros), ros.record(Float64, "/learning/mm/reach_error")
    ros.start_python(foreign_arm.__file__)
    known = {"known_length": 250.0, "known_link": 1}  # so the arm's formula is in units of 2 mm
    ros.start("learner_node", **LIMITS, **known, max_speed=SPEED, autostart=True)
    watch.until("ready")
    watch.reach((100.0, 300.0), "target_mm")
    wanted = foreign_arm.seen(complex(50, 150) * cmath.exp(0.4j))
    assert math.dist(wanted, (watch.truth[-1].x, watch.truth[-1].y)) < 6
    assert errors[-1].data < 4
    watch.send_target((5000.0, 0.0), "target_mm")
    watch.until_said("out of reach")


def test_it_holds_for_a_mute_arm_a_second_commander_and_a_block(ros):
    watch = Watch(ros)
    ros.start_python(foreign_arm.__file__)
    learner = ros.start("learner_node", **LIMITS, max_speed=0.3)
    watch.enable()
    watch.until("exploring")
    break_arm(ros, "mute")
    watch.until("holding")
    watch.until_said("no usable joint state on /joint_states")
    break_arm(ros, "")
    watch.until("exploring")
    watch.assert_commands_were_safe()

    other = ros.publisher(JointState, "/joint_commands")
    ros.spin(1.0)
    assert watch.states[-1].data == "exploring", "an idle publisher is harmless"
    pose = watch.commands[-1]
    timer = ros.node.create_timer(0.1, lambda: other.publish(pose))
    watch.until_said("a second node publishes commands")
    timer.cancel()
    ros.spin(2.0)
    ros.call(Trigger, "/learner/explore")
    watch.until("exploring")

    break_arm(ros, "blocked")
    watch.until_said("does not follow its commands")
    assert ros.call(Trigger, "/learner/reset").success
    assert learner.stop(signal.SIGTERM) == 0


def test_silent_topics_and_unknown_joints_are_named_before_anything_moves(ros):
    watch = Watch(ros)
    learner = ros.start("learner_node", **{**LIMITS, "joints": ["base", "wrist"]}, autostart=True)
    watch.until("waiting")
    started = time.monotonic()
    watch.until_said("nothing has arrived on /joint_states")
    watch.until_said("nothing has arrived on /hand_position")
    assert time.monotonic() - started < 3
    assert "/joint_states" in learner.log and "/hand_position" in learner.log
    ros.start_python(foreign_arm.__file__)
    watch.until_said("no joint named wrist; it has base, forearm, grip")
    assert not watch.commands


def test_a_missing_clock_is_named(ros):
    watch = Watch(ros)
    learner = ros.start("learner_node", **LIMITS, use_sim_time=True)
    watch.until_said("/clock")
    assert learner.stop() == 0


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"joints": ["a", "b"]}, "missing setting with no default: lower_limits"),
        ({**LIMITS, "max_sped": 1.0}, "did you mean 'max_speed'"),
        ({**LIMITS, "method": "magic"}, "must be one of"),
    ],
)
def test_bad_settings_are_refused_with_the_cause(ros, settings, cause):
    learner = ros.start("learner_node", **settings)
    assert learner.popen.wait(30) == 2
    assert cause in learner.log and "Traceback" not in learner.log


def test_the_simulator_node_can_be_changed_while_it_runs(ros):
    watch = Watch(ros, "/sim")
    nodes = [
        ros.start(name, "/sim", config_path("sim.yaml"))
        for name in ("sim_arm_node", "learner_node")
    ]
    watch.until("ready")

    def set_parameter(**values):
        parameters = [each.to_parameter_msg() for each in as_parameters(values)]
        return ros.call(SetParameters, "/sim/sim_arm/set_parameters", parameters=parameters)

    assert "at most 1" in set_parameter(outliers=2.0).results[0].reason
    assert set_parameter(tool_offset=[0.04, 0.0]).results[0].successful
    watch.until("exploring")
    watch.until("ready")
    assert [node.stop() for node in nodes] == [0, 0]
