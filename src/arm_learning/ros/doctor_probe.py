"""The doctor's ear on the ROS graph. It only listens: a publisher would be a second commander."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.qos import QoSCompatibility, qos_check_compatible
from sensor_msgs.msg import JointState

from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.checkup.streams import check_clocks, check_rate
from arm_learning.ros import node as ros_node
from arm_learning.ros.controller import Controller
from arm_learning.ros.hand_inputs import subscribe_hand
from arm_learning.ros.io_settings import HandInputSettings
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.ros.network import REACHABLE_FROM, THIS_MACHINE, advice
from arm_learning.ros.node import INPUT_QOS, ConfiguredNode, seconds_of
from arm_learning.settings import Settings

_SLOWEST_JOINTS, _SLOWEST_HAND = 20.0, 5.0  # Hz


class DoctorProbe(ConfiguredNode[Settings]):
    """With no `learner` settings, it listens on the default topics, for any joints."""

    def __init__(self, namespace: str, learner: LearnerSettings | None) -> None:
        super().__init__(f"doctor_probe_{os.getpid()}", Settings, namespace=namespace)
        self.on_pose: Callable[[Sequence[float]], None] = lambda _: None
        self._joints = learner.joints if learner else ()
        self._positions: dict[str, float] = {}
        self._joint_times: list[tuple[float, float]] = []
        self._hand_times: list[tuple[float, float]] = []
        self._statuses: dict[str, DiagnosticStatus] = {}
        self._joints_topic = self.resolve_topic_name("joint_states")
        self.create_subscription(JointState, "joint_states", self._on_joints, INPUT_QOS)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, INPUT_QOS)
        dims = learner.dims if learner else 2
        self._hand = subscribe_hand(self, learner or HandInputSettings(), dims, self._on_hand)
        self._controller = Controller(self, learner) if learner and learner.controller else None
        commands = learner.command_topic if learner else "joint_commands"
        self._commands_topic = self.resolve_topic_name(commands)

    def runs(self, node: str) -> bool:
        return (node, self.get_namespace()) in self.get_node_names_and_namespaces()

    @property
    def hears_joints(self) -> bool:
        return bool(self._joint_times) and not self._missing(self._joints)

    def reachable(self) -> dict[str, bool]:
        """For each node that has reported, whether other computers may reach it."""
        return {
            name: (REACHABLE_FROM, THIS_MACHINE) not in [(v.key, v.value) for v in status.values]
            for name, status in sorted(self._statuses.items())
        }

    def forget_times(self) -> None:
        self._joint_times.clear()
        self._hand_times.clear()

    def findings(self, joints_due: bool, hand_due: bool) -> Iterator[Finding]:
        """An input that is not due, because its node has not been started, may be silent."""
        heard = {}
        for topic, times, due, slowest, kind in (
            (self._joints_topic, self._joint_times, joints_due, _SLOWEST_JOINTS, "JointState"),
            (self._hand.topic, self._hand_times, hand_due, _SLOWEST_HAND, "Stamped"),
        ):
            if times:
                heard[topic] = times
                yield check_rate(topic, times, slowest)
            elif due:
                yield Finding(FAULT, "topics", self._silence(topic, kind))
        yield from check_clocks(heard)
        yield from self._check_joints()
        yield from self._check_commands(joints_due)
        yield from self._check_qos()
        for name, status in sorted(self._statuses.items()):
            level = {ros_node.OK: OK, ros_node.WARN: NOTE}.get(status.level, FAULT)
            yield Finding(level, "nodes", f"{name}: {status.message}")

    def _on_joints(self, message: JointState) -> None:
        named = dict(zip(message.name, message.position, strict=False))
        self._positions.update(named)
        if not self._joints or self._joints[0] in named:
            self._joint_times.append((time.time(), seconds_of(message.header.stamp)))
        self.on_pose([named.get(joint, math.nan) for joint in self._joints])

    def _on_hand(self, stamp: float, _: list[float]) -> None:
        self._hand_times.append((time.time(), stamp))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == self.get_namespace():
                self._statuses[status.name] = status

    def _missing(self, joints: Sequence[str]) -> list[str]:
        return [name for name in joints if not math.isfinite(self._positions.get(name, math.nan))]

    def _silence(self, topic: str, kind: str) -> str:
        if topic == self._hand.topic and (problem := self._hand.problem()):
            return problem
        if publishers := self.get_publishers_info_by_topic(topic):
            names = ", ".join(f"{each.node_name} ({each.topic_type})" for each in publishers)
            return f"nothing of use comes on {topic} from {names}; see that node's log"
        others = [
            name
            for name, types in self.get_topic_names_and_types()
            if types[0].endswith(kind) and self.count_publishers(name) and "command" not in name
        ]
        if others:
            return f"nothing publishes {topic}; is it one of these? {', '.join(others[:6])}"
        text = f"nothing publishes {topic}; start its node, with the same ROS_DOMAIN_ID"
        return f"{text} ({advice()})" if self.confined else text

    def _check_joints(self) -> Iterator[Finding]:
        held = self._controller.joints if self._controller else ()
        missing = self._missing(list(dict.fromkeys([*self._joints, *held])))
        if self._positions and missing:
            text = f"{self._joints_topic} has no position for {', '.join(missing)}"
            yield Finding(FAULT, "topics", f"{text}; its joints are {', '.join(self._positions)}")
        if (count := self.count_publishers(self._joints_topic)) > 1:
            text = f"{count} nodes publish {self._joints_topic}; if both have our joints"
            yield Finding(NOTE, "topics", f"{text}, give each arm its own namespace")

    def _check_commands(self, due: bool) -> Iterator[Finding]:
        topic = self._commands_topic
        if (count := self.count_publishers(topic)) > 1:
            fix = "stop all but one, or give each arm its own namespace or ROS_DOMAIN_ID"
            yield Finding(FAULT, "topics", f"{count} nodes publish {topic}; {fix}")
        controller = self._controller
        if controller and (problem := controller.problem()):
            yield Finding(FAULT, "control", problem)
        elif controller:
            yield from _check_controller(controller)
        if self.count_subscribers(topic):
            yield Finding(OK, "topics", f"{topic} has a subscriber")
        elif due and not (controller and controller.problem()):
            wrong_kind = controller.wrong_kind() if controller else None
            fix = wrong_kind or "check the learner's command_output and controller"
            yield Finding(FAULT, "topics", f"nothing subscribes to {topic}; {fix}")

    def _check_qos(self) -> Iterator[Finding]:
        topics = [self._joints_topic, self._hand.topic, self._commands_topic]
        verdicts = [
            (topic, writer, reader, *qos_check_compatible(writer.qos_profile, reader.qos_profile))
            for topic in [*topics, self.resolve_topic_name("target")]
            for writer in self.get_publishers_info_by_topic(topic)
            for reader in self.get_subscriptions_info_by_topic(topic)
        ]
        clashes = [verdict for verdict in verdicts if verdict[3] == QoSCompatibility.ERROR]
        for topic, writer, reader, _, why in clashes:
            text = f"{reader.node_name} cannot hear {writer.node_name} on {topic}"
            why = why.replace("ERROR: ", "").strip("; ")
            yield Finding(FAULT, "QoS", f"{text} ({why}); relax the subscriber's QoS")
        if verdicts and not clashes:
            yield Finding(OK, "QoS", "every publisher matches its subscribers")


def _check_controller(controller: Controller) -> Iterator[Finding]:
    scale, stopped = controller.speed_scale()
    if stopped:
        yield Finding(FAULT, "control", stopped)
    elif scale < 1:
        yield Finding(NOTE, "control", f"speed scaling holds the arm to {scale:.0%} of max_speed")
    for unknown in controller.unknowns():
        yield Finding(NOTE, "control", unknown)
