"""Vertical arms on soft servos, the built-in one and MuJoCo's: nothing sinks, jumps or strains."""

import dataclasses

import numpy as np
import pytest

from arm_learning.devices import firmata_board
from mujoco_arm import ARMS
from servo_bench import BUSES, LOADS, RESOLUTION, SMART, check_goals

smart = pytest.mark.parametrize("kind", SMART)
LIFTED = [-0.4, -0.1]  # nearly level, where the load is greatest


def lifted(rig, **settings):
    """Powered, moved and at rest. Returns the last command."""
    rig.start(**{"max_speed": 1.0} | settings).steer(LIFTED)
    rig.run(1.4)
    last, rig.commander = rig.commander.position, None
    rig.run(0.2)
    return last


def shafts(rig):
    rig.bus.hand()
    return rig.bus.arm.shafts.copy()


def droop(rig):
    return np.subtract(rig.bus.goals[-1][1], shafts(rig)[:2])


def enable(rig, start=None):
    """A stream that asks for no motion, and then ends."""
    assert rig.run(3, lambda: rig.pose), rig.driver.problem
    rig.steer(start or rig.pose, start)
    rig.run(0.2)
    assert rig.driver.state == "following commands", rig.driver.problem
    rig.commander = None
    rig.run(0.6)


def lose_replies(rig):
    rig.cut("silent")
    rig.run(0.3)
    rig.cut(None)


def replug(rig):
    rig.bus.unplug()
    rig.step()
    rig.bus.plug_in()


def reset(rig):
    rig.driver.reset_wanted = True
    rig.step()


INTERRUPTIONS = [
    lambda rig: rig.restart(),
    lambda rig: rig.restart(killed=True),
    lose_replies,
    replug,
    reset,
]


@pytest.mark.parametrize("load", ["built-in", "MuJoCo"])
@smart
def test_an_emulated_servo_droops_and_falls_when_limp(bench, kind, load):
    rig = bench(kind, **LOADS[load])
    lifted(rig)
    assert 0.05 < abs(droop(rig)[0]) < 0.12
    before = shafts(rig)
    rig.bus.overload(1)
    rig.run(1)
    assert abs(shafts(rig) - before)[0] > 0.5


@pytest.mark.parametrize("begins_at", ["last command", "measured pose"])
@pytest.mark.parametrize(
    ("kind", "load"), list(zip([*SMART, *SMART[::-1]], LOADS, strict=True)), ids=str
)
def test_enables_and_interruptions_do_not_sink_the_arm(bench, kind, load, begins_at):
    rig = bench(kind, **LOADS[load])
    last = lifted(rig)
    before = shafts(rig)
    for interrupt in [lambda rig: None, *INTERRUPTIONS]:
        interrupt(rig)
        enable(rig, last if begins_at == "last command" else None)
        assert shafts(rig) == pytest.approx(before, abs=0.005)
    check_goals(rig.bus.goals, rig.settings)


@pytest.mark.parametrize("load", ["built-in, sticky", "MuJoCo"])
def test_hobby_servos_do_not_sink_while_their_board_runs(bench, load, monkeypatch):
    monkeypatch.setattr(firmata_board, "BOOTLOADER_SECONDS", 0)
    rig = bench("firmata", resets=False, **LOADS[load])
    lifted(rig)
    before = shafts(rig)
    for interrupt in INTERRUPTIONS[:3]:
        interrupt(rig)
        enable(rig)
    assert shafts(rig) == pytest.approx(before, abs=0.005)


@smart
def test_a_held_joint_does_not_sink(bench, kind):
    physics = dataclasses.replace(ARMS["three joints"], gain=4.0)
    rig = bench(kind, ids=(1, 2, 3), pose=(0.0, 0.0, 0.0), physics=physics)
    last = lifted(rig, hold_ids=[3])
    before = shafts(rig)
    assert abs(before[2]) > 0.01
    for interrupt in INTERRUPTIONS:
        interrupt(rig)
        enable(rig, last)
    assert shafts(rig) == pytest.approx(before, abs=0.005)
    assert [write[2] for write in rig.bus.writes if write[:2] == (3, "goal")] == [2048]


@pytest.mark.parametrize("supported", [False, True])
def test_a_stream_that_allows_for_the_droop_of_limp_servos_is_taken_up(bench, supported):
    rig = bench("feetech", pose=LIFTED, physics=dataclasses.replace(ARMS["vertical"], gain=4.0))
    start = np.add(LIFTED, [0.2, 0.1]).tolist()
    rig.bus.change(blocked=supported)
    rig.start().steer(start, start)
    rig.run(1)
    assert rig.bus.powered == [True, True]
    rig.bus.change(blocked=False)
    rig.commander = None
    rig.run(1.5)
    assert shafts(rig) == pytest.approx(LIFTED, abs=0.02)


def test_a_stream_from_the_drooped_pose_lifts_the_arm_at_once_and_ends_where_it_says(bench):
    rig = bench("feetech", **LOADS["MuJoCo"])
    lifted(rig)
    height = shafts(rig)[0]
    rig.steer([0.3, 0.3])
    assert not rig.run(0.2, lambda: shafts(rig)[0] < height - 0.005)
    assert shafts(rig)[0] > height + 0.01
    rig.run(1)
    assert rig.bus.goals[-1][1] == pytest.approx([0.3, 0.3], abs=RESOLUTION)


@pytest.mark.parametrize("load", ["built-in, sticky", "MuJoCo, sticky"])
@pytest.mark.parametrize("max_speed", [0.1, 2.0])
def test_droop_and_stiction_are_not_taken_for_a_block(bench, load, max_speed):
    rig = bench("dynamixel", pose=LIFTED, **LOADS[load]).start(max_speed=max_speed)
    draw, last = np.random.default_rng(0), None
    for _ in range(5):
        goal = LIFTED + draw.uniform(-0.15, 0.15, 2) * (1 + max_speed)
        rig.steer(goal.tolist(), last)
        rig.run(0.9 + abs(goal - rig.commander.position).max() / max_speed)
        assert rig.driver.problem is None
        last, rig.commander, before = rig.commander.position, None, shafts(rig)
        rig.run(0.7)
        assert shafts(rig) == pytest.approx(before, abs=0.005)


def blocked_on_the_way_up(rig, seconds):
    """Returns the droop from before."""
    last = lifted(rig, max_speed=0.5)
    rig.run(0.5)
    usual = droop(rig)[0]
    rig.steer([last[0] + np.sign(usual), last[1]], last)
    rig.run(0.3)
    rig.bus.change(blocked=True)
    rig.run(seconds)
    return usual


@pytest.mark.parametrize("load", ["built-in", "MuJoCo"])
@pytest.mark.parametrize("then", ["goes on", "dies", "shuts down", "loses replies", "freezes"])
def test_a_blocked_arm_stops_straining_and_still_carries_its_weight(bench, load, then):
    rig = bench("feetech", **LOADS[load])
    usual = blocked_on_the_way_up(rig, 0.2)
    assert abs(droop(rig)[0] - usual) > 0.1
    if then == "shuts down":
        rig.driver.veto = then
        assert rig.run(2, lambda: rig.driver.follower.at_rest)
    else:
        rig.commander = rig.commander if then == "goes on" else None
        if then == "loses replies":
            lose_replies(rig)
        elif then == "freezes":
            rig.freeze(1)
        rig.run(2.5)
    assert droop(rig)[0] == pytest.approx(usual, abs=0.01)
    before = shafts(rig)
    rig.bus.change(blocked=False)
    rig.run(0.5)
    assert shafts(rig) == pytest.approx(before, abs=0.02)


@smart
def test_an_arm_that_is_driven_into_the_table_ends_lying_on_it(bench, kind):
    rig = bench(kind, physics=dataclasses.replace(ARMS["vertical"], table=-0.05))
    last = lifted(rig)
    rig.steer([-0.8, -0.1], last)
    rig.run(0.8)
    rig.commander, pressing = None, rig.bus.arm.contact_force()
    rig.run(1.5)
    weight = 9.81 * sum(ARMS["vertical"].masses)
    assert rig.bus.arm.contact_force() < weight < pressing


@pytest.mark.parametrize("kind", BUSES)
@pytest.mark.parametrize("seconds", [0.05, 0.12, 0.2, 0.4, 5])
def test_after_a_freeze_no_goal_jumps_or_runs_backward(bench, kind, seconds):
    rig = bench(kind, pose=(-0.7, -0.7), **LOADS["built-in"])
    start = {"start_pose": [-0.7, -0.7]} if kind == "firmata" else {}
    rig.start(max_speed=1.0, **start).steer([0.7, 0.7])
    rig.run(0.4)
    rig.freeze(seconds, backlog=0.1)
    rig.run(1.6)
    steps = np.diff([angles for _, angles in rig.bus.goals], axis=0)
    assert steps.min() >= -RESOLUTION and steps.max() <= 0.02 + RESOLUTION
    if seconds < 0.2:
        assert rig.bus.goals[-1][1] == pytest.approx([0.7, 0.7], abs=RESOLUTION)


def test_a_stream_that_ended_during_a_freeze_is_not_played_afterwards(bench):
    rig = bench("feetech").start()
    rig.freeze(0.01)
    rig.steer(rig.pose)
    rig.run(0.05)
    rig.commander = None
    rig.run(0.5)
    sent, count = rig.now, len(rig.bus.goals)
    rig.run(3)  # only the thread that delivers commands is held up
    for step in range(10):
        stream = rig.driver.follower.stream
        stream.add(rig.now, sent + step / 100, rig.settings.joints, [0.2 + step / 100, -0.3])
        rig.step()
    rig.run(0.5)
    assert np.ptp([angles for _, angles in rig.bus.goals[count:]], axis=0).max() == 0


@smart
def test_a_busy_computer_is_named_and_the_arm_is_not_blamed(bench, kind):
    rig = bench(kind, **LOADS["built-in"]).start(max_speed=1.0)
    draw, problems = np.random.default_rng(1), set()
    rig.steer([0.7, 0.9])
    for turn in range(40):
        rig.goal = [0.7, 0.9] if turn % 10 < 5 else [-0.7, -0.9]
        rig.freeze(draw.uniform(0.05, 0.22), backlog=0.02)
        for _ in range(8):
            rig.step()
            problems.add(rig.driver.problem)
        if rig.pose is None:  # the learner holds, and starts again
            rig.commander = None
            assert rig.run(2, lambda: rig.pose)
            rig.steer(rig.goal)
    assert problems == {None, "the servo node stalled; is the computer overloaded?"}


@smart
@pytest.mark.parametrize(
    ("zero", "words"), [(2048 + 1300, "outside its limits"), (2048 + 4096, "wrap")]
)
def test_far_outside_its_limits_the_arm_is_refused(bench, kind, zero, words):
    rig = bench(kind, zeros=(zero, 2048), pose=(0.5, 0.0))
    rig.bus.servos[1]["mode" if kind == "dynamixel" else "phase"] = 4 if kind == "dynamixel" else 28
    rig.start().steer([0.0, 0.0])
    rig.run(0.5)
    assert words in rig.driver.problem and "shoulder" in rig.driver.problem
    assert not rig.bus.writes


def test_an_arm_that_was_forced_far_outside_while_it_held_is_refused(bench):
    rig = bench("feetech")
    lifted(rig)
    rig.run(0.5)
    rig.bus.change(blocked=True)
    rig.bus.arm.shafts[0] = 2.0
    rig.run(1)
    rig.steer([0.0, 0.0])
    rig.run(0.2)
    assert "outside its limits" in rig.driver.problem
