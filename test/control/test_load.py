"""Arms with weight, on MuJoCo's physics and on the built-in arm."""

import dataclasses
import math

import numpy as np
import pytest

from mujoco_arm import ARMS
from watched import WatchedRig

NO_PLAY = {name: dataclasses.replace(arm, play=0.0) for name, arm in ARMS.items()}


def ready(physics, sim=None, max_speed=1.0):
    return WatchedRig(sim, physics, max_speed=max_speed, autostart=False).get_ready()


def assert_reaches(rig, count):
    for number, target in enumerate(rig.targets(count)):
        rig.change(lights=number % 4 < 2)
        assert rig.reach(target) < 3, rig.notices
    assert not rig.notices


@pytest.mark.parametrize("name", ["vertical", "sticky", "ringing", "slow", "three joints"])
def test_a_loaded_arm_reaches_lit_and_blind_and_keeps_to_its_limits(name):
    rig = ready(NO_PLAY[name])
    assert_reaches(rig, 8)
    assert rig.beyond_limits < 0.03


@pytest.mark.parametrize("load", [{"droop": 0.12, "wear": 0.0}, {"stiction": 0.05}])
def test_the_built_in_arm_droops_and_sticks_and_still_reaches(load):
    rig = ready(None, load, max_speed=2.0)
    assert np.abs(np.subtract(rig.command, rig.loop.angles)).max() > 0.01
    assert_reaches(rig, 12)


@pytest.mark.parametrize("seed", [103, 104, 105, 106])
def test_play_that_flips_in_one_corner_is_found_before_ready(seed):
    rig = ready(ARMS["narrow"], {"seed": seed})
    rig.change(lights=False)
    for target in rig.arm.truth.hand([[0.74, 0.85], [0.74, -0.5], [-0.4, 0.9]]):
        assert rig.reach(target) < 3, rig.notices


def test_exploring_does_not_pump_up_an_arm_that_rings():
    assert ready(ARMS["ringing"], {"seed": 731924}).beyond_limits < 0.03


def test_a_joint_that_sticks_and_then_slips_is_no_block():
    rig = WatchedRig({"seed": 2}, autostart=False, max_speed=1.0)
    arm, write, slipping = rig.arm, rig.arm.write, np.zeros(2, dtype=bool)

    def stick_or_slip(now, command):
        slipping[:] = abs(command - arm.shafts) > np.where(slipping, 0.002, 0.05)
        write(now, np.where(slipping, command, arm.shafts))

    arm.write = stick_or_slip
    misses = np.array([rig.reach(target) for target in rig.get_ready().targets(20)])
    assert "does not follow" not in rig.notices and np.mean(misses < 2) >= 0.8
    assert rig.notices.count("missed by") >= np.sum(misses > 4)


def test_reaches_at_the_edge_of_the_range_end_on_target_or_are_refused():
    rig, refusals = ready(NO_PLAY["vertical"]), []
    corners = [[a, b] for a in (-1.19, 1.19) for b in (-1.49, 0.4, 1.49)]
    for target in rig.arm.truth.hand(corners):
        if refusal := rig.loop.on_target(rig.now, target):
            refusals.append(refusal)
        else:
            assert rig.run_until("ready") and math.dist(rig.arm.hand(rig.now), target) < 3
    assert 0 < len(refusals) < 5 and all("under its load" in text for text in refusals)
    assert rig.beyond_limits < 0.03


@pytest.mark.parametrize("interruption", ["disable", "lost joint states"])
def test_stopping_and_starting_lets_no_arm_sink(interruption):
    rig = ready(NO_PLAY["vertical"])
    rig.reach(rig.arm.truth.hand([-0.7, 0.5]))
    before, poses = rig.arm.shafts, []
    for _ in range(5):
        for on in False, True:
            if interruption == "disable":
                rig.loop.enable(rig.now, on)
            else:
                rig.joints_connected = on
            rig.run(0.8, lambda: poses.append(rig.arm.shafts))
        assert rig.loop.state == "ready"
    assert np.abs(np.array(poses) - before).max() < 0.005


@pytest.mark.parametrize("name", ["vertical", "sticky"])
@pytest.mark.parametrize("seconds", [0.5, 1.5, 4.0])
def test_a_freeze_lets_no_arm_sink_however_little_is_known_of_its_load(name, seconds):
    rig = WatchedRig({"seed": 3}, ARMS[name], max_speed=1.0)
    rig.run(20, lambda: len(rig.commands) > 100 * seconds)
    sent = len(rig.commands)
    rig.freeze(0.6)
    assert rig.run(4, lambda: len(rig.commands) > sent)
    assert rig.commands[sent] == rig.commands[sent - 1]


def test_an_arm_that_was_moved_while_it_was_silent_does_not_jump_back():
    rig = WatchedRig(max_speed=1.0)
    rig.run(20, lambda: len(rig.commands) > 30)
    rig.joints_connected = False
    rig.run(1)
    rig.arm.write(rig.now, rig.arm.shafts + 0.15)
    rig.run(2)
    rig.joints_connected, sent, left = True, len(rig.commands), rig.arm.shafts
    assert rig.run(4, lambda: len(rig.commands) > sent)
    assert rig.commands[sent] == pytest.approx(left, abs=0.005)


def test_an_arm_that_was_moved_while_disabled_is_held_where_it_was_left():
    rig = ready(NO_PLAY["vertical"])
    rig.loop.enable(rig.now, False)
    rig.run(1)
    rig.arm.write(rig.now, [-0.6, 0.5])
    rig.run(2)
    before, poses = rig.arm.shafts, []
    rig.loop.enable(rig.now, True)
    rig.run(1.5, lambda: poses.append(rig.arm.shafts))
    assert rig.loop.state == "ready" and np.abs(np.array(poses) - before).max() < 0.015


def test_an_arm_that_meets_the_table_stops_and_leans_on_it_no_more():
    rig = WatchedRig(None, dataclasses.replace(ARMS["vertical"], table=-0.05), max_speed=1.0)
    assert rig.run_until("holding", 20) and "does not follow" in rig.loop.reason
    rig.run(1.5)
    assert rig.arm.contact_force() < 1.5
