"""Nothing moves, and nothing pushes, unless somebody has lately asked for it."""

import math
from collections import deque

import numpy as np
import pytest

from watched import WatchedRig


@pytest.fixture
def rig():
    rig = WatchedRig(autostart=False).get_ready()
    rig.reach(rig.arm.truth.hand([0.2, 1.2]))
    return rig


def sweeping(**settings):
    rig = WatchedRig(**{"autostart": False, **settings})
    rig.loop.enable(rig.now, True)
    rig.run_to_full_speed()
    return rig


@pytest.mark.parametrize("lights", [True, False])
@pytest.mark.parametrize("step", [0.025, 0.05, 0.1])
def test_a_blocked_short_reach_winds_nothing_up_and_lets_go(rig, step, lights):
    rig.change(blocked=True, lights=lights)
    rig.run(1)
    pose, first = rig.arm.shafts, len(rig.commands)
    rig.loop.on_target(rig.now, rig.arm.truth.hand(pose + [step, 0], rig.arm._sides))
    assert rig.run_until("holding", 5) and "shoulder does not follow" in rig.loop.reason
    rig.run(1)
    pushes = np.abs(rig.commands[first:] - pose).max(axis=1)
    assert pushes.max() < max(0.065, 1.1 * step) and pushes[-1] < 0.005


@pytest.mark.parametrize("step", [0.025, 0.6])
def test_with_no_encoders_a_blocked_arm_lets_go_too(step):
    rig = WatchedRig({"wear": 0.0}, encoders=False, autostart=False)
    rig.get_ready().reach(rig.arm.truth.hand([0.2, 1.2]))
    rig.change(blocked=True)
    rig.loop.on_target(rig.now, rig.arm.truth.hand(rig.arm.shafts + [step, 0]))
    assert rig.run_until("holding", 8) and "hand does not follow" in rig.loop.reason
    rig.run(2)
    assert rig.commands[-1] == pytest.approx(rig.arm.shafts, abs=0.03)


@pytest.mark.parametrize("lights", [True, False])
@pytest.mark.parametrize("blocked", [True, False])
def test_a_small_circle_is_finished_only_if_it_was_drawn(rig, blocked, lights):
    rig.reach(rig.arm.truth.hand([0.2, 1.7]))
    rig.change(blocked=blocked, lights=lights)
    turns = np.linspace(0, math.tau, 40)
    circle = rig.arm.hand(rig.now) + 2.0 * np.column_stack([np.cos(turns) - 1, np.sin(turns)])
    assert rig.loop.on_path(rig.now, circle) is None
    rig.run(10, lambda: rig.loop.state != "reaching")
    assert ("path dropped" in rig.notices, "path finished" in rig.notices) == (blocked, not blocked)


def test_a_reach_that_ends_off_its_target_says_so():
    rig = WatchedRig(corrections=0).get_ready()
    write = rig.arm.write
    rig.arm.write = lambda now, angles: write(now, np.add(angles, [0.04, 0.0]))
    rig.change(lights=False)
    assert rig.reach(rig.arm.truth.hand(np.add(rig.arm.shafts, 0.03))) > 3
    assert "missed by" in rig.notices


@pytest.mark.parametrize(("seconds", "resumes"), [(1.0, True), (2.5, False), (60.0, False)])
def test_after_a_long_hold_only_a_request_moves_the_arm(seconds, resumes):
    rig = sweeping()
    rig.joints_connected = False
    rig.run(seconds)
    rig.joints_connected = True
    assert rig.run_until("exploring", 3) == resumes
    if not resumes:
        assert rig.loop.state == "holding"
        assert "joint_states" in rig.loop.reason and "~/enable" in rig.loop.reason
        rig.loop.enable(rig.now, True)
        assert rig.run_until("exploring", 1)


@pytest.mark.parametrize(("seconds", "starts"), [(3.0, True), (20.0, False)])
def test_an_enable_that_cannot_start_lapses_with_the_reason(seconds, starts):
    rig = WatchedRig({"lights": False}, autostart=False)
    rig.loop.enable(rig.now, True)
    rig.run(seconds)
    rig.change(lights=True)
    rig.run(2)
    assert bool(rig.commands) == starts
    assert starts or ("lapsed" in rig.loop.reason and "hand_position" in rig.loop.reason)


@pytest.mark.parametrize("autostart", [True, False])
@pytest.mark.parametrize(("angle", "advice"), [(3.5, "inside"), (0.3 - math.tau, "wrapped")])
def test_an_arm_far_outside_its_limits_is_not_driven_in(angle, advice, autostart):
    rig = WatchedRig(autostart=autostart)
    rig.arm.shafts = np.array([angle, 0.0])
    rig.arm.close()
    rig.run(0.5)
    assert advice in rig.loop.enable(rig.now, True)
    rig.run(3)
    assert not rig.commands and rig.loop.state == "waiting"


def test_a_reading_that_wraps_in_mid_sweep_stops_the_arm_where_it_is():
    rig = sweeping()
    read = rig.arm.read
    rig.arm.read = lambda now: [read(now)[0] - math.tau, read(now)[1]]
    assert rig.run_until("holding", 0.1)
    rig.run(0.25)
    stopped = rig.commands[-1]
    rig.run(2)
    assert rig.commands[-1] == pytest.approx(stopped, abs=0.01)
    assert "wrapped" in rig.loop.explore(rig.now)


@pytest.mark.parametrize("seconds", [0.1, 0.3, 1.0])
def test_after_a_freeze_the_commands_go_on_from_where_the_arm_is(seconds):
    rig = sweeping(max_speed=2.0)
    first = len(rig.commands) - 1
    rig.freeze(seconds)
    rig.run(0.2)
    assert seconds < 0.25 or len(rig.commands) == first + 1
    assert rig.run(2, lambda: len(rig.commands) > first + 60)
    assert np.abs(np.diff(rig.commands[first:], axis=0)).max() < 0.041
    assert "does not follow" not in rig.notices


def test_requests_that_waited_out_a_long_freeze_move_nothing(rig):
    rig.freeze(20)
    assert "frozen" in rig.loop.enable(rig.now, True)
    assert "not ready" in rig.loop.on_target(rig.now, rig.targets(1)[0])
    assert rig.stands_still() and rig.loop.state == "holding"


def test_messages_that_a_busy_computer_holds_up_are_no_stall():
    rig, draw = WatchedRig(max_speed=1.0), np.random.default_rng(0)
    loop, write, on_joints = rig.loop, rig.arm.write, rig.loop.on_joints
    readings, commands = deque(), deque()
    loop.on_joints = lambda now, *message: readings.append(message)
    rig.arm.write = lambda now, angles: commands.append(angles)
    rig._check.check = lambda *_: None
    until = [0.0, 0.0]
    while loop.state != "ready":
        rig.step()
        assert "does not follow" not in rig.notices and rig.now < 1060
        if rig.now > max(until) and draw.random() < 0.05:
            until = rig.now + draw.uniform([0.05, 0.1], [0.11, 0.33])
        while readings and rig.now > until[0]:
            on_joints(rig.now, *readings.popleft())
        while commands and rig.now > until[1]:
            write(rig.now, commands.popleft())


def test_a_driver_that_stops_for_a_moment_is_no_slipped_joint(rig):
    write = rig.arm.write
    for target in rig.targets(6):
        rig.loop.on_target(rig.now, target)
        rig.run(0.6)
        rig.arm.write, rig.joints_connected = (lambda *_: None), False
        rig.run(0.2)
        rig.arm.write, rig.joints_connected = write, True
        assert rig.run_until("ready", 10)
    assert not rig.notices and rig.loop.drops["hand: no joint states at its time"] > 20


def test_ready_is_announced_only_when_the_arm_is_at_rest():
    rig = WatchedRig({"servo_lag": 0.1})
    rig.run_until("ready")
    pose = rig.arm.shafts
    rig.run(1)
    assert np.abs(rig.arm.shafts - pose).max() < 0.003


def test_a_branch_that_is_not_known_is_not_taken_to_get_round_a_keep_out_box():
    rig = WatchedRig(keep_out=(-0.2, 0.2, 1.0, 1.4)).get_ready()
    rig.reach(rig.arm.truth.hand([0.5, 1.6]))
    target, model = rig.arm.truth.hand([0.0, 1.2]), rig.loop.model
    known = model.uncertainty
    model.uncertainty = lambda poses, *side: known(poses, *side) + 50 * (poses[:, 1:] < 0.5)
    assert rig.loop.on_target(rig.now, target) and rig.stands_still()
    model.uncertainty = known
    assert rig.reach(target) < 1.5
