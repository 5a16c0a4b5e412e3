"""Several hosts, and several arms. The hosts are namespaces with no route to anywhere else."""

import contextlib
import functools
import math
import os
import re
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
from arm_learning import ArmModel, InputError
from arm_learning.ros import network
from arm_learning.ros.node import LATCHED_QOS
from servo_bench import emulate

HOSTS = ("arm", "camera", "learner")
LOSS = """table inet loss { chain in {
    type filter hook input priority 0; iifname "wire" numgen random mod 100 < 5 drop; }; }"""
UDP_ONLY = "FASTDDS_BUILTIN_TRANSPORTS=UDPv4"  # shared memory would carry messages past the network
ARM = """
/**:
  ros__parameters:
    joints: [shoulder, elbow]
    lower_limits: [-0.8, -1.0]
    upper_limits: [0.8, 1.0]
    {extra}
/**/servo_arm:
  ros__parameters: {{bus: feetech, port: {port}, servo_ids: [1, 2]}}
/**/learner:
  ros__parameters: {{autostart: false}}
"""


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


def start_on(ros, host, *arguments, environment=(UDP_ONLY,)):
    """Python, in the environment of a sourced Jazzy."""
    variables = ["-u", "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET", *environment]
    inside = ["ip", "netns", "exec", name(host), "env", *variables]
    return ros.start_command(*inside, sys.executable, *arguments)


def node_arguments(node, *ros_args):
    """As `ros2 run` and the launch files start one."""
    code = f"import sys; from arm_learning.ros.{node}_node import main; sys.exit(main())"
    return "-c", code, "--ros-args", *ros_args


@pytest.mark.parametrize("started_by", ["run", "executables"])
def test_only_an_arm_that_asks_is_reachable_from_other_hosts(hosts, ros, tmp_path, started_by):
    pytest.importorskip("dynamixel_sdk")

    def start_arm(namespace, extra=""):
        bus = emulate("feetech", tmp_path / f"{namespace}-port")
        stack.callback(bus.unplug)
        config = tmp_path / f"{namespace}.yaml"
        config.write_text(ARM.format(port=bus.path, extra=extra))
        if started_by == "run":
            commands = [("-m", "arm_learning", "run", "--config", config, "--namespace", namespace)]
        else:
            ros_args = "-r", f"__ns:=/{namespace}", "--params-file", config
            commands = [node_arguments(node, *ros_args) for node in ("learner", "servo_arm")]
        for command in commands:
            stack.callback(start_on(ros, "arm", *command, environment=()).stop)
        return [f"/{namespace}/learner/enable:SetBool", f"/{namespace}/servo_arm/reset:Trigger"]

    def call(host, services, *environment):
        caller = Path(foreign_arm.__file__).with_name("remote_caller.py")
        return start_on(ros, host, caller, *services, environment=environment)

    with contextlib.ExitStack() as stack:
        closed = start_arm("closed")
        terminal = call("arm", closed)
        ros.wait_for(lambda: terminal.log.count("answered") == 2, "a tool on the same host", 60)
        opened = start_arm("opened", "allow_remote_hosts: true")
        others = [
            call("camera", closed + opened, UDP_ONLY),
            call("learner", closed + opened, UDP_ONLY, "ROS_STATIC_PEERS=192.0.2.1"),
        ]

        def reached(namespace):
            return [each.log.count(f"/{namespace}/") for each in others]

        ros.wait_for(lambda: reached("opened") == [2, 2] or any(reached("closed")), "calls", 90)
        assert reached("closed") == [0, 0]
        sockets = ["ip", "netns", "exec", name("arm"), "ss", "--udp", "--all", "--numeric", "-Hp"]
        listed = subprocess.check_output(sockets, text=True).splitlines()
        exposed = {re.search(r"pid=(\d+)", row)[1] for row in listed if "127.0.0.1:" not in row}
        lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in exposed]
        assert lines and not any("closed.yaml" in line for line in lines)


def test_nodes_that_disagree_about_remote_hosts_are_refused(ros, tmp_path):
    config = tmp_path / "arm.yaml"
    asking = "/**/learner:\n  ros__parameters:\n    allow_remote_hosts: true\n"
    config.write_text(asking + "/**/sim_arm:\n  ros__parameters:\n    seed: 1\n")
    together = ros.start_python("-m", "arm_learning", "run", "--config", config)
    for process in together, ros.start("sim_arm_node", config=config):
        assert process.popen.wait(60) == 2 and "set it once" in process.log


def test_a_profile_that_the_middleware_ignores_is_refused(hosts, ros, tmp_path):
    (tmp_path / "fastdds_loopback.xml").write_text("<profiles><unknown/></profiles>")
    damage = (
        f"from arm_learning.ros import network; network.config_path = lambda n: '{tmp_path}/'+n"
    )
    _, code, *rest = node_arguments("sim_arm")
    node = start_on(ros, "arm", "-c", f"{damage}; {code}", *rest)
    assert node.popen.wait(60) == 2 and "has ignored" in node.log


def test_a_middleware_that_cannot_be_confined_is_refused():
    with pytest.raises(InputError, match="rmw_zenoh_cpp cannot be kept to this machine"):
        network.environment_for("rmw_zenoh_cpp")


def test_three_hosts_with_wrong_clocks_loss_and_a_cut_link(hosts, ros, tmp_path):
    start = functools.partial(start_on, ros)
    roles, light = Path(foreign_arm.__file__).with_name("remote_hosts.py"), f"{tmp_path}/light"
    start("arm", roles, "arm", light, 45.0)
    start("camera", roles, "camera", light, 43.9)
    config = tmp_path / "learner.yaml"
    settings = {**foreign_arm.LIMITS, "max_speed": 2.0, "autostart": True, "state_dir": tmp_path}
    settings["allow_remote_hosts"] = True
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
