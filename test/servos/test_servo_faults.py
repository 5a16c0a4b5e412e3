"""Every driver, through its real library, against faults on its emulated bus."""

import os

import numpy as np
import pytest

from arm_learning.devices import firmata_board, serial_port
from arm_learning.devices.servo_driver import ServoDriver
from arm_learning.errors import InputError
from servo_bench import BUSES, RESOLUTION, SMART, check_braking, check_goals

every_bus = pytest.mark.parametrize("kind", BUSES)


def resume(rig):
    """The arm can be driven again, from where it is."""
    rig.commander = None
    assert rig.run(3, lambda: rig.pose), rig.driver.problem
    rig.run(0.2)
    goal = [angle - 0.1 for angle in rig.pose]
    rig.steer(goal)
    rig.run(1)
    assert rig.pose == pytest.approx(goal, abs=3 * RESOLUTION)
    assert rig.driver.problem is None


@every_bus
def test_nothing_is_powered_until_a_stream_begins_at_the_arm(bench, kind):
    rig = bench(kind).start()
    for _ in range(30):
        rig.command([0.7, 0.7])
        rig.step()
    assert rig.bus.powered == [False, False]
    assert "must begin at the measured pose" in rig.driver.problem
    resume(rig)
    assert rig.bus.powered == [True, True]


@every_bus
def test_goals_stay_on_the_commanded_path(bench, kind):
    rig = bench(kind).start()
    rig.steer(rig.pose)
    rig.run(0.05)
    rig.steer([0.7, -0.6])
    for _ in range(200):
        rig.step()
        assert rig.bus.goals[-1][1] == pytest.approx(rig.commander.position, abs=RESOLUTION)
    assert rig.bus.goals[-1][1] == pytest.approx([0.7, -0.6], abs=RESOLUTION)


@every_bus
@pytest.mark.parametrize("cause", ["commander dies", "second commander", "replies time out"])
def test_the_arm_brakes_in_time_and_can_go_on(bench, kind, cause):
    rig = bench(kind).start().at_full_speed()
    began = rig.now
    if cause == "commander dies":
        rig.commander = None
    elif cause == "second commander":
        rig.driver.veto = cause
    else:
        rig.cut("silent")
    rig.run(0.7)
    assert (rig.pose is None) == (cause != "commander dies")
    if cause == "replies time out":
        assert "does not answer" in rig.driver.problem
    rig.cut(None)
    rig.driver.veto = rig.commander = None
    rig.run(0.1)
    check_braking(rig.bus.goals, began, rig.settings.max_speed)
    assert rig.bus.powered == [True, True]
    resume(rig)
    check_goals(rig.bus.goals, rig.settings)


@every_bus
def test_a_cut_cable_resumes_from_where_the_arm_stopped(bench, kind):
    rig = bench(kind).start().at_full_speed()
    rig.step()
    rig.cut("deaf")
    rig.run(1)
    rig.cut(None)
    count = len(rig.bus.goals)
    rig.commander = None
    resume(rig)
    assert rig.bus.goals[count][1] == pytest.approx(rig.bus.goals[count - 1][1], abs=0.03)


@every_bus
def test_garbled_replies_are_counted_and_never_published(bench, kind):
    rig = bench(kind).start().at_full_speed()
    for _ in range(4):
        before, rig.bus.garbled = rig.pose, 1
        rig.wait_for_replies(kind != "firmata")
        rig.step()
        assert rig.pose is None
        rig.wait_for_replies(True)
        rig.run(0.03)
        assert rig.pose == pytest.approx(before, abs=0.03)
    assert rig.driver.bad_replies >= 4 and rig.driver.problem is None
    check_goals(rig.bus.goals, rig.settings)


@pytest.mark.parametrize("kind", SMART)
def test_a_port_that_vanishes_is_named_and_taken_up_again(bench, kind):
    rig = bench(kind).start().at_full_speed()
    rig.bus.unplug()
    rig.step()
    assert rig.pose is None and "plug it back in" in rig.driver.problem
    rig.run(1.5)
    assert "does not exist" in rig.driver.problem
    rig.bus.plug_in()
    resume(rig)
    assert all(gap <= 1 for _, gap, _ in rig.bus.power_ups)


@pytest.mark.parametrize("cause", ["unplugged", "brown-out"])
def test_hobby_servos_that_were_let_go_wait_to_be_put_at_the_start_pose(bench, cause):
    rig = bench("firmata").start().at_full_speed()
    if cause == "unplugged":
        rig.bus.unplug()
        rig.step()
        rig.bus.plug_in()
    rig.bus.restart()
    rig.run(3)
    assert rig.pose is None and rig.bus.powered == [False, False]
    assert "put the arm at start_pose" in rig.driver.problem
    rig.commander, rig.driver.reset_wanted = None, True
    assert rig.run(2, lambda: rig.pose) and rig.pose == [0, 0]
    resume(rig)


@pytest.mark.parametrize("kind", SMART)
@pytest.mark.parametrize(
    ("cause", "words"), [("overload", "an overload"), ("heat", "71 °C"), ("brown-out", "restarted")]
)
def test_a_servo_fault_stops_the_arm_until_it_is_reset(bench, kind, cause, words):
    rig = bench(kind).start().at_full_speed()
    began, elbow = rig.now, rig.bus.servos[2]
    if cause == "overload":
        rig.bus.overload(2)
    elif cause == "heat":
        elbow["temperature"] = 71
    else:
        elbow.restart()
    rig.run(1.5)
    assert rig.pose is None
    assert "elbow (servo 2)" in rig.driver.problem and words in rig.driver.problem
    shoulder = [(time, angles[:1]) for time, angles in rig.bus.goals]
    check_braking(shoulder, began, rig.settings.max_speed)
    assert rig.bus.powered[0] and (cause != "overload" or not rig.bus.powered[1])
    elbow.restart()
    rig.driver.reset_wanted = True
    resume(rig)


@pytest.mark.parametrize("kind", SMART)
def test_a_blocked_arm_stops_straining(bench, kind):
    rig = bench(kind).start().at_full_speed()
    rig.bus.change(blocked=True)
    rig.run(2.5)
    assert "does not follow" in rig.driver.problem
    assert rig.bus.goals[-1][1] == pytest.approx(rig.pose, abs=RESOLUTION)
    check_goals(rig.bus.goals, rig.settings)


@every_bus
def test_a_stalled_thread_earns_no_jump(bench, kind):
    rig = bench(kind).start().at_full_speed()
    rig.now += 2
    rig.run(1)
    check_goals(rig.bus.goals, rig.settings)
    resume(rig)


@every_bus
def test_closing_leaves_the_arm_held_and_free_for_the_next_run(bench, kind, monkeypatch):
    rig = bench(kind, **({"resets": False} if kind == "firmata" else {}))
    monkeypatch.setattr(firmata_board, "BOOTLOADER_SECONDS", 0)
    rig.start().steer([0.4, 0.1])
    rig.run(1.5)
    with pytest.raises(InputError, match="another program has"):
        ServoDriver(rig.settings)
    rig.driver.close()
    rig.now, rig.commander = rig.now + 5, None
    assert rig.start().pose == pytest.approx([0.4, 0.1], abs=RESOLUTION)
    assert rig.bus.powered == [True, True]
    resume(rig)
    check_goals(rig.bus.goals, rig.settings)


@every_bus
def test_a_wrong_port_is_explained(bench, kind, tmp_path, monkeypatch):
    rig = bench(kind)
    (tmp_path / "file").touch()
    for port, words in ("nothing", "does not exist"), ("file", "not a serial port"):
        with pytest.raises(InputError, match=words):
            rig.start(port=str(tmp_path / port))
    rig.cut("deaf")
    rig.bus.silent = True
    monkeypatch.setattr(firmata_board, "BOOTLOADER_SECONDS", 0)
    monkeypatch.setattr(firmata_board, "START_SECONDS", 0)
    with pytest.raises(InputError, match="servo 1 does not answer|upload StandardFirmata"):
        rig.start()

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match="no permission to use .*port; "),
    ):
        patch.setattr(os, "open", refuse)
        serial_port.PortClaim(rig.bus.path)


def test_hobby_servos_wake_at_the_start_pose_and_move_in_microseconds(bench):
    rig = bench("firmata", pins=(3, 18)).start(pins=[3, 18], start_pose=[-0.5, 0.8], max_speed=0.1)
    assert rig.pose == [-0.5, 0.8]
    rig.steer(rig.pose)
    rig.run(0.05)
    rig.steer([-0.45, 0.75])
    rig.run(1)
    assert rig.bus.pulses_seen[3] == list(range(1200, 1231))
    assert np.array_equal(rig.bus.pulses_seen[18], range(1980, 1949, -1))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"pins": [9, 40]}, "pin 40 cannot drive a servo"),
        ({"pins": [9, 9]}, "must all differ"),
        ({"servo_ids": [1, 2]}, "does not apply"),
        ({"start_pose": []}, "start_pose has 0 values"),
        ({"start_pose": [0.0, 1.1]}, "outside its limits"),
        ({"lower_limits": [-1.6, -1.0]}, "pulses of 540"),
    ],
)
def test_unsafe_hobby_settings_are_refused(bench, settings, words):
    with pytest.raises(InputError, match=words):
        bench("firmata").start(**settings)
