"""The doctor's checks that need ROS."""

import contextlib
import os
from collections.abc import Collection, Iterator, Sequence

from rclpy.exceptions import InvalidNamespaceException
from rclpy.validate_namespace import validate_namespace

from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.checkup.recording import record
from arm_learning.checkup.travel import Travel
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError
from arm_learning.ros.doctor_probe import DoctorProbe
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.ros.spin import Spinner, spinning


class Graph:
    """What was heard in a namespace during `seconds`."""

    def __init__(self, spinner: Spinner, probe: DoctorProbe, seconds: float) -> None:
        self._spinner, self._probe, self._seconds = spinner, probe, seconds
        self._spin(seconds)

    def runs(self, node: str) -> bool:
        return self._probe.runs(node)

    def check(self, nodes: Collection[str], sim_time: bool) -> Iterator[Finding]:
        """`nodes` are the config's. With no config, only what runs is judged."""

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
        yield _check_network()

    def check_images(self, settings: TrackerSettings) -> Iterator[Finding]:
        from arm_learning.checkup.marker import MarkerCheck
        from arm_learning.ros.image_feeds import TopicFeed

        check = MarkerCheck(settings)
        try:
            feed = TopicFeed(self._probe, settings.image_topic, lambda _, get: check.add(get()))
            self._spin(self._seconds)
        except InputError as error:
            yield Finding(FAULT, "camera", str(error))
            return
        if check.sightings:
            rate = len(check.sightings) / self._seconds
            yield Finding(OK, "camera", f"{settings.image_topic} comes at about {rate:.0f} Hz")
            yield check.finding()
        else:
            yield Finding(FAULT, "camera", feed.silence)

    def record(self, joints: Sequence[str]) -> Travel:
        if not self._spinner.spin_until(lambda: self._probe.hears_joints, 3 * self._seconds):
            raise InputError(f"no limits can be recorded: no joint states for {', '.join(joints)}")
        travel = Travel(joints)
        self._probe.on_pose = travel.add
        record(travel, lambda: self._spin(0.05))
        return travel

    def _spin(self, seconds: float) -> None:
        self._spinner.spin_until(lambda: False, seconds)
        if self._spinner.interrupted:
            raise KeyboardInterrupt


@contextlib.contextmanager
def listening(namespace: str, learner: LearnerSettings | None, seconds: float) -> Iterator[Graph]:
    try:
        validate_namespace("/" + namespace.removeprefix("/"))
    except InvalidNamespaceException as error:
        raise InputError(f"--namespace is {namespace!r}, which is not a ROS name") from error
    with spinning([]) as spinner:
        probe = DoctorProbe(namespace, learner)
        spinner.add(probe)
        yield Graph(spinner, probe, seconds)


def _check_network() -> Finding:
    reach = os.environ.get("ROS_AUTOMATIC_DISCOVERY_RANGE", "")
    if reach in ("LOCALHOST", "OFF") or os.environ.get("ROS_LOCALHOST_ONLY") == "1":
        return Finding(OK, "network", "ROS traffic stays on this computer")
    fix = "export ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST (on Humble, ROS_LOCALHOST_ONLY=1)"
    return Finding(
        NOTE, "network", f"anybody on this network can move the arm; to stop that, {fix}"
    )
