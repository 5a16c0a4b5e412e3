"""The control loop through each driver, with the shipped configs as they are."""

import pytest

from emulated_firmata import measured_servos
from servo_bench import BUSES, check_goals, reachable_targets

ONE_PERCENT_OF_REACH = 2.0  # px


def blind_misses(rig, count=4):
    rig.start().add_learner()
    rig.run(1)
    assert rig.bus.powered == [False, False]
    rig.learn()
    rig.bus.change(lights=False)
    misses = [rig.reach(target) for target in reachable_targets(rig.bus, rig.settings, count)]
    check_goals(rig.bus.goals, rig.settings)
    return misses


@pytest.mark.parametrize(("kind", "reversed_joint"), [("dynamixel", 1), ("feetech", 2)])
def test_a_reversed_servo_under_a_mirrored_camera_is_learned(bench, kind, reversed_joint):
    rig = bench(kind, seed=7, reversed_joints=[reversed_joint], mirrored="always")
    assert max(blind_misses(rig)) < ONE_PERCENT_OF_REACH


def test_real_hobby_servos_uneven_curves_are_learned_with_no_encoders(bench, shared_data):
    rig = bench("firmata", seed=8, curves=measured_servos(shared_data), reversed_joints=[2])
    assert max(blind_misses(rig, 6)) < ONE_PERCENT_OF_REACH


@pytest.mark.parametrize("kind", BUSES)
def test_a_blocked_arm_makes_the_learner_hold(bench, kind):
    rig = bench(kind, seed=4).start(max_speed=1.0)
    loop = rig.add_learner(max_speed=1.0)
    rig.learn()
    targets = reachable_targets(rig.bus, rig.settings, 9)
    far = max(targets, key=lambda target: abs(target - rig.bus.hand()).sum())
    loop.on_target(rig.now, far)
    rig.run(0.8)
    rig.bus.change(blocked=True)
    assert rig.run(0.6, lambda: loop.state == "holding"), loop.reason
    assert "does not follow" in loop.reason
