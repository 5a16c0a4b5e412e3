"""Several hosts, and several arms. The hosts are namespaces with no route to anywhere else."""

import math
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, PointStamped
from sensor_msgs.msg import JointState
from std_msgs.msg import String

import foreign_arm
from arm_learning import ArmModel
from arm_learning.ros.node import LATCHED_QOS

HOSTS = ("arm", "camera", "learner")
LOSS = """table inet loss { chain in {
    type filter hook input priority 0; iifname "wire" numgen random mod 100 < 5 drop; }; }"""


def name(host):
    return f"arm-learning-{os.getpid()}-{host}"


def ip(host, words):
    subprocess.run(["ip", "-n", name(host), *words.split()], check=True)


@pytest.fixture
def hosts():
    if not (shutil.which("ip") and shutil.which("nft")):
        pytest.skip("needs iproute2 and nftables")
    if subprocess.run(["ip", "netns", "add", name("switch")], capture_output=True).returncode:
        pytest.skip("may not make network namespaces")
    try:
        ip("switch", "link add bridge0 up type bridge mcast_snooping 0")
        for number, host in enumerate(HOSTS, start=1):
            subprocess.run(["ip", "netns", "add", name(host)], check=True)
            ip("switch", f"link add to-{host} type veth peer name wire netns {name(host)}")
            ip("switch", f"link set to-{host} master bridge0 up")
            ip(host, f"address add 192.0.2.{number}/24 dev wire")
            ip(host, "link set wire up")
            ip(host, "link set lo up")
            ip(host, "route add 224.0.0.0/4 dev wire")
            nft = ["ip", "netns", "exec", name(host), "nft", "-f", "-"]
            subprocess.run(nft, input=LOSS, text=True, check=True)
        yield
    finally:
        for host in (*HOSTS, "switch"):
            subprocess.run(["ip", "netns", "delete", name(host)], capture_output=True)


def test_three_hosts_with_wrong_clocks_loss_and_a_cut_link(hosts, ros, tmp_path):
    def start(host, *arguments):
        # Shared memory would carry messages past the network.
        network = ["ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", "FASTDDS_BUILTIN_TRANSPORTS=UDPv4"]
        inside = ["ip", "netns", "exec", name(host), "env", "-u", "ROS_LOCALHOST_ONLY", *network]
        return ros.start_command(*inside, sys.executable, *arguments)

    roles, light = Path(foreign_arm.__file__).with_name("remote_hosts.py"), f"{tmp_path}/light"
    start("arm", roles, "arm", light, 45.0)
    start("camera", roles, "camera", light, 43.9)
    config = tmp_path / "learner.yaml"
    settings = {**foreign_arm.LIMITS, "max_speed": 2.0, "autostart": True, "state_dir": tmp_path}
    lines = [f"    {key}: {value}" for key, value in settings.items()]
    config.write_text("\n".join(["/**/learner:", "  ros__parameters:", *lines]))
    learner = start("learner", "-m", "arm_learning", "run", "--config", config)

    def until(state, since=0):
        ros.wait_for(lambda: f"]: {state}: " in learner.log[since:], state, 90)
        return len(learner.log)

    mark = until("exploring")
    ros.spin(2)
    ip("switch", "link set to-arm down")
    mark = until("holding", mark)
    ros.spin(3)
    assert "exploring" not in learner.log[mark:]
    ip("switch", "link set to-arm up")
    # The arm stopped short when the link was cut, and the next stream starts from there.
    until("ready", until("exploring", mark))
    assert learner.stop() == 0
    model = ArmModel.load(tmp_path / "model.npz")
    poses = np.random.default_rng(0).uniform(*model.limits.T, (200, 2))
    assert np.median([math.dist(model.forward(q), foreign_arm.hand(*q)) for q in poses]) < 1.5


def test_four_arms_in_four_namespaces_do_not_disturb_each_other(ros):
    arms = [f"/arm_{number}" for number in range(4)]
    states = [ros.record(String, f"{arm}/learning/state", LATCHED_QOS) for arm in arms]
    runs = [ros.start_python("-m", "arm_learning", "run", "--namespace", arm) for arm in arms]
    ros.wait_for(lambda: all(s and s[-1].data == "ready" for s in states), "four ready arms", 90)
    ros.spin(1)
    commands = [ros.record(JointState, f"{arm}/joint_commands") for arm in arms]
    targets = ros.publisher(PointStamped, f"{arms[0]}/target")
    ros.spin(0.5)
    model = ArmModel.load(Path(os.environ["ROS_HOME"], "arm_learning", "arm_0", "model.npz"))
    x, y = model.forward([0.11, 1.3])
    targets.publish(PointStamped(point=Point(x=x, y=y)))
    ros.wait_for(lambda: [s.data for s in states[0][-2:]] == ["reaching", "ready"], "the reach")
    travels = [np.ptp([m.position for m in stream], axis=0).max() for stream in commands]
    assert travels[0] > 0.05 and max(travels[1:]) < 0.01
    assert [run.stop() for run in runs] == [0] * 4
