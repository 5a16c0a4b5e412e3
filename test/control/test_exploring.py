import math

import numpy as np
import pytest

from arm_learning.models.options import METHODS
from arm_learning.sim.samples import forward_rms, random_poses
from watched import WatchedRig

BAD_WEBCAM = {"camera_delay": 0.12, "stamp_error": -0.6, "outliers": 0.05}


def true_error(rig):
    poses = random_poses(rig.arm.truth, 300, np.random.default_rng(0))
    return forward_rms(rig.arm.truth, poses, rig.loop.model.forward(poses))


@pytest.mark.parametrize("seed", range(4))
def test_a_worn_arm_under_a_bad_webcam_is_ready_only_when_it_is_accurate(seed):
    rig = WatchedRig({"seed": seed, **BAD_WEBCAM})
    assert rig.run_until("ready", 13)
    assert true_error(rig) < 0.8
    assert rig.loop.pairing.clock.offset == pytest.approx(0.6, abs=0.005)
    assert rig.loop.pairing.clock.delay == pytest.approx(0.12, abs=0.02)


@pytest.mark.parametrize("method", [m for m in METHODS if m not in ("auto", "linear")])
def test_every_method_can_drive(method):
    rig = WatchedRig({"wear": 0.0}, method=method).get_ready()
    assert true_error(rig) < 3
    assert rig.reach(rig.targets(1)[0]) < 2


def test_a_model_that_cannot_fit_is_never_called_ready():
    rig = WatchedRig(method="linear")
    rig.run(200, lambda: rig.loop.state in ("ready", "holding"))
    assert rig.loop.state == "holding"
    assert "linear cannot learn this arm" in rig.loop.reason


def test_a_stated_tolerance_lets_a_poor_model_drive():
    assert WatchedRig(method="linear", tolerance=200.0).get_ready().loop.state == "ready"


def test_three_joints_learn_and_reach():
    rig = WatchedRig({"joints": ("a", "b", "c"), "wear": 0.0}).get_ready()
    rig.change(lights=False)
    assert max(rig.reach(target) for target in rig.targets(3)) < 1.5


def test_it_learns_where_the_camera_cannot_see():
    rig = WatchedRig({"hidden_area": (0, 0, 280, 480)}).get_ready()
    hidden = [target for target in rig.targets(30) if target[0] < 270]
    assert rig.reach(hidden[0]) < 2.5
    assert math.isnan(rig.reaches[-1].miss)


def test_nothing_moves_until_both_streams_are_there():
    rig = WatchedRig({"lights": False})
    rig.run(3)
    assert (rig.loop.state, rig.commands) == ("waiting", [])
    assert "hand_position" in rig.loop.reason


def test_joint_states_may_start_after_the_camera():
    rig = WatchedRig()
    rig.joints_connected = False
    rig.run(2)
    assert (rig.loop.state, rig.commands) == ("waiting", [])
    rig.joints_connected = True
    assert true_error(rig.get_ready()) < 1


def test_a_silent_camera_holds_exploring_until_it_is_back():
    rig = WatchedRig()
    rig.run(3)
    rig.change(lights=False)
    assert rig.run_until("holding", 2.5)
    assert "hand_position" in rig.loop.reason
    assert rig.stands_still()
    rig.change(lights=True)
    assert true_error(rig.get_ready()) < 1


def test_a_marker_that_is_not_on_the_arm_ends_the_sweep_early():
    rig = WatchedRig()
    rig.arm.hand = lambda now: np.array([100.0, 100.0])
    assert rig.run_until("holding", 25)
    assert "does not move with the joints" in rig.loop.reason


def test_a_disabled_learner_sends_nothing_but_learns_from_other_motion():
    rig = WatchedRig(autostart=False)
    for tick in range(2500):
        rig.arm.write(rig.now, [1.4 * math.sin(tick * 0.013), 2.1 * math.sin(tick * 0.0083)])
        rig.step()
    assert (rig.loop.state, rig.commands) == ("waiting", [])
    assert true_error(rig) < 1


def test_exploring_and_reaching_stay_out_of_keep_out_boxes():
    rig = WatchedRig({"seed": 2}, keep_out=(0.8, 1.1, -1.0, 0.5)).get_ready()
    for pose in ([1.4, -0.2], [0.2, -0.3]):
        assert rig.reach(rig.arm.truth.hand(pose)) < 1.5
    a, b = np.transpose(rig.commands)
    assert not np.any((a > 0.8) & (a < 1.1) & (b > -1) & (b < 0.5))


def test_an_arm_inside_a_keep_out_box_is_not_moved():
    rig = WatchedRig(keep_out=(-1.0, 1.0, -1.5, 1.5))
    rig.run(2)
    assert not rig.commands
    assert "keep_out box 1" in rig.loop.reason


def test_an_arm_a_little_outside_its_limits_creeps_in_and_learns():
    rig = WatchedRig(lower_limits=(-0.1, -2.0), upper_limits=(1.5, 2.0)).get_ready()
    outside = np.array([a for a, _ in rig.commands if a < -0.1])
    assert len(outside) > 20
    assert np.diff(outside).min() >= 0 and np.diff(outside).max() <= 0.2 * 2.0 * 0.01 + 1e-9
