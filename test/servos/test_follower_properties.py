"""Whatever is sent to the servo node, its goals stay safe."""

import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arm_learning.devices.servo_follower import Follower
from arm_learning.devices.servo_settings import ServoSettings

TICK = 0.01
NAMES = [["a", "b"]] * 4 + [["b", "a"], ["a"], [], ["a", "a"], ["b", "x", "a"]]
numbers = st.one_of(st.floats(-1.5, 1.5), st.floats())
messages = st.tuples(
    st.just("message"), st.sampled_from(NAMES), st.lists(numbers, max_size=3), numbers
)
streams = st.tuples(st.just("stream"), st.floats(-4, 4), st.floats(-4, 4), st.integers(1, 80))
pauses = st.tuples(st.sampled_from(["silence", "veto"]), st.integers(1, 30))


def arm(max_speed):
    return ServoSettings(
        joints=["a", "b"],
        lower_limits=[-1, -0.3],
        upper_limits=[1, 0.5],
        max_speed=max_speed,
        bus="feetech",
        port="unused",
        servo_ids=[1, 2],
    )


@given(st.lists(st.one_of(messages, streams, pauses), max_size=20), st.floats(0.1, 4))
def test_no_sequence_breaks_a_limit_jumps_or_keeps_the_arm_moving(events, max_speed):
    settings, goals = arm(max_speed), [[0.0, 0.0]] * 2
    follower = Follower(settings)
    follower.start(len(goals) * TICK - TICK, goals[-1])

    def tick(*message, allowed=True):
        now = len(goals) * TICK
        if message:
            follower.stream.add(now, *message)
        follower.consider(now, goals[-1], allowed)
        goals.append(follower.step(now))

    for kind, *details in events:
        if kind == "message":
            names, positions, stamp = details
            tick(stamp, names, positions)
        elif kind == "stream":
            start = np.array(goals[-1])
            for step in range(details[2]):
                tick(
                    len(goals) * TICK,
                    NAMES[0],
                    (start + np.multiply(details[:2], step * TICK)).tolist(),
                )
        else:
            for _ in range(details[0]):
                tick(allowed=kind != "veto")
    for _ in range(50):
        tick()
    path = np.array(goals)
    assert (path >= settings.lower_limits).all() and (path <= settings.upper_limits).all()
    assert abs(np.diff(path, axis=0)).max() <= max_speed * TICK * (1 + 1e-6)
    assert abs(np.diff(path, 2, axis=0)).max() <= settings.acceleration * TICK**2 * (1 + 1e-6)
    assert follower.at_rest and goals[-1] == goals[-5]


def test_commands_that_arrive_unevenly_are_followed_closely():
    draw, follower = np.random.default_rng(0), Follower(arm(1.0))
    follower.start(0, [0, 0])

    def path(time):
        return [0.4 * (1 - math.cos(2 * time)), 0.2 * (1 - math.cos(3 * time))]

    stamps = np.arange(0, 5, TICK)
    arrivals = np.maximum.accumulate(stamps + draw.uniform(0, 0.015, len(stamps)))
    sent = [(a, s) for a, s in zip(arrivals, stamps, strict=True) if draw.random() > 0.02]
    misses = []
    for now in np.cumsum(draw.uniform(0.009, 0.014, 400)):
        while sent[0][0] <= now:
            arrival, stamp = sent.pop(0)
            follower.stream.add(arrival, stamp + 500, ["a", "b"], path(stamp))
        follower.consider(now, follower.guard.position, True)
        misses.append(math.dist(follower.step(now), path(now)))
    assert max(misses) < 0.005
