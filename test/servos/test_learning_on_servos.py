"""The control loop through each driver, with the shipped configs as they are."""

import pytest

from emulated_firmata import measured_servos
from servo_bench import BUSES, LOADS, check_goals, reachable_targets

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


@pytest.mark.parametrize(
    ("kind", "load"),
    [("dynamixel", "built-in, sticky"), ("feetech", "MuJoCo"), ("firmata", "built-in")],
)
def test_a_vertical_arm_is_learned_and_does_not_sink(bench, kind, load):
    rig = bench(kind, seed=1, **LOADS[load]).start()
    rig.add_learner()
    rig.learn()
    assert rig.sinking() < 0.02
    rig.bus.change(lights=False)
    targets = reachable_targets(rig.bus, rig.settings, 3, share=0.7)
    assert max(map(rig.reach, targets)) < ONE_PERCENT_OF_REACH
    check_goals(rig.bus.goals, rig.settings)


def test_a_driver_that_keeps_freezing_is_not_taken_for_a_blocked_arm(bench):
    rig = bench("feetech", seed=2, **LOADS["built-in"]).start(max_speed=1.0)
    loop = rig.add_learner(max_speed=1.0)
    loop.enable(rig.now, True)
    for seconds in [0.05, 0.12, 0.2, 0.23, 0.3, 1.0] * 2:
        assert rig.run(2, lambda: loop.state == "exploring"), loop.reason
        rig.run(0.45)
        rig.freeze(seconds, backlog=0.05)
        rig.run(0.3)
        assert "follow" not in f"{loop.reason} {rig.driver.problem}"
    assert rig.run(2, lambda: rig.driver.state == "following commands")


def test_a_sticky_hobby_servo_that_turns_round_is_not_taken_for_a_blocked_one(bench):
    rig = bench("firmata", seed=2, **LOADS["built-in, sticky"]).start()
    loop = rig.add_learner()
    loop.enable(rig.now, True)
    assert not rig.run(16, lambda: loop.state == "holding"), loop.reason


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
