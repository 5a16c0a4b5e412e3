"""Whatever arrives, in whatever order, no command breaks a bound and nothing raises."""

import functools

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning.control.loop import Loop
from arm_learning.models.kinematics import Kinematics
from watched import WatchedRig

NUMBERS = st.floats(-3, 3) | st.floats(0, 640) | st.floats()
VALUES = st.lists(NUMBERS, max_size=3)
POINTS = st.lists(NUMBERS | st.floats(200, 400), min_size=3, max_size=3)
NAMES = st.lists(st.sampled_from(["shoulder", "elbow", "grip"]), max_size=3)
AGES = st.sampled_from([0.0, -0.001, 0.02, 5.0, -5.0, 1e9, -1e9])
HAPPENINGS = st.one_of(
    st.tuples(st.just("run"), st.floats(0.01, 1.5)),
    st.tuples(st.just("run"), st.floats(0.01, 0.3)),
    st.tuples(st.just("joints"), AGES, NAMES, VALUES),
    st.tuples(st.just("hand"), AGES, POINTS, st.integers(1, 8)),
    st.tuples(st.just("target"), POINTS),
    st.tuples(st.just("reachable"), st.integers(0, 100)),
    st.tuples(st.just("path"), st.lists(POINTS, max_size=3)),
    st.tuples(st.sampled_from(["enable", "link", "lights", "blocked"]), st.booleans()),
    st.tuples(st.just("stall"), st.floats(0.001, 1)),
    st.tuples(st.sampled_from(["explore", "reset"])),
)


@functools.cache
def learned():
    loop = WatchedRig().get_ready().loop
    return loop.model.state(), loop.study.accuracy


def happen(rig, kind, *arguments):
    loop, now = rig.loop, rig.now
    match (kind, *arguments):
        case "run", seconds:
            rig.run(seconds)
        case "joints", age, names, values:
            loop.on_joints(now, now - age, names, values)
        case "hand", age, point, count:
            for repeat in range(count):
                loop.on_hand(now, now - age + repeat * 1e-3, point)
        case "target", point:
            loop.on_target(now, point)
        case "reachable", seed:
            loop.on_target(now, rig.targets(1, seed)[0])
        case "path", points:
            loop.on_path(now, points)
        case "enable", on:
            loop.enable(now, on)
        case "link", on:
            rig.joints_connected = on
        case "lights" | "blocked", on:
            rig.change(**{kind: on})
        case "stall", seconds:
            rig.now += seconds
        case ("explore",):
            loop.explore(now)
        case ("reset",):
            loop.reset(now, Kinematics(loop.settings.limits))
    rig.step()


@settings(max_examples=80)
@given(st.booleans(), st.lists(HAPPENINGS, min_size=5, max_size=25))
def test_no_sequence_of_messages_breaks_a_bound(ready, happenings):
    rig = WatchedRig()
    if ready:
        state, accuracy = learned()
        rig.loop = Loop(rig.loop.settings, Kinematics.from_state(state), accuracy)
    rig.run(0.8)
    for happening in happenings:
        happen(rig, *happening)
    rig.joints_connected = False
    rig.run(0.5)
    assert rig.command is None
    assert np.isfinite(rig.commands).all()
