import math

import numpy as np
import pytest

from watched import WatchedRig


@pytest.fixture
def rig():
    return WatchedRig().get_ready()


def test_blind_reaches_allow_for_backlash(rig):
    rig.change(lights=False)
    rig.run(1)
    targets = rig.targets(5)
    nearby = [np.add(targets[-1], step) for step in ([2, 0], [0, 0], [0, -3])]
    assert max(rig.reach(target) for target in targets + nearby) < 1.3
    assert all(math.isnan(reach.miss) for reach in rig.reaches)


def test_sight_closes_the_gap_that_a_poor_model_leaves():
    rig = WatchedRig({"camera_tilt": 0.6}, method="trig", degree=1, tolerance=12.0).get_ready()
    targets = rig.arm.truth.hand([[a, b] for a in (-0.6, 0.0, 0.6) for b in (1.2, 1.6)])
    seen = [rig.reach(target) for target in targets]
    rig.change(lights=False)
    rig.run(1)
    blind = [rig.reach(target) for target in targets]
    assert 2 * np.median(seen) < np.median(blind)


def test_encoders_close_the_gap_that_a_sagging_servo_leaves(rig):
    write = rig.arm.write
    rig.arm.write = lambda now, angles: write(now, np.multiply(angles, 0.98))
    rig.change(lights=False)
    rig.run(1)
    assert max(rig.reach(target) for target in rig.targets(4)) < 1.3


def test_trial_and_error_needs_more_moves_and_the_lights():
    rig = WatchedRig(reach_by="trial").get_ready()
    assert np.median([rig.reach(target) for target in rig.targets(5)]) < 1.5
    assert min(reach.corrections for reach in rig.reaches) > 3
    rig.change(lights=False)
    rig.reach(rig.targets(1, seed=5)[0])
    assert "without seeing the hand" in rig.notices


def test_a_straight_reach_keeps_the_hand_on_the_line():
    rig = WatchedRig(reach_by="line").get_ready()
    pose = np.array(rig.loop.angles)
    start, end = rig.arm.hand(rig.now), rig.arm.truth.hand(pose * [0.5, 1] - [0.3, 0])
    assert rig.loop.on_target(rig.now, end) is None
    across = np.array([[0, 1], [-1, 0]]) @ (end - start) / math.dist(start, end)
    while rig.loop.state == "reaching":
        rig.step()
        assert abs((rig.arm.hand(rig.now) - start) @ across) < 3
    assert math.dist(rig.arm.hand(rig.now), end) < 1.3


@pytest.mark.parametrize(
    ("target", "cause"),
    [([math.nan, 3], "not finite"), ([math.inf, 3], "not finite"), ([3000, 3], "out of reach")],
)
def test_a_bad_target_moves_nothing(rig, target, cause):
    assert cause in rig.loop.on_target(rig.now, target)
    assert rig.stands_still()
    assert rig.loop.state == "ready"


def test_an_early_target_is_refused_and_not_remembered():
    rig = WatchedRig()
    rig.run(1)
    assert "not ready but exploring" in rig.loop.on_target(rig.now, rig.targets(1)[0])
    assert rig.get_ready().stands_still()


def test_a_new_target_replaces_the_old_one_and_a_bad_one_does_not(rig):
    first, second = rig.targets(2)
    rig.loop.on_target(rig.now, first)
    rig.run(0.4)
    rig.loop.on_target(rig.now, second)
    rig.run(0.3)
    rig.loop.on_target(rig.now, [math.nan, 0])
    rig.run_until("ready")
    assert [reach.target for reach in rig.reaches] == [second]
    assert rig.reaches[0].miss < 1.3


def test_a_path_through_a_keep_out_box_is_refused_with_the_place():
    rig = WatchedRig({"seed": 2}, keep_out=(0.8, 1.0, -3.0, 3.0)).get_ready()
    arc = rig.arm.truth.hand(np.linspace([0.0, 0.3], [1.2, 0.3], 30))
    assert "enters a keep_out box at (" in rig.loop.on_path(rig.now, arc)
    assert rig.stands_still()
