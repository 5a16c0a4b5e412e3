"""`learner_node` on real DDS, with an arm whose physics is MuJoCo's."""

import signal

import numpy as np
import pytest

pytest.importorskip("rclpy")

from live_mujoco import LiveMujoco
from mujoco_arm import ARMS


def test_a_vertical_arm_outlives_a_freeze_learns_reaches_and_does_not_sink(ros):
    live = LiveMujoco(ros, ARMS["vertical"], seed=3, max_speed=1.0)
    live.enable()
    ros.wait_for(lambda: len(live.commands) > 500, "the sweep to be under way")
    live.learner.popen.send_signal(signal.SIGSTOP)
    ros.spin(0.6)
    frozen = len(live.commands)
    live.learner.popen.send_signal(signal.SIGCONT)
    live.until("ready")
    assert np.abs(np.diff(live.commands[frozen - 1 : frozen + 20], axis=0)).max() < 0.05
    for number, target in enumerate(live.targets(4, seed=0)):
        assert live.reach(target, lights=number < 2) < 3
    assert live.sinking(enables=5) < 0.02
    assert live.beyond_limits < 0.03
    assert not [notice.data for notice in live.notices if "frozen" not in notice.data]
