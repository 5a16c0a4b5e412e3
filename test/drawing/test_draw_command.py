"""`arm-learning draw` against a running learner and simulated arm."""

import numpy as np
import pytest

pytest.importorskip("rclpy")

from geometry_msgs.msg import PointStamped  # noqa: E402
from std_msgs.msg import String  # noqa: E402

from arm_learning.ros.node import LATCHED_QOS  # noqa: E402
from arm_learning.sim.truth import TrueArm  # noqa: E402


def draw(ros, *arguments):
    return ros.start_python("-m", "arm_learning", "draw", *arguments)


def ended(ros, process):
    ros.wait_for(lambda: process.popen.poll() is not None, "draw to end", 90)
    return process.popen.returncode


def test_it_draws_refuses_and_stops(ros):
    limits = {"lower_limits": [-1.5, -2.2], "upper_limits": [1.5, 2.2], "max_speed": 2.0}
    limits["known_length"] = 1000 * float(TrueArm(3).links[0])
    ros.start("sim_arm_node", "/a", seed=3)
    ros.start("learner_node", "/a", joints=["shoulder", "elbow"], autostart=True, **limits)
    states = ros.record(String, "/a/learning/state", LATCHED_QOS)
    hands = ros.record(PointStamped, "/a/hand_position")
    ros.wait_for(lambda: states and states[-1].data == "ready", "ready", 90)
    centre = TrueArm(3).hand([0.0, 1.6])
    circle = "circle", "--centre", *centre, "--radius"

    process = draw(ros, *circle, 30)
    assert ended(ros, process) == 0, process.log
    assert "path finished" in process.log
    offsets = (np.array([[m.point.x, m.point.y] for m in hands]) - centre) @ [1, 1j]
    on_circle = offsets[np.abs(np.abs(offsets) - 30) < 2]
    assert np.histogram(np.angle(on_circle), 8, (-np.pi, np.pi))[0].min() > 0

    states.clear()
    process = draw(ros, *circle, 400, "--namespace", "a")
    assert ended(ros, process) == 2
    assert "out of reach from" in process.log
    assert "reaching" not in [state.data for state in states]

    places = ros.record(PointStamped, "/a/hand_position_mm")
    ros.wait_for(lambda: places, "the hand in millimetres")
    x, y = places[-1].point.x, places[-1].point.y
    process = draw(ros, "line", "--mm", "--start", x, y, "--end", x + 9, y, "--namespace", "a")
    assert ended(ros, process) == 0, process.log
    assert (places[-1].point.x, places[-1].point.y) == pytest.approx((x + 9, y), abs=6)

    process = draw(ros, *circle, 30, "--namespace", "a")
    ros.wait_for(lambda: "path accepted" in process.log, "the path to be accepted")
    assert process.stop() == 130
    assert "stopped and disabled" in process.log
    ros.wait_for(lambda: states and states[-1].data == "waiting", "the arm to be disabled")


def test_it_says_when_there_is_no_learner(ros):
    process = draw(ros, "circle", "--radius", 1, "--namespace", "nobody", "--wait", 0.2)
    assert ended(ros, process) == 2
    assert "no learner runs in /nobody" in process.log
