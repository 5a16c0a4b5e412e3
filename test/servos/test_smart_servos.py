"""What Dynamixel and Feetech servos need beyond any arm."""

import math

import pytest

from arm_learning.devices.control_tables import Register
from arm_learning.devices.smart_bus import SmartBus
from arm_learning.errors import InputError
from servo_bench import RESOLUTION, SMART

pytestmark = pytest.mark.parametrize("kind", SMART)


def set_all(rig, **registers):
    for servo in rig.bus.servos.values():
        for name, value in registers.items():
            servo[name] = value


@pytest.mark.parametrize("variant", [False, True])
def test_torque_comes_on_at_the_present_position_with_the_speed_limited(bench, kind, variant):
    rig = bench(kind)
    if variant:  # a goal turns the torque on; the coarser unit of speed
        set_all(rig, **({"drive_mode": 8} if kind == "dynamixel" else {"phase": 8}))
    rig.start().run(0.5)
    assert not rig.bus.writes
    rig.steer(rig.pose)
    rig.run(0.3)
    assert [(servo, gap) for servo, gap, _ in rig.bus.power_ups] == [(1, 0), (2, 0)]
    assert all(0.5 <= speed < 0.85 for _, _, speed in rig.bus.power_ups)
    assert rig.pose == pytest.approx([0.2, -0.3], abs=RESOLUTION)


def test_a_failed_read_means_no_torque(bench, kind):
    rig = bench(kind).start()
    rig.steer(rig.pose)
    rig.cut("silent")
    rig.run(0.5)
    assert rig.bus.powered == [False, False] and not rig.bus.writes


def test_the_eeprom_is_never_written(bench, kind):
    rig = bench(kind).start().at_full_speed()
    rig.driver.close()
    written = {register for _, register, _ in rig.bus.writes}
    assert written - {"watchdog"} == {"acceleration", "speed", "goal", "torque"}
    bus = SmartBus(kind, rig.bus.path, 57600)
    with pytest.raises(ValueError, match="EEPROM"):
        bus.write(1, Register(31, 2), 0)
    bus.close()


def test_limits_across_the_wrap_or_the_servos_own_are_refused(bench, kind):
    rig = bench(kind)
    with pytest.raises(InputError, match="elbow .* cross the encoder's wrap"):
        rig.start(lower_limits=[-1.0, 2.5], upper_limits=[1.0, 3.6])
    set_all(rig, lowest=1800)
    with pytest.raises(InputError, match="within -0.38 to"):
        rig.start()
    assert not rig.bus.writes


@pytest.mark.parametrize("ticks", [4096 + 60, 60])
def test_a_joint_left_beyond_the_wrap_is_not_driven_the_long_way_round(bench, kind, ticks):
    rig = bench(kind, zeros=(ticks, 2048), pose=(0, 0))
    rig.start(lower_limits=[1.5, -1.0], upper_limits=[3.0, 1.0]).steer([2.0, 0.0])
    rig.run(0.3)
    assert "past the encoder's wrap" in rig.driver.problem
    assert rig.bus.powered == [False, False]


def test_negative_readings_are_decoded(bench, kind):
    rig = bench(kind, zeros=(-100, 2048), pose=(0, 0))
    if kind == "feetech":
        set_all(rig, phase=28)
    assert rig.start().pose[0] == pytest.approx(-math.pi - 100 * math.tau / 4096)


def test_impossible_jumps_are_not_believed(bench, kind):
    rig = bench(kind).start().at_full_speed()
    rig.bus.servos[1].false_readings += [0, 4000]
    assert not rig.run(0.02, lambda: rig.pose)
    assert rig.run(0.01, lambda: rig.pose) and rig.driver.problem is None


def test_a_late_reply_to_another_request_is_not_taken_for_a_position(bench, kind):
    rig = bench(kind).start()
    servo = rig.bus.servos[1]
    read, servo.read = servo.read, lambda address, size: read(address, size + 1)
    assert not rig.run(0.05, lambda: rig.pose)


def test_servos_in_another_mode_are_refused(bench, kind):
    rig = bench(kind)
    other = {"drive_mode": 4} if kind == "dynamixel" else {"endian": 1}
    for registers, words in ({"mode": 1}, "operating mode 1"), (other, "time-based|SCS"):
        set_all(rig, **{"mode": 3 if kind == "dynamixel" else 0} | registers)
        with pytest.raises(InputError, match=words):
            rig.start()


def test_from_a_little_outside_the_limits_the_arm_comes_in_slowly(bench, kind):
    rig = bench(kind, pose=(0.98, 0.0)).start()
    for _ in range(100):
        rig.command([0.98, 0.0] if rig.now < 1000.1 else [1.5, 0.0])
        rig.step()
    shoulder = [angles[0] for _, angles in rig.bus.goals]
    assert shoulder == sorted(shoulder, reverse=True) and 0.87 < shoulder[-1] < 0.93


def test_heat_and_voltage_are_reported(bench, kind):
    rig = bench(kind).start()
    rig.run(0.3)
    assert rig.driver.health()["elbow (servo 2) temperature"] == "31 °C"
    assert rig.driver.health()["shoulder (servo 1) voltage"] == "5.0 V"


def test_other_servos_are_held_still_or_left_alone(bench, kind):
    rig = bench(kind, ids=(1, 2, 3, 4), zeros=(2048, 2048, 1000, 3000)).start(hold_ids=[3])
    rig.bus.servos[3].false_readings.append(0)
    rig.at_full_speed()
    assert rig.bus.powered == [True, True, True, False]
    assert [write[2] for write in rig.bus.writes if write[:2] == (3, "goal")] == [1000]
    rig.bus.overload(3)
    rig.run(0.3)
    assert "servo 3 reports an overload" in rig.driver.problem
