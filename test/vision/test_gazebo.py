"""Against real Gazebo. Run with `make test-gazebo`."""

import json
import math
import os
import shutil
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

pytest.importorskip("rclpy")

from geometry_msgs.msg import Point, PointStamped, PoseStamped  # noqa: E402
from sensor_msgs.msg import Image, JointState  # noqa: E402
from std_msgs.msg import String  # noqa: E402

from arm_learning.devices.images import decode_raw  # noqa: E402
from arm_learning.ros.node import LATCHED_QOS, seconds_of  # noqa: E402
from arm_learning.sim import gazebo  # noqa: E402
from arm_learning.sim.child_process import ChildProcess  # noqa: E402
from arm_learning.sim.gazebo_camera import GazeboCamera  # noqa: E402
from arm_learning.sim.gazebo_models import write_model  # noqa: E402
from arm_learning.storage.share import config_path  # noqa: E402

pytestmark = [
    pytest.mark.gazebo,
    pytest.mark.skipif(not shutil.which("gz"), reason="needs Gazebo; run make test-gazebo"),
]
SLOW = 300  # seconds; with no GPU and busy cores, simulated time crawls


@pytest.fixture(autouse=True)
def headless(monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)


def start_demo(ros, folder, *flags, before=""):
    code = f"import sys; {before}\nfrom arm_learning.cli import main; sys.exit(main())"
    return ros.start_python("-c", code, "demo", "--arm", "gazebo", "--out", folder, *flags)


def children_of(demo):
    """Each child's process id and command line."""
    children = {}
    for folder in Path("/proc").glob("[0-9]*"):
        try:
            if f"PPid:\t{demo.popen.pid}\n" in (folder / "status").read_text():
                children[int(folder.name)] = (folder / "cmdline").read_text().replace("\0", " ")
        except OSError:
            continue  # it has just ended
    return children


def test_the_demo_learns_in_30_seconds_and_reaches_blind_within_2_pixels(ros, tmp_path):
    demo = start_demo(ros, tmp_path / "run", "--json", "--seed", 5, "--reaches", 3)
    assert demo.popen.wait(2 * SLOW) == 0, demo.log
    results = json.loads(next(line for line in demo.log.splitlines() if line.startswith("{")))
    assert results["ready_seconds"] < 30
    assert results["blind_reach_rms"] < 2 and results["reach_rms"] < 2
    assert (tmp_path / "run" / "report.png").is_file()


def test_the_vertical_arm_droops_and_still_learns_and_reaches_within_3_pixels(ros, tmp_path):
    flags = "--model", "vertical", "--json", "--seed", 5, "--reaches", 3
    demo = start_demo(ros, tmp_path / "run", *flags)
    namespace = f"/gazebo_demo_{demo.popen.pid}"
    joints = ros.record(JointState, f"{namespace}/joint_states")
    commands = ros.record(JointState, f"{namespace}/joint_commands")
    ros.wait_for(lambda: demo.popen.poll() is not None, "the demo", 2 * SLOW)
    assert demo.popen.returncode == 0, demo.log
    results = json.loads(next(line for line in demo.log.splitlines() if line.startswith("{")))
    assert results["ready_seconds"] < 30
    assert results["blind_reach_rms"] < 3 and results["reach_rms"] < 3
    times, shoulder = np.transpose([(seconds_of(j.header.stamp), j.position[0]) for j in joints])
    gaps = [
        c.position[0] - np.interp(seconds_of(c.header.stamp), times, shoulder) for c in commands
    ]
    assert np.mean(gaps) > 0.04


def test_ctrl_c_leaves_nothing_and_a_relaunch_notices_gazebo_dying(ros, tmp_path):
    for victim, status in (("the demo", 130), ("Gazebo", 2)):
        demo = start_demo(ros, tmp_path / "run")
        ros.wait_for(lambda demo=demo: "exploring" in demo.log or demo.popen.poll(), "moving", SLOW)
        children = children_of(demo)
        (server,) = (pid for pid, command in children.items() if "gazebo_world" in command)
        if victim == "Gazebo":
            os.kill(server, signal.SIGKILL)
        else:
            demo.popen.send_signal(signal.SIGINT)
        assert demo.popen.wait(60) == status, demo.log
        assert len(children) == 2 and not any(Path(f"/proc/{pid}").exists() for pid in children)
        assert "Traceback" not in demo.log
    assert "Gazebo was killed by signal 9" in demo.log


def test_a_plugin_that_fails_to_load_is_named(ros, tmp_path):
    world = write_model("horizontal", tmp_path)
    world.write_text(world.read_text().replace("physics-sys", "gone-sys"))
    command = gazebo.server_command(world)
    swap = f"from arm_learning.sim import gazebo; gazebo.server_command = lambda *_: {command}"
    demo = start_demo(ros, tmp_path / "run", before=swap)
    assert demo.popen.wait(SLOW) == 2
    assert "cannot run the world" in demo.log and "gz-sim-gone-system" in demo.log


def test_a_missing_opengl_driver_is_named(ros, tmp_path, monkeypatch):
    monkeypatch.setenv("__EGL_VENDOR_LIBRARY_DIRS", str(tmp_path))
    demo = start_demo(ros, tmp_path / "run")
    assert demo.popen.wait(SLOW) == 2
    assert "install Mesa" in demo.log, demo.log


@pytest.fixture
def world(ros, tmp_path):
    """The launch file's processes. Gives a function that sends Gazebo a WorldControl."""
    pytest.importorskip("gz", reason="gz_bridge_node needs Gazebo's Python bindings")
    command = gazebo.server_command(write_model("horizontal", tmp_path))
    server = ChildProcess("Gazebo", command, gazebo.environment())
    config = config_path("gazebo.yaml")
    executables = ("gz_bridge_node", "gazebo_arm_node", "tracker_node", "learner_node")

    def control(request):
        kinds = ["--reqtype", "gz.msgs.WorldControl", "--reptype", "gz.msgs.Boolean"]
        call = ["service", "-s", "/world/table/control", *kinds, "--timeout", "20000"]
        subprocess.run(["gz", *call, "--req", request], check=True, capture_output=True)

    try:
        nodes = [ros.start(executable, config=config) for executable in executables]
        yield control
        for node in reversed(nodes):
            assert node.stop() == 0 and "Traceback" not in node.log, node.log
    finally:
        server.stop()


def test_separate_nodes_through_a_pause_a_reset_and_a_click(ros, world):
    states = ros.record(String, "learning/state", LATCHED_QOS)
    joints = ros.record(JointState, "joint_states")
    commands = ros.record(JointState, "joint_commands", 5000)
    hands, poses = (
        ros.record(PointStamped, "hand_position"),
        ros.record(PoseStamped, "true_hand_pose", 5000),
    )
    camera = GazeboCamera(config_path("gazebo_world.sdf"))

    def now():
        return seconds_of(joints[-1].header.stamp)

    def true_hand(pose):
        return camera.pixel((pose.pose.position.x, pose.pose.position.y, pose.pose.position.z))

    def wait_for_state(state):
        seen = max(len(states) - 1, 0)
        ros.wait_for(lambda: any(each.data == state for each in states[seen:]), state, SLOW)

    def assert_smooth():
        steps = np.diff([command.position for command in commands], axis=0)
        assert len(steps) > 20 and np.abs(steps).max() < 0.1

    wait_for_state("exploring")
    ros.wait_for(lambda: len(commands) > 150, "the arm to be under way", SLOW)
    world("pause: true")
    ros.wait_for(
        lambda: len({seconds_of(j.header.stamp) for j in joints[-100:]}) == 1, "a pause", SLOW
    )
    paused_at, sent = now(), len(commands)
    ros.spin(2)
    assert now() == paused_at and len(commands) < sent + 20
    world("pause: false")
    wait_for_state("ready")
    assert_smooth()
    assert "holding" not in [state.data for state in states]

    # The tracker agrees with Gazebo's own pose at each image's stamp, so the lens does distort.
    times = [seconds_of(pose.header.stamp) for pose in poses]
    truth = CubicSpline(times, [true_hand(pose) for pose in poses], extrapolate=False)
    seen = [(hand.point.x, hand.point.y) for hand in hands]
    misses = np.hypot(*(truth([seconds_of(hand.header.stamp) for hand in hands]) - seen).T)
    assert np.isfinite(misses).sum() > 20 and np.nanmedian(misses) < 0.7

    reset_at = now()
    world("reset: {all: true}")
    ros.wait_for(lambda: now() < reset_at, "time to go back", SLOW)
    ros.wait_for(lambda: now() > 1.5, "time to run again", SLOW)
    commands.clear()
    wait_for_state("ready")
    assert np.abs(joints[-1].position).max() < 0.01  # it does not fly back to where it was
    ros.publisher(Point, "tracker/image_mouse_left").publish(Point(x=450.0, y=200.0))
    wait_for_state("reaching")
    wait_for_state("ready")
    assert math.dist(true_hand(poses[-1]), (450, 200)) < 2
    assert_smooth()

    images = ros.record(Image, "image_raw", 2)
    ros.wait_for(lambda: images, "an image", SLOW)
    assert decode_raw(images[0])[380:400, 100:140].std(axis=(0, 1)).min() > 0.7  # noise
