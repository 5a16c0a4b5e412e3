import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning import InputError
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.replay import replay

NAMES = ["a", "b"]
SETTINGS = LoopSettings(joints=NAMES, lower_limits=(-2, -2), upper_limits=(2, 2))
EPOCH = 1.8e9


def pose(time):
    return [1.2 * math.sin(1.3 * time), 1.7 * math.sin(0.83 * time + 1)]


def hand(angles):
    a, b = angles
    return [90 * math.cos(a) + 110 * math.cos(a - b), 90 * math.sin(a) + 110 * math.sin(a - b)]


def recording(stamp_error=0.0, delay=0.1, unit=1.0, seconds=14):
    draw, messages = np.random.default_rng(0), []
    for time in np.arange(0, seconds, 0.01).tolist():
        messages.append((EPOCH + time, EPOCH + time, NAMES, pose(time)))
    for time in np.arange(0.003, seconds - delay, 1 / 30).tolist():
        seen = (hand(pose(time)) + draw.normal(0, 0.3, 2)) * unit
        error = stamp_error(time) if callable(stamp_error) else stamp_error
        messages.append((EPOCH + time + delay, EPOCH + time + error, None, seen))
    return sorted(messages, key=lambda message: message[0])


def misses(samples, unit=1.0):
    assert len(samples) > 250
    return np.array([math.dist(hand(s.angles), np.divide(s.hand, unit)) for s in samples])


@settings(max_examples=8)
@given(st.floats(-1.9, 1.9), st.floats(0, 0.5), st.sampled_from([1e-3, 1.0, 1e3]))
def test_an_offset_of_either_sign_is_found_in_any_unit(stamp_error, delay, unit):
    assert misses(replay(SETTINGS, recording(stamp_error, delay, unit)), unit).mean() < 0.8


def test_the_offset_is_found_again_after_the_camera_restarts():
    messages = recording(lambda time: -0.2 if time < 14 else -0.75, seconds=28)
    messages = [m for m in messages if m[2] or not 13 < m[0] - EPOCH < 14.5]
    samples = replay(SETTINGS, messages)
    assert misses([s for s in samples if s.time > EPOCH + 14]).mean() < 0.8
    assert misses(samples).max() < 5


def test_zero_stamps_fall_back_on_arrival_times():
    drops = Counter()
    messages = [(arrival, 0.0, *rest) for arrival, _, *rest in recording()]
    assert misses(replay(SETTINGS, messages, drops)).mean() < 0.8
    assert drops["joint state: zero stamp, arrival time used"] == 1400


def test_shuffled_partial_and_foreign_joints_are_matched_by_name():
    messages = []
    for number, (arrival, stamp, names, values) in enumerate(recording()):
        if names is None:
            messages.append((arrival, stamp, names, values))
        elif number % 2:
            messages.append((arrival, stamp, ["b", "grip", "a"], [values[1], math.nan, values[0]]))
        else:
            messages += [(arrival, stamp, [n], [x]) for n, x in zip(names, values, strict=True)]
    assert misses(replay(SETTINGS, messages)).mean() < 0.8


def test_faulty_messages_are_counted_by_reason_and_never_become_samples():
    messages, drops, draw = [], Counter(), np.random.default_rng(0)
    for number, message in enumerate(recording()):
        arrival, stamp, names, values = message
        if names is None and number > 100 and draw.random() < 0.06:
            values = draw.uniform(300, 600, 2)
        messages.append((arrival, stamp, names, values))
        if number % 11 == 10:
            messages += [
                message,
                (arrival, stamp - 0.05, names, [0.1, 0.1]),
                (arrival, stamp + 1e4, names, values),
                (arrival, stamp + 1e-4, names, [math.nan, 0.0]),
                (arrival, stamp + 1e-4, names, []),
            ]
    assert misses(replay(SETTINGS, messages, drops)).max() < 5
    faults = ["duplicate stamp", "backward stamp", "leaping stamp", "not finite"]
    expected = [f"{stream}: {fault}" for stream in ("hand", "joint state") for fault in faults]
    assert {*expected, "joint state: empty", "hand: wild detection"} <= set(drops)


def test_a_tracker_that_repeats_its_last_detection_labels_nothing():
    messages, drops, last = [], Counter(), None
    for arrival, stamp, names, values in recording(seconds=18):
        if names is None:
            last = values = last if 13 < arrival - EPOCH < 15 else values
        messages.append((arrival, stamp, names, values))
    assert misses(replay(SETTINGS, messages, drops)).max() < 5
    assert drops["hand: stale detection"] > 50


def test_no_sample_is_interpolated_across_a_gap_in_the_joint_states():
    messages = [m for m in recording(seconds=18) if not (m[2] and 13 < m[0] - EPOCH < 14)]
    assert misses(replay(SETTINGS, messages)).max() < 5


@pytest.mark.parametrize(
    ("stamp_error", "cause"),
    [(685 - EPOCH, "mixed clocks.*hand topic.*simulated.*use_sim_time"), (-5.0, "5.1 s behind")],
)
def test_clocks_that_cannot_be_compared_are_named(stamp_error, cause):
    with pytest.raises(InputError, match=cause):
        replay(SETTINGS, recording(stamp_error, seconds=3))


def test_a_hand_that_belongs_to_another_arm_gives_no_offset():
    draw = np.random.default_rng(1)
    messages = [(a, s, n, v if n else draw.uniform(0, 400, 2)) for a, s, n, v in recording()]
    with pytest.raises(InputError, match="does not move with the joints"):
        replay(SETTINGS, messages)
