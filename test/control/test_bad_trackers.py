"""The loop under trackers that hop, mistake and smooth, and under changes of every size."""

import math

import numpy as np
import pytest

import bad_trackers as bad
from arm_learning.control.loop import Loop
from arm_learning.models.kinematics import Kinematics
from arm_learning.sim.samples import forward_rms, random_poses
from arm_learning.sim.truth import IMAGE_CENTRE
from mujoco_arm import ARMS
from watched import WatchedRig

SCENE = bad.still((450, 120))
FAULTS = {
    "hops to the scene": lambda rig: bad.hops(rig, SCENE, burst=6),
    "hops to the elbow": lambda rig: bad.hops(rig, bad.on_the_elbow(rig), burst=6),
    "hops 8 px": lambda rig: bad.hops(rig, bad.on_the_last_link(rig, (-5, 6))),
    "hops 25 px": lambda rig: bad.hops(rig, bad.beside_the_marker(rig, (20, 15)), burst=4),
    "look-alike": lambda rig: bad.look_alike(rig, SCENE, 0.5, every=5, after=4),
    "exponential": lambda rig: bad.exponential_smoothing(rig, 0.25),
    "moving average": lambda rig: bad.moving_average(rig, 6),
}


def true_error(rig):
    poses = random_poses(rig.arm.truth, 300, np.random.default_rng(0))
    return forward_rms(rig.arm.truth, poses, rig.loop.model.forward(poses))


@pytest.mark.parametrize("fault", FAULTS)
def test_the_arm_is_learned_and_not_the_tracker(fault):
    rig = WatchedRig({"seed": 2})
    FAULTS[fault](rig)
    assert rig.run_until("ready", 18), rig.loop.reason
    assert true_error(rig) < 1
    assert max(rig.reach(target) for target in rig.targets(4)) < 1.5
    assert not rig.loop.changes


def test_a_flexible_method_is_spared_the_smoothing_too():
    rig = WatchedRig({"wear": 0.0}, method="trig")
    FAULTS["exponential"](rig)
    assert rig.run_until("ready", 60) and true_error(rig) < 1.5


def test_a_resumed_model_finds_the_filter_again():
    first, rig = WatchedRig().get_ready(), WatchedRig()
    FAULTS["exponential"](rig)
    model = Kinematics.from_state(first.loop.model.state())
    rig.loop = Loop(rig.loop.settings, model, first.loop.study.accuracy)
    rig.get_ready()
    assert max(rig.reach(target) for target in rig.targets(5)) < 1.5
    assert not rig.loop.changes and true_error(rig) < 1


@pytest.fixture
def small_budget(monkeypatch):
    monkeypatch.setattr("arm_learning.control.budget.MOST_TRAVEL", 15.0)


def test_two_blobs_that_are_seen_equally_often_end_the_sweep_and_are_named(small_budget):
    rig = WatchedRig({"seed": 2}, max_speed=4.0)
    bad.hops(rig, bad.beside_the_marker(rig, (20, 15)), share=0.5, burst=3)
    rig.run(40, lambda: rig.loop.state in ("ready", "holding"))
    assert rig.loop.state == "holding" and "the tracker hops" in rig.loop.reason


def test_alarms_do_not_restart_the_sweep_for_ever(small_budget):
    rig = WatchedRig(max_speed=4.0).get_ready()
    for turn in range(1, 10):
        rig.change(camera_shift=(0.04 * (turn % 3), 0.0))
        rig.run_until("exploring", 4)
        if rig.run(60, lambda: rig.loop.state != "exploring") and rig.loop.halted:
            break
    assert "may be loose" in rig.loop.reason and rig.stands_still()
    rig.loop.explore(rig.now)
    assert true_error(rig.get_ready()) < 1


def test_a_second_change_during_the_sweep_leaves_no_blend_of_two_arms():
    rig = WatchedRig(max_speed=4.0).get_ready()
    for shift in ((0.04, 0.03), (0.0, 0.06)):
        rig.change(camera_shift=shift)
        rig.run(3)
    assert rig.run_until("ready", 20) and true_error(rig) < 1


def test_a_glimpse_of_a_look_alike_at_rest_is_nothing():
    rig = WatchedRig().get_ready()
    bad.look_alike(rig, SCENE, seconds=0.3)
    assert not rig.run(3, lambda: rig.loop.state != "ready" or true_error(rig) > 1)


@pytest.mark.parametrize("method", ["auto", "trig"])
def test_a_hand_that_stays_elsewhere_is_reported_and_costs_no_model(method):
    rig = WatchedRig({"wear": 0.0}, autostart=False, method=method).get_ready()
    before = true_error(rig)
    bad.look_alike(rig, SCENE, seconds=4)
    assert rig.run_until("holding", 3) and not rig.loop.study.accuracy
    assert not rig.run(5, lambda: true_error(rig) > before + 0.2)
    assert "the hand is back" in rig.notices and rig.stands_still()
    rig.loop.enable(rig.now, True)
    assert rig.run_until("ready", 0.5)
    assert rig.reach(rig.targets(1)[0]) < 1.5


def zoom(truth, factor):
    pixels = truth.pixels
    truth.pixels = lambda points: IMAGE_CENTRE + factor * (pixels(points) - IMAGE_CENTRE)


CHANGES = {
    "tool, 3 px": lambda truth: np.add.at(truth.tool, 1, 0.015 * truth.reach),
    "tool, 150 px": lambda truth: np.add.at(truth.tool, 1, 0.75 * truth.reach),
    "camera, 150 px": lambda truth: np.add.at(truth.aim, 0, 0.75 * truth.reach),
    "quarter turn": lambda truth: setattr(truth, "roll", truth.roll + math.pi / 2),
    "half turn": lambda truth: setattr(truth, "roll", truth.roll + math.pi),
    "zoom": lambda truth: zoom(truth, 2.0),
    "slip, 1 rad": lambda truth: np.add.at(truth.biases, 0, 1.0),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_of_any_size_is_noticed_and_relearned(change):
    rig = WatchedRig().get_ready()
    CHANGES[change](rig.arm.truth)
    rig.run(1.5)
    for target in rig.targets(5):
        if not rig.loop.changes:
            rig.reach(target)
    assert rig.run_until("ready", 12) and true_error(rig) < 1
    assert rig.loop.changes == 1


@pytest.mark.parametrize(
    ("physics", "method"), [(ARMS["horizontal"], "auto"), (ARMS["vertical"], "physical")]
)
def test_play_raises_no_alarm(physics, method):
    rig = WatchedRig(physics=physics, method=method, max_speed=1.0).get_ready()
    for target in rig.targets(10):
        rig.reach(target)
    assert not rig.loop.changes
