"""Arms that LeRobot has set up, and what the doctor says of an enable."""

import pytest

from arm_learning.checkup import servos
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.errors import InputError
from servo_bench import SMART, shipped

smart = pytest.mark.parametrize("kind", SMART)
SIX = (2, 3, 1, 4, 5, 6)  # the shoulder and the elbow come first


def profiles(rig):
    return [(servo["speed"], servo["acceleration"]) for servo in rig.bus.servos.values()]


def move(rig, goal):
    assert rig.run(3, lambda: rig.pose), rig.driver.problem
    rig.steer(goal)
    rig.run(1)
    rig.commander = None
    assert rig.pose == pytest.approx(goal, abs=0.005), rig.driver.problem


@smart
@pytest.mark.parametrize("replugged", [False, True])
def test_the_registers_that_were_changed_are_restored(bench, kind, replugged):
    rig = bench(kind, ids=(1, 2, 3))
    for servo, speed in zip(rig.bus.servos.values(), (0, 900, 0), strict=True):
        servo["speed"], servo["acceleration"] = speed, 254
    before = profiles(rig)
    move(rig.start(hold_ids=[3]), [0.3, -0.2])
    assert not set(profiles(rig)) & set(before)
    if replugged:
        rig.bus.unplug()
        rig.step()
        rig.bus.plug_in()
        move(rig, [0.2, -0.2])
    rig.driver.close()
    assert profiles(rig) == before and all(rig.bus.powered)


@smart
def test_the_speed_limit_of_a_killed_run_is_lifted_by_the_next(bench, kind):
    rig = bench(kind, ids=(1, 2, 3))
    move(rig.start(hold_ids=[3]), [0.3, -0.2])
    rig.restart(killed=True)
    move(rig, [0.2, -0.2])
    rig.driver.close()
    assert profiles(rig) == [(0, 0)] * 3


def test_no_watchdog_is_left_to_block_the_next_program(bench):
    rig = bench("dynamixel")
    rig.bus.servos[1]["watchdog"] = 255
    move(rig.start(), [0.3, -0.2])
    rig.restart(killed=True)
    assert [servo["watchdog"] for servo in rig.bus.servos.values()] == [0, 0]


def test_a_koch_arms_modes_are_accepted(bench):
    rig = bench("dynamixel", ids=SIX, zeros=(2048, 2048, -300, 2048, 4095, 1900))
    for number, servo in rig.bus.servos.items():
        servo["mode"], servo["offset"], servo["lowest"] = 5 if number == 6 else 4, 1900, 2040
    move(rig.start(servo_ids=[2, 3], hold_ids=[1, 4, 5, 6]), [0.1, -0.4])
    assert [gap for _, gap, _ in rig.bus.power_ups] == [0] * 6


@smart
def test_a_gripper_that_is_pressed_shut_is_held(bench, kind):
    rig = bench(kind, ids=(1, 2, 6), zeros=(2048, 2048, 2010))
    gripper = rig.bus.servos[6]
    gripper["lowest"], gripper["highest"] = 2035, 3400
    move(rig.start(hold_ids=[6]), [0.3, -0.2])
    assert (gripper["torque"], gripper["goal"]) == (1, 2035)


@smart
def test_a_gripper_that_grips_keeps_its_grip(bench, kind):
    rig = bench(kind, ids=(1, 2, 6), zeros=(2048, 2048, 2600))
    gripper = rig.bus.servos[6]
    gripper["goal"], gripper["torque"] = 2035, 1
    move(rig.start(hold_ids=[6]), [0.3, -0.2])
    assert (gripper["torque"], gripper["goal"]) == (1, 2035)


def test_the_shipped_feetech_config_leaves_no_servo_of_an_so_101_limp(bench):
    rig = bench("feetech", ids=SIX, pose=(0.0, 0.0))
    rig.config = shipped("feetech")
    move(rig.start(), [-0.2, 0.2])
    assert all(rig.bus.powered)


def test_pin_13_is_refused(bench):
    with pytest.raises(InputError, match="13, which Firmata pulses"):
        bench("firmata", pins=(9, 13)).start(pins=[9, 13])


def doctors_faults(rig, monkeypatch, **learner):
    """It must leave every servo's memory as it was."""
    monkeypatch.setattr(servos, "_READ_SECONDS", 0.05)
    values = rig.config["servo_arm"] | {"port": rig.bus.path, "hold_ids": [3]}
    arguments = [LoopSettings.from_mapping(rig.config["learner"] | learner)] if learner else []

    def memory():
        return [servo.memory[: servo.TABLE["position"][0]] for servo in rig.bus.servos.values()]

    before = memory()
    findings = list(servos.check_servos(ServoSettings.from_mapping(values), *arguments))
    assert memory() == before
    return "\n".join(each.text for each in findings if each.level == "FAULT")


@smart
@pytest.mark.parametrize("holding", [False, True])
def test_the_doctor_finds_a_servo_that_does_not_answer_writes(bench, kind, holding, monkeypatch):
    rig = bench(kind, ids=(1, 2, 3))
    servo = rig.bus.servos[3]
    servo["goal"], servo["torque"] = 2048, int(holding)
    assert not doctors_faults(rig, monkeypatch)
    servo["reply_level"] -= 1
    monkeypatch.setattr("arm_learning.devices.smart_bus.REPLY_SECONDS", 0.15)
    faults = doctors_faults(rig, monkeypatch)
    assert "servo 3 answers reads but not writes" in faults and "Level" in faults


@smart
@pytest.mark.parametrize(
    ("zeros", "words"),
    [
        ((3000, 2048, 2048), "shoulder is at 1.66 rad, 0.86 outside its limits"),
        ((2048, 2048, 4093), "servo 3 is at 3.14 rad, past the encoder's wrap"),
    ],
)
def test_the_doctor_finds_a_pose_that_the_driver_refuses(bench, kind, zeros, words, monkeypatch):
    rig = bench(kind, ids=(1, 2, 3), zeros=zeros)
    assert words in doctors_faults(rig, monkeypatch)
    rig.start(hold_ids=[3]).steer(rig.pose)
    rig.run(0.1)
    assert words in rig.driver.problem and not rig.bus.writes[3:]


def test_the_doctor_finds_a_pose_that_the_learner_refuses(bench, monkeypatch):
    rig = bench("feetech", ids=(1, 2, 3))
    assert "keep_out box 1" in doctors_faults(rig, monkeypatch, keep_out=[0.1, 0.3, -0.5, 0.0])


def test_the_doctor_does_not_ask_two_servos_for_the_rest_of_an_so_101(ros, live_bus):
    patient = (
        "from arm_learning.devices import serial_port; serial_port.REPLY_SECONDS = 5\n"
        "from arm_learning.checkup import servos; servos._USUAL_IDS = [1, 2]\n"
        "from arm_learning.cli import main; main()"
    )
    flags = "--port", live_bus("feetech", pose=(0, 0)).path, "--camera", "none.avi"
    doctor = ros.start_python("-c", patient, "doctor", "--arm", "feetech", *flags, "--seconds", 0.1)
    doctor.popen.wait(60)
    levels = [line.split()[0] for line in doctor.log.splitlines() if line[7:].startswith("servos")]
    assert levels == ["ok"], doctor.log
