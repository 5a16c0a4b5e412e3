"""A learner (or a bare node) in a process of its own, fed by the built-in arm over real DDS."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import Point, PointStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from arm_learning.ros import stay_on_this_machine
from arm_learning.ros.assembly import make_node
from arm_learning.ros.node import INPUT_QOS, LATCHED_QOS
from arm_learning.ros.spin import spinning
from arm_learning.storage.share import config_path
from benchmarks.harness import check

_LEARNER = "import sys; from arm_learning.ros.learner_node import main; sys.exit(main())"


class Live:
    def __init__(self, spinner, sim, process, folder):
        self.spinner, self.sim, self.process, self.folder = spinner, sim, process, folder
        self.state, self.values = "", {}
        self._targets = sim.create_publisher(PointStamped, "target", 10)
        self._explore = sim.create_client(Trigger, "learner/explore")
        sim.create_subscription(String, "learning/state", self._on_state, LATCHED_QOS)
        sim.create_subscription(DiagnosticArray, "/diagnostics", self._on_status, INPUT_QOS)

    def _on_state(self, message):
        self.state = message.data

    def _on_status(self, message):
        for status in message.status:
            if status.hardware_id == self.sim.get_namespace():
                self.values = {each.key: each.value for each in status.values}

    def until(self, state, seconds=60):
        reached = self.spinner.spin_until(lambda: self.state == state, seconds)
        check(reached, f"the learner comes to be {state}, not {self.state}: {self.values}")

    def wait(self, seconds):
        self.spinner.spin_until(lambda: False, seconds)

    def keep_exploring(self):
        self.sim.create_timer(2.0, lambda: self._explore.call_async(Trigger.Request()))

    def reach(self, target):
        """Returns where the hand truly ends."""
        self._targets.publish(PointStamped(point=Point(x=target[0], y=target[1])))
        self.until("reaching", 5)
        self.until("ready")
        return self.sim.arm.hand(self.sim.now())

    def cpu_seconds(self):
        fields = Path(f"/proc/{self.process.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def megabytes(self):
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGE_SIZE") / 1e6


@contextlib.contextmanager
def live(sim_settings: dict, bare: str = "", **learner_settings) -> Iterator[Live]:
    stay_on_this_machine()
    namespace = f"/bench_{os.getpid()}"
    with tempfile.TemporaryDirectory() as folder, spinning(["--log-level", "error"]) as spinner:
        sim = make_node("sim_arm", namespace, sim_settings)
        spinner.add(sim)
        arguments = [
            "-c",
            _LEARNER,
            "--ros-args",
            "-r",
            f"__ns:={namespace}",
            "--log-level",
            "error",
        ]
        arguments += ["--params-file", str(config_path("sim.yaml"))]
        for name, value in {"state_dir": folder, **learner_settings}.items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
        if bare:
            arguments = ["-m", "benchmarks.bare_node", namespace, bare]
        process = subprocess.Popen([sys.executable, *arguments], stderr=subprocess.DEVNULL)
        try:
            yield Live(spinner, sim, process, Path(folder))
        finally:
            process.terminate()
            process.wait()
