"""The doctor's checks that need ROS."""

import contextlib
import os
import time
from collections.abc import Callable, Collection, Iterator, Sequence

from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.checkup.recording import record
from arm_learning.checkup.travel import Travel
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError
from arm_learning.ros import network
from arm_learning.ros.controller import command_output_of
from arm_learning.ros.doctor_probe import DoctorProbe
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.ros.node import ConfiguredNode
from arm_learning.ros.spin import Spinner, spinning
from arm_learning.settings import Settings

# DDS never says that discovery is over. This spans three of its announcements.
_DISCOVERY_SECONDS = 10.0
_LOOK_SECONDS = 0.1
_SHORTEST_LISTENING = 1.0  # s


class Listener:
    """The doctor's place on the ROS graph."""

    def __init__(self, spinner: Spinner, namespace: str, seconds: float, remote: bool) -> None:
        self.spinner, self.namespace, self.seconds, self.remote = (
            spinner,
            namespace,
            seconds,
            remote,
        )
        self._node = ConfiguredNode(f"doctor_{os.getpid()}", Settings, namespace=namespace)
        spinner.add(self._node)
        if not remote:
            network.check_confined(self._node.context.get_domain_id())

    def command_output_of(self, controller: str) -> str | None:
        name = self._node.resolve_topic_name(controller)
        self.discover(lambda: command_output_of(self._node, name))
        return command_output_of(self._node, name)

    def discover(self, found: Callable[[], object]) -> bool:
        """Wait until something is `found`, or has had all the time that discovery may take."""
        deadline = time.monotonic() + _DISCOVERY_SECONDS
        while not found() and time.monotonic() < deadline:
            self.spin(_LOOK_SECONDS)
        return bool(found())

    def spin(self, seconds: float) -> None:
        self.spinner.spin_until(lambda: False, seconds)
        if self.spinner.interrupted:
            raise KeyboardInterrupt


class Graph:
    """What was heard in a namespace."""

    def __init__(self, listener: Listener, learner: LearnerSettings | None) -> None:
        self._listener, self._learner, self._seconds = listener, learner, listener.seconds
        self._probe = DoctorProbe(listener.namespace, learner)
        self._probe.confined = not listener.remote
        listener.spinner.add(self._probe)

    def runs(self, node: str) -> bool:
        return self._probe.runs(node)

    def check(self, nodes: Collection[str], sim_time: bool) -> Iterator[Finding]:
        """`nodes` are the config's. With no config, only what runs is judged."""

        def sound() -> bool:
            return all(finding.level != FAULT for finding in self._findings(nodes, sim_time))

        self._listener.spin(self._seconds)
        if not sound() and self._listener.discover(sound):
            self._probe.forget_times()  # rates and gaps count from when all were connected
            self._listener.spin(max(self._seconds, _SHORTEST_LISTENING))
        yield from self._findings(nodes, sim_time)
        yield from self._check_network(bool(nodes))

    def _findings(self, nodes: Collection[str], sim_time: bool) -> Iterator[Finding]:
        def due(*makers: str) -> bool:
            ours = [maker for maker in makers if maker in nodes]
            return self.runs("learner") or bool(nodes) and all(map(self.runs, ours))

        idle = [node for node in nodes or ["learner"] if not self.runs(node)]
        if idle:
            where = self._probe.get_namespace()
            text = f"{', '.join(idle)}: not started in {where}; check again once running"
            yield Finding(NOTE, "nodes", text)
        joints_due = due("servo_arm", "sim_arm", "gazebo_arm")
        yield from self._probe.findings(joints_due, due("tracker", "sim_arm"))
        if sim_time and joints_due and not self._probe.count_publishers("/clock"):
            text = "use_sim_time is set, but nothing publishes /clock; remove it for a real arm"
            yield Finding(FAULT, "clocks", text)

    def _check_network(self, configured: bool) -> Iterator[Finding]:
        """By what running nodes report and the config asks, never by this shell's environment."""
        reachable = self._probe.reachable()
        exposed = [name for name in reachable if reachable[name]]
        if exposed or (configured and self._listener.remote):
            who = ", ".join(exposed) or "the nodes"
            text = f"other computers may reach {who} and move the arm; see docs/network.md"
            yield Finding(NOTE, "network", text)
        elif self._learner and self._learner.controller:
            text = "our nodes stay on this machine, but other computers may command the controller"
            yield Finding(NOTE, "network", f"{text} itself; see docs/network.md")
        elif configured or reachable:
            yield Finding(OK, "network", "the nodes are reachable from this machine alone")

    def check_images(self, settings: TrackerSettings) -> Iterator[Finding]:
        from arm_learning.checkup.marker import MarkerCheck
        from arm_learning.ros.image_feeds import TopicFeed

        check = MarkerCheck(settings)
        try:
            feed = TopicFeed(self._probe, settings.image_topic, lambda _, get: check.add(get()))
            if self._listener.discover(lambda: check.sightings):
                earlier = len(check.sightings)
                self._listener.spin(self._seconds)
        except InputError as error:
            yield Finding(FAULT, "camera", str(error))
            return
        if check.sightings:
            rate = (len(check.sightings) - earlier) / self._seconds
            yield Finding(OK, "camera", f"{settings.image_topic} comes at about {rate:.0f} Hz")
            yield check.finding()
        else:
            yield Finding(FAULT, "camera", feed.silence)

    def record(self, joints: Sequence[str]) -> Travel:
        if not self._listener.discover(lambda: self._probe.hears_joints):
            raise InputError(f"no limits can be recorded: no joint states for {', '.join(joints)}")
        travel = Travel(joints)
        self._probe.on_pose = travel.add
        record(travel, lambda: self._listener.spin(0.05))
        return travel


@contextlib.contextmanager
def listening(namespace: str, seconds: float, remote: bool) -> Iterator[Listener]:
    """Unless `remote`, it hears only this machine, as the config's nodes will."""
    try:
        validate_namespace("/" + namespace.removeprefix("/"))
    except InvalidNamespaceException as error:
        raise InputError(f"--namespace is {namespace!r}, which is not a ROS name") from error
    if not remote:
        network.confine()
    with spinning([]) as spinner:
        yield Listener(spinner, namespace, seconds, remote)
