"""The live view, offscreen, against real nodes in other processes."""

import contextlib
import importlib.util
import itertools
import math
import shutil
import subprocess
import time

import numpy as np
import pytest
import yaml

pytest.importorskip("rclpy")

from geometry_msgs.msg import PointStamped
from std_msgs.msg import Float64, String
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.errors import InputError
from arm_learning.ros.markers import MarkerDrawing
from arm_learning.ros.plot_curves import curves_among
from arm_learning.ros.view_link import ViewLink
from arm_learning.sim.truth import TrueArm
from arm_learning.storage.share import config_path
from arm_learning.views.scene import encode
from view_runs import as_metres, as_pixels, make_run, on_a_slope, record
from view_screen import Screen

ONE_JOINT = {"joints": ["a"], "lower_limits": [-1.0], "upper_limits": [1.0]}


@pytest.fixture
def link(ros):
    with contextlib.closing(ViewLink()) as link:
        yield link


def wait_to_read(ros, screen, words, seconds=30):
    def shown():
        time.sleep(0.05)
        return words in screen.read()

    ros.wait_for(shown, f"{words!r} in the view", seconds)


def test_a_user_enables_clicks_stops_and_resets(ros, link):
    config = config_path("sim.yaml")
    ros.start("sim_arm_node", "/lab/left", config, seed=3, outliers=0.0)
    learner = ros.start("learner_node", "/lab/left", config)
    screen = Screen(link)
    wait_to_read(ros, screen, "Arm /lab/left")
    wait_to_read(ros, screen, "ready |", 90)

    hands = ros.record(PointStamped, "/lab/left/hand_position")
    misses = ros.record(Float64, "/lab/left/learning/reach_error")
    target = TrueArm(3, wear=1.0).hand([0.4, 1.1])

    def arrived():
        if screen.read().startswith("ready"):  # a stall of this machine may drop a reach
            screen.click_at(target)
        ros.spin(0.5)
        return misses and hands and math.dist((hands[-1].point.x, hands[-1].point.y), target) < 4

    ros.wait_for(arrived, "the hand to reach the click", 60)
    wait_to_read(ros, screen, "The last reach missed by")
    screen.click_at(screen.view.workspace.axes.viewLim.shrunk(0.99, 0.99).p1)
    wait_to_read(ros, screen, "refused")
    markers = ros.record(MarkerArray, "/lab/left/learning/markers")
    names = {"coverage", "predicted"}
    ros.wait_for(
        lambda: any(names <= {m.ns for m in array.markers if m.points} for array in markers),
        "RViz's markers",
    )

    screen.type(" ")
    wait_to_read(ros, screen, "waiting | not enabled")
    screen.press("Explore")
    wait_to_read(ros, screen, "Explore failed: not enabled")
    screen.press("Enable")
    wait_to_read(ros, screen, "ready |")
    link.request("reset")
    wait_to_read(ros, screen, "exploring |")
    assert learner.stop() == 0
    wait_to_read(ros, screen, "gone |", 60)


def test_it_never_guesses_between_arms(ros, monkeypatch):
    monkeypatch.setattr("arm_learning.ros.view_link._SETTLING_SECONDS", 30)  # on a slow machine
    left = ros.start("learner_node", "/left", **ONE_JOINT)
    ros.start("learner_node", "/", **ONE_JOINT)
    ros.wait_for(lambda: ros.node.count_publishers("/learning/scene"), "one learner")
    ros.wait_for(lambda: ros.node.count_publishers("/left/learning/scene"), "the other")
    with contextlib.closing(ViewLink()) as link:
        screen = Screen(link)
        wait_to_read(ros, screen, "Several learners run: /, /left")
        link.choose("/")
        wait_to_read(ros, screen, "Arm / ")
        link.choose("/left")
        wait_to_read(ros, screen, "/left/joint_states")
        left.stop()
        wait_to_read(ros, screen, "gone |", 60)
        screen.press("Enable")
        wait_to_read(ros, screen, "Arm /left   ·   Enable was not sent")


def test_one_poll_catches_up_with_all_that_has_come(ros):
    scenes = ros.node.create_publisher(String, "/one/learning/scene", 10)
    pose, _ = record(make_run(strokes=2))
    counts = itertools.count()
    with contextlib.closing(ViewLink("one")) as link:
        ros.wait_for(lambda: link.poll() and scenes.get_subscription_count(), "the view")

        def caught_up():
            for count in itertools.islice(counts, 8):
                scenes.publish(String(data=encode(pose._replace(seen=pose.seen * 0 + count), None)))
            ros.spin(0.5)
            latest = link.poll().pose
            return latest is not None and latest.seen[0, 0] == count

        ros.wait_for(caught_up, "the last of a burst of poses")


def test_a_bad_namespace_is_refused():
    with pytest.raises(InputError, match="not a ROS namespace"):
        ViewLink("left arm")


@pytest.fixture
def display(monkeypatch):
    """An X server of the test's own."""
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed")
    # Without -noreset, it refuses connections for a moment after matplotlib has probed it.
    command = ["Xvfb", "-noreset", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        monkeypatch.setenv("DISPLAY", f":{server.stdout.readline().strip()}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        server.terminate()


@pytest.mark.parametrize(("needed", "hidden"), [("_tkinter", "PyQt5"), ("PyQt5", "tkinter")])
def test_the_window_opens_and_ends_cleanly_on_ctrl_c(display, ros, needed, hidden):
    if importlib.util.find_spec(needed) is None:
        pytest.skip(f"{needed} is not installed")
    if needed == "PyQt5" and pytest.importorskip("PyQt5.QtCore").PYQT_VERSION_STR == "5.15.13":
        pytest.skip("PyQt5 5.15.13 crashes as it opens a window")
    ros.start("learner_node", "/one", **ONE_JOINT)
    code = f"import sys; sys.modules[{hidden!r}] = None; from arm_learning.ros import view_window"
    window = ros.start_python(
        "-c", f"{code}; sys.exit(view_window.main())", "--ros-args", "-r", "__ns:=/one"
    )
    ros.wait_for(lambda: ros.node.count_subscribers("/one/learning/scene"), "the window", 60)
    assert window.stop() == 0
    assert "Traceback" not in window.log


def test_rqt_plot_takes_up_curves_that_come_late(display, ros, monkeypatch, tmp_path):
    if importlib.util.find_spec("rqt_plot") is None:
        pytest.skip("rqt_plot comes only with a ROS installation")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    plot = ros.start("plot_curves", "/one")
    ros.wait_for(lambda: any("rqt" in name for name in ros.node.get_node_names()), "rqt", 60)
    ros.publisher(Float64, "/one/learning/forward_error").publish(Float64(data=1.0))
    assert plot.stop() == 0


def test_only_this_arms_curves_are_plotted():
    topics = ["/a/learning/forward_error", "/a/learning/samples", "/b/learning/reach_error"]
    topics += ["/a/learning/methods/auto/forward_error", "/a/learning/methods/auto/inverse_error"]
    assert curves_among(topics, "/a") == ["/a/learning/forward_error/data"]
    assert len(curves_among([*topics, "/a/learning/methods/trig/forward_error"], "/a")) == 3
    assert curves_among(topics, "/") == []


def positions(marker):
    return np.array([[point.x, point.y, point.z] for point in marker.points])


@pytest.mark.parametrize("sensor", [as_pixels, as_metres, on_a_slope])
def test_markers_fill_about_a_metre_of_rvizs_fixed_frame(sensor):
    pose, scene = record(make_run(sensor))
    markers = {m.ns: m for m in MarkerDrawing("").message(pose, scene).markers}
    rviz = yaml.safe_load(config_path("learning.rviz").read_text())["Visualization Manager"]
    assert {m.header.frame_id for m in markers.values()} == {rviz["Global Options"]["Fixed Frame"]}
    assert 0.6 < np.ptp(positions(markers["coverage"]), axis=0).max() < 1.2
    assert len(markers["coverage"].colors) == len(scene.covered.cells)
    assert markers["links"].action == Marker.DELETE  # `trig` knows of no links


def test_markers_in_a_named_frame_are_at_their_true_places():
    pose, scene = record(make_run(on_a_slope))
    markers = {m.ns: m for m in MarkerDrawing("mocap").message(pose, scene).markers}
    assert markers["target"].header.frame_id == "mocap"
    assert np.array_equal(positions(markers["target"]), pose.target)
