import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import InputError
from arm_learning.control.guard import Guard
from arm_learning.control.limits import ArmLimits
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.motion import MinimumJerk, Sweep
from arm_learning.control.servo_model import ServoModel
from arm_learning.control.stream import Stream
from watched import StreamCheck

ARM = ArmLimits(joints=("a", "b"), lower_limits=(-1, -2), upper_limits=(1, 0.5), max_speed=1.5)
GOALS = st.none() | st.lists(st.floats(-3, 3) | st.floats(), min_size=1, max_size=3)
HELD_GOALS = st.tuples(GOALS, st.floats(0.002, 0.3), st.integers(1, 80))


@given(st.tuples(st.floats(-2, 2), st.floats(-3, 3)), st.lists(HELD_GOALS, max_size=12))
def test_no_goal_can_break_a_bound(start, goals):
    guard, check, now = Guard(ARM, start), StreamCheck(ARM), 0.0
    check.check(now, guard.position, start)
    for goal, seconds, ticks in goals:
        for _ in range(ticks):
            now += seconds
            check.check(now, guard.step(goal, seconds), None)


def test_a_distant_goal_is_reached_without_overshoot():
    guard = Guard(ARM, [0.0, 0.0])
    stream = np.array([guard.step([0.6, -1.0], 0.01) for _ in range(150)])
    assert stream[-1] == pytest.approx([0.6, -1.0], abs=1e-6)
    assert np.abs(stream).max(axis=0) == pytest.approx([0.6, 1.0], abs=1e-6)


def test_from_outside_the_limits_it_moves_only_inward_and_slowly():
    guard = Guard(ARM, [1.4, 0.0])
    stream = np.array([guard.step([5.0, 0.0], 0.01)[0] for _ in range(300)])
    assert np.all(np.diff(stream) <= 1e-9)
    assert np.abs(np.diff(stream)).max() <= 0.2 * ARM.max_speed * 0.01 + 1e-12
    assert stream[-1] == pytest.approx(1.0, abs=1e-4)


def test_braking_keeps_to_the_line_and_takes_a_fifth_of_a_second():
    guard, move = Guard(ARM, [-0.9, -1.9]), Sweep([-0.9, -1.9], [0.0, 0.4], ARM)
    for tick in range(1, 60):
        guard.step(move.at(tick * 0.01), 0.01)
    for _ in range(21):
        a, b = guard.step([math.nan, 0.0], 0.01)
    assert guard.at_rest
    assert (a + 0.9) / (b + 1.9) == pytest.approx(0.9 / 2.3)


@pytest.mark.parametrize("profile", [MinimumJerk, Sweep])
@given(seed=st.integers(0, 1000))
def test_a_planned_move_stays_straight_under_uneven_ticks(profile, seed):
    draw = np.random.default_rng(seed)
    start, end = draw.uniform(ARM.lower_limits, ARM.upper_limits, (2, 2))
    stream, now = Stream(ARM, ServoModel(2), start.tolist(), start.tolist(), 0.0), 0.0
    task = stream.go([end], profile)
    across = np.array([end[1] - start[1], start[0] - end[0]]) / math.dist(start, end)
    while stream.step(now := now + draw.choice([0.004, 0.01, 0.01, 0.016, 0.05]), task):
        assert abs((stream.guard.position - start) @ across) < 0.01
        assert now < 20
    assert stream.guard.position == pytest.approx(end, abs=1e-3)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"lower_limits": [1.0, 0.0]}, "limits of a are inverted"),
        ({"upper_limits": [1.0]}, "upper_limits has 1 values for 2 joints"),
        ({"upper_limits": [90.0, 90.0]}, "look like degrees"),
        ({"upper_limits": [math.nan, 1.0]}, "must be finite"),
        ({"joints": ["a", "a"]}, "distinct"),
        ({"joints": "a"}, "must be a list"),
        ({"max_speed": "fast"}, "max_speed must be a number"),
        ({"lower_limits": [-10, -10], "upper_limits": [10, 10]}, "look like degrees"),
        ({"max_speed": 30}, "looks like degrees"),
        ({"max_speed": 0}, "at least"),
        ({"max_sped": 1.0}, "did you mean 'max_speed'"),
    ],
)
def test_bad_limits_are_refused_with_the_cause(change, cause):
    sound = {"joints": ["a", "b"], "lower_limits": [-1, -1], "upper_limits": [1, 1]}
    with pytest.raises(InputError, match=cause):
        ArmLimits.from_mapping(sound | change)


@pytest.mark.parametrize("box", [(30, 45, 35, 60), (4, 6, -1, 1), (-30, 0, 0, 20)])
def test_a_keep_out_box_in_degrees_is_refused(box):
    with pytest.raises(InputError, match="looks like degrees"):
        LoopSettings(joints=("a", "b"), lower_limits=(-1, -1), upper_limits=(1, 1), keep_out=box)
