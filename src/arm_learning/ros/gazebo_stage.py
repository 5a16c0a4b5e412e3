"""Gazebo, its bridge and the tracker, for the demo."""

import contextlib
import importlib
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseStamped

from arm_learning.errors import InputError
from arm_learning.ros.assembly import NODES, make_node
from arm_learning.ros.node import INPUT_QOS
from arm_learning.ros.spin import Spinner
from arm_learning.sim import gazebo
from arm_learning.sim.child_process import ChildProcess
from arm_learning.sim.gazebo_camera import GazeboCamera
from arm_learning.sim.gazebo_models import DEFAULT_MODEL, write_model
from arm_learning.storage.configs import read_config
from arm_learning.storage.share import config_path

# The first start compiles shaders, which with no GPU is slow.
_START_SECONDS = 120
_OWN_BRIDGE = "import sys; from arm_learning.ros.gz_bridge_node import main; sys.exit(main())"


class GazeboStage:
    def __init__(
        self,
        spinner: Spinner,
        namespace: str,
        world: Path,
        server: ChildProcess,
        bridge: ChildProcess,
    ) -> None:
        self._server, self._bridge = server, bridge
        self._camera = GazeboCamera(world)
        self._pose: PoseStamped | None = None
        config = read_config(config_path("gazebo.yaml"), NODES)
        self._arm: Any = make_node("gazebo_arm", namespace, config["gazebo_arm"])
        spinner.add(self._arm)
        self._tracker: Any = make_node("tracker", namespace, config["tracker"])
        spinner.add(self._tracker)
        self._arm.create_subscription(PoseStamped, "true_hand_pose", self._on_pose, INPUT_QOS)

    def _on_pose(self, pose: PoseStamped) -> None:
        self._pose = pose

    def set_lights(self, on: bool) -> None:
        """With the lights off, the learner gets no hand positions."""
        self._tracker.enabled = on

    def true_hand(self) -> tuple[float, float]:
        """Where the hand is, in pixels, by Gazebo's own pose. For scoring alone."""
        assert self._pose is not None
        at = self._pose.pose.position
        return self._camera.pixel((at.x, at.y, at.z))

    def check(self) -> None:
        """Raise `InputError` if Gazebo or the bridge has failed."""
        if problem := gazebo.fatal_problem(self._server.output()):
            raise InputError(problem)
        for child in (self._server, self._bridge):
            if ending := child.ending():
                last_words = [line[:200] for line in child.output().splitlines()[-5:]]
                raise InputError("\n  ".join([f"{child.name} {ending}", *last_words]))

    def wait_until_seen(self, spinner: Spinner) -> None:
        def seen() -> bool:
            return self._pose is not None and self._tracker.counts["seen"] > 0

        for _ in range(4 * _START_SECONDS):
            if spinner.spin_until(seen, 0.25):
                return
            if spinner.interrupted:
                raise KeyboardInterrupt
            self.check()
        raise InputError(
            f"the hand was not seen within {_START_SECONDS} s of starting Gazebo "
            f"({self._arm.status}; tracker: {self._tracker.status})"
        )


@contextlib.contextmanager
def gazebo_stage(
    spinner: Spinner, namespace: str, seed: int, model: str = DEFAULT_MODEL
) -> Iterator[GazeboStage]:
    """Start the world, with a window if there is a display, and wait for the camera to see it."""
    # A partition of its own keeps this Gazebo apart from any other.
    private = {"GZ_PARTITION": f"arm_learning_{os.getpid()}", "GZ_IP": "127.0.0.1"}
    with contextlib.ExitStack() as stack:
        world = write_model(model, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        server_command = gazebo.server_command(world, seed)
        bridge_command = _bridge_command(namespace)

        def start(name: str, command: list[str], environment: Mapping[str, str]) -> ChildProcess:
            child = ChildProcess(name, command, {**environment, **private})
            stack.callback(child.stop)
            return child

        server = start("Gazebo", server_command, gazebo.environment())
        domain = {"ROS_DOMAIN_ID": str(spinner.executor.context.get_domain_id())}
        bridge = start("the bridge to Gazebo", bridge_command, domain)
        if gazebo.has_display():
            start("Gazebo's window", gazebo.window_command(), gazebo.environment())
        stage = GazeboStage(spinner, namespace, world, server, bridge)
        stage.wait_until_seen(spinner)
        try:
            yield stage
        finally:
            if not (server.ending() or bridge.ending()):
                spinner.wind_down()  # while there is still a clock to brake by


def _bridge_command(namespace: str) -> list[str]:
    ros_gz_bridge = gazebo.find_ros_gz_bridge()
    program = [ros_gz_bridge] if ros_gz_bridge else [sys.executable, "-c", _OWN_BRIDGE]
    topics = json.dumps(str(config_path("gazebo_bridge.yaml")), ensure_ascii=False)
    inside = "/" + namespace.strip("/")
    # It is then as reachable as this process is, whose environment it inherits.
    parameters = ["-p", f"config_file:={topics}", "-p", "allow_remote_hosts:=true"]
    return [*program, "--ros-args", "-r", f"__ns:={inside}", *parameters]


if __name__ == "__main__":  # scripts/gazebo.sh asks whether this environment will do
    try:
        gazebo.find_gz()
        bindings = () if gazebo.find_ros_gz_bridge() else gazebo.find_bindings()
        for module in ("cv2", *bindings):
            importlib.import_module(module)
    except (InputError, ImportError) as error:
        sys.exit(str(error))
