import math

import pytest

from arm_learning.control.loop import Loop
from arm_learning.models.kinematics import Kinematics
from watched import WatchedRig

CHANGES = {
    "tool": {"tool_offset": (0.03, 0.02)},
    "camera": {"camera_shift": (0.03, 0.0)},
    "joint": {"joint_slip": 0.12},
}


def assert_brakes_in_time(rig):
    assert rig.run_until("holding", 0.3)
    assert rig.run(0.21, lambda: rig.speed() == 0)
    assert rig.stands_still()


def test_stale_joint_states_hold_and_exploring_resumes():
    rig = WatchedRig()
    rig.run_to_full_speed()
    rig.joints_connected = False
    assert_brakes_in_time(rig)
    assert "joint_states" in rig.loop.reason
    rig.joints_connected = True
    assert rig.run_until("exploring", 1)
    rig.get_ready()


def test_stale_joint_states_drop_a_reach():
    rig = WatchedRig().get_ready()
    rig.loop.on_target(rig.now, rig.targets(1)[0])
    rig.run(0.2)
    rig.joints_connected = False
    assert_brakes_in_time(rig)
    rig.joints_connected = True
    assert rig.run_until("ready", 1)
    assert rig.stands_still() and not rig.reaches
    assert "reach dropped" in rig.notices


@pytest.mark.parametrize("speed", [0.5, 2.0])
def test_a_blocked_arm_holds_until_asked_to_explore(speed):
    rig = WatchedRig(max_speed=speed, autostart=False)
    rig.loop.enable(rig.now, True)
    rig.run_to_full_speed()
    rig.run(0.3)
    rig.change(blocked=True)
    assert rig.run_until("holding", 0.3) and "does not follow" in rig.loop.reason
    assert rig.run(0.21, lambda: rig.speed() == 0)
    assert rig.run(1.5, lambda: rig.command is None)
    assert rig.commands[-1] == pytest.approx(rig.arm.shafts, abs=0.01), "it stops pushing"
    rig.change(blocked=False)
    assert rig.stands_still() and rig.loop.state == "holding"
    assert rig.loop.explore(rig.now) is None
    rig.get_ready()


def test_an_arm_that_never_moves_is_noticed_at_once():
    rig = WatchedRig({"blocked": True}, max_speed=0.5)
    assert rig.run_until("holding", 1.5)


@pytest.mark.parametrize("lag", [0.0, 0.25])
def test_a_lagging_servo_is_not_taken_for_a_blocked_one(lag):
    assert not WatchedRig({"servo_lag": lag}).get_ready().notices


def test_with_no_encoders_a_block_is_seen_and_not_learned():
    rig = WatchedRig({"wear": 0.0}, encoders=False)
    first, second = rig.get_ready().targets(2)
    assert rig.reach(first) < 2
    rig.loop.on_target(rig.now, second)
    rig.run(0.4)
    rig.change(blocked=True)
    assert rig.run_until("holding", 0.6)
    assert "hand does not follow" in rig.loop.reason
    rig.run(2)
    assert rig.loop.study.accuracy and not rig.loop.changes


@pytest.mark.parametrize("max_speed", [0.25, 1.0])
def test_with_no_encoders_a_block_is_seen_while_exploring(max_speed):
    rig = WatchedRig(encoders=False, max_speed=max_speed)
    rig.run(4 / max_speed)
    rig.change(blocked=True)
    assert rig.loop.state == "exploring" and rig.run_until("holding", 0.3 + 0.25 / max_speed)
    assert "hand does not follow" in rig.loop.reason


def test_disabling_ramps_to_rest_and_then_sends_nothing():
    rig = WatchedRig()
    rig.run_to_full_speed()
    rig.loop.enable(rig.now, False)
    rig.run(0.1)
    assert rig.loop.state == "waiting" and rig.speed() > 0
    rig.run(0.15)
    assert rig.command is None
    assert "not enabled" in rig.loop.explore(rig.now)


def test_a_second_publisher_of_the_same_joints_holds_the_arm():
    rig = WatchedRig()
    rig.run_to_full_speed()
    for _ in range(60):
        rig.step()
        rig.loop.on_joints(rig.now + 0.001, rig.now + 0.001, rig.loop.settings.joints, [1.4, -2.1])
    assert (rig.loop.state, rig.command) == ("holding", None)
    assert "second node" in rig.loop.reason


@pytest.mark.parametrize("kind", CHANGES)
def test_after_a_change_it_holds_says_why_and_relearns_when_asked(kind):
    rig = WatchedRig(autostart=False).get_ready()
    rig.change(**CHANGES[kind])
    assert rig.run_until("holding", 2)
    assert rig.stands_still() and "~/explore" in rig.loop.reason
    rig.loop.enable(rig.now, True)
    assert rig.stands_still()
    rig.loop.explore(rig.now)
    rig.get_ready().change(lights=False)
    assert max(rig.reach(target) for target in rig.targets(3)) < 1.5
    assert kind in rig.notices


def test_with_autostart_it_relearns_by_itself():
    rig = WatchedRig().get_ready()
    rig.change(**CHANGES["camera"])
    assert rig.run_until("exploring", 2)
    assert rig.get_ready().reach(rig.targets(1)[0]) < 1.5


def test_a_restarted_camera_with_new_stamps_is_no_change():
    rig = WatchedRig({"stamp_error": -0.2}, autostart=False).get_ready()
    rig.change(lights=False)
    rig.run(2)
    rig.change(lights=True, stamp_error=-0.8)
    assert max(rig.reach(target) for target in rig.targets(4)) < 1.3
    assert rig.loop.pairing.clock.offset == pytest.approx(0.8, abs=0.01)
    assert not rig.loop.changes


def test_reset_without_autostart_starts_no_sweep():
    rig = WatchedRig(autostart=False).get_ready()
    rig.loop.reset(rig.now, Kinematics(rig.loop.settings.limits))
    assert rig.stands_still() and rig.loop.state == "holding"


@pytest.mark.parametrize("moved", [False, True])
def test_a_resumed_model_is_ready_at_once_and_is_checked(moved):
    first = WatchedRig().get_ready()
    rig = WatchedRig({"lights": False, "stamp_error": 0.4}, autostart=False)
    model = Kinematics.from_state(first.loop.model.state())
    rig.loop = Loop(rig.loop.settings, model, first.loop.study.accuracy)
    rig.loop.enable(rig.now, True)
    assert rig.run_until("ready", 0.1)
    rig.change(lights=True, **(CHANGES["camera"] if moved else {}))
    assert rig.run_until("holding", 2) == moved
    if not moved:
        assert max(rig.reach(target) for target in rig.targets(3)) < 1.3


def test_time_going_backward_restarts_from_the_measured_pose():
    rig = WatchedRig().get_ready()
    joints = rig.loop.settings.joints
    commands = []
    rig.loop.on_joints(0.001, 1008.0, joints, [1.0, 1.0])
    for tick in range(1, 60):
        rig.loop.on_joints(tick * 0.01, tick * 0.01, joints, [0.1, 0.2])
        commands.append(rig.loop.tick(tick * 0.01))
    assert {tuple(command) for command in commands if command} == {(0.1, 0.2)}
    assert rig.loop.state == "ready" and math.isfinite(rig.loop.predicted_hand()[0])
