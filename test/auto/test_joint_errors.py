"""Loaded play, kinks, steps, wide backlash and wrapped readings: learned, or else owned up to."""

import functools
import math

import numpy as np
import pytest

from arm_learning.sim.truth import TrueArm
from auto_cases import experienced
from joint_cases import BrokenArm, LoadedArm, score, score_on, seen, taught, unseen
from mujoco_arm import ARMS
from watched import WatchedRig

as_stream_and_table = pytest.mark.parametrize("as_table", [False, True], ids=["learn", "fit"])


@functools.cache
def loaded():
    arm = LoadedArm(1)
    return arm, taught(arm.limits, *seen(arm), as_table=True)


@as_stream_and_table
@pytest.mark.parametrize(("joints", "friction"), [(2, 0.0), (2, 0.4), (4, 0.0)])
def test_play_that_the_load_flips_is_learned(joints, friction, as_table):
    arm = LoadedArm(2, joints, friction=friction)
    model = taught(arm.limits, *seen(arm), as_table)
    miss, surprises = score_on(arm, model)
    assert miss < 0.35 and surprises < 0.005
    assert model.parameters()["loaded_play"][0] == pytest.approx(arm.backlash[0], rel=0.2)


def test_only_poses_near_a_flip_are_said_to_be_unrepeatable():
    arm, model = loaded()
    poses, _ = unseen(arm)
    lightest = np.abs(arm.loads(poses)).min(axis=1)
    own = np.linalg.norm(model.repeatability(poses), axis=1)
    assert np.median(own[lightest < 0.01]) > 1 and own[lightest > 0.4].max() < 0.2
    assert (model.uncertainty(poses) >= model.repeatability(poses)).all()


def test_the_inverse_allows_for_the_loaded_play():
    arm, model = loaded()
    poses, sides = unseen(arm)
    targets = arm.hand(poses[:200], sides[:200])
    many = model.inverse(targets, poses[:200], sides[:200])
    each = np.array(
        [model.inverse(*one).angles for one in zip(targets, poses, sides, strict=False)]
    )
    for found in (many.angles, each):
        misses = np.linalg.norm(model.forward(found, sides[:200]) - targets, axis=1)
        assert misses[many.miss < 0.01].max() < 0.02 and np.mean(many.reachable) > 0.98
        assert np.median(np.linalg.norm(arm.hand(found, sides[:200]) - targets, axis=1)) < 0.3


def test_a_weightless_arm_gets_no_sharp_terms():
    for seed in range(6):
        found = experienced(seed).model.parameters()
        assert not {"loaded_play", "breakpoints", "repeatability"} & set(found)


@as_stream_and_table
@pytest.mark.parametrize(
    "error",
    [
        lambda q: 0.04 * np.abs(q - [0.3, -0.9]),
        lambda q: 0.15 * np.abs(q + 0.5) * [0, 1],
        lambda q: 0.012 * (q > -0.7) * [1, 0],
        lambda q: 0.04 * (q > [0.2, 1.0]) * [1, -1],
        lambda q: 0.1 * (q > 1.25) * [1, 0],
    ],
    ids=["two kinks", "sharp kink", "small step", "two steps", "large step near the end"],
)
def test_kinks_and_steps_are_learned(error, as_table):
    arm = BrokenArm(3, error)
    model = taught(arm.limits, *seen(arm), as_table)
    miss, surprises = score_on(arm, model)
    assert miss < 0.2 and surprises < 0.005 and model.parameters()["breakpoints"]


def test_a_step_is_reported_and_the_inverse_crosses_it():
    arm = BrokenArm(4, lambda q: 0.05 * (q > 0.4) * [1, 0])
    model = taught(arm.limits, *seen(arm, strokes=25))
    (found,) = model.parameters()["breakpoints"]
    assert (found["joint"], found["at"]) == (1, pytest.approx(0.4, abs=0.01))
    assert found["step"] == pytest.approx(0.05, rel=0.15)
    for shoulder in np.linspace(0.3, 0.5, 41):
        target = model.forward([shoulder, 1.0])
        solution = model.inverse(target, near=[0.0, 1.0])
        assert solution.reachable and math.dist(model.forward(solution.angles), target) < 0.2


@as_stream_and_table
@pytest.mark.parametrize("degrees", [3, 5, 10])
def test_wide_backlash_is_learned_along_strokes(degrees, as_table):
    arm = TrueArm(5, wear=1.0)
    arm.backlash[:] = np.radians(degrees)
    model = taught(arm.limits, *seen(arm, strokes=25), as_table)
    miss, surprises = score_on(arm, model)
    assert miss < 0.3 and surprises < 0.005 and model.learner.change is None
    assert model.learner.travel.gaps == pytest.approx(arm.backlash, rel=0.08)


def test_a_restored_model_tracks_its_wide_gap_as_before():
    arm = TrueArm(5, wear=1.0)
    arm.backlash[:] = np.radians(6)
    poses, hands = seen(arm, strokes=15)
    model = taught(arm.limits, poses[:393], hands[:393])
    copy = type(model).from_state(model.state())
    for each in (model, copy):
        each.learn(poses[393], hands[393])
    sides = model.state()["travel"]["direction"]
    assert min(map(abs, sides)) < 1 and copy.state()["travel"]["direction"] == pytest.approx(sides)


@pytest.mark.parametrize("joint", [0, 1])
def test_learn_reads_the_travel_across_half_a_turn(joint):
    arm = TrueArm(3, wear=1.0)
    arm.limits[joint] += np.pi
    limits, (poses, hands) = arm.limits.copy(), seen(arm)
    limits[joint] = -np.pi, np.pi
    model = taught(limits, (poses + np.pi) % math.tau - np.pi, hands)
    sides = unseen(arm)[1][: len(poses)]
    miss, surprises = score(model, poses, sides, arm.hand(poses, sides))
    assert miss < 0.2 and surprises < 0.005


def test_error_that_is_no_function_of_the_pose_is_stated():
    """Every 20 samples each joint lands on either side of its play, by chance."""
    arm, draw = TrueArm(6, wear=1.0), np.random.default_rng(0)
    poses, _ = seen(arm, strokes=20)
    sides = np.repeat(draw.choice([-1.0, 1.0], (30, 2)), 20, axis=0)
    model = taught(arm.limits, poses, arm.hand(poses, sides) + draw.normal(0, 0.5, poses.shape))
    poses, sides = unseen(arm)
    errors, stated = model.forward(poses) - arm.hand(poses, sides), model.uncertainty(poses)
    assert np.mean(np.abs(errors) < 1.96 * stated) > 0.9
    assert np.median(stated) < 2.5 * errors.std()


def blind_misses(rig, count):
    rig.change(lights=False)
    return [rig.reach(target) for target in rig.targets(count)]


@pytest.mark.parametrize(("name", "seed"), [("vertical", 1), ("vertical", 2), ("three joints", 1)])
def test_a_vertical_arm_is_soon_ready_and_reaches_blind(name, seed):
    rig = WatchedRig({"seed": seed}, ARMS[name], max_speed=1.0)
    assert rig.run_until("ready", 20), rig.loop.reason
    play = rig.loop.model.parameters()["loaded_play"]
    assert play == pytest.approx([2 * ARMS[name].play] * len(play), rel=0.4)
    assert max(blind_misses(rig, 6)) < 3


def test_a_horizontal_arm_with_free_play_is_ready_and_owns_up_to_it():
    rig = WatchedRig({"seed": 1}, ARMS["horizontal"], max_speed=1.0)
    assert rig.run_until("ready", 60), rig.loop.reason
    rigid, (poses, sides) = rig.arm.truth, unseen(rig.arm.truth)
    braked = rigid.hand(poses + sides * ARMS["horizontal"].play)
    assert score(rig.loop.model, poses, sides, braked)[1] < 0.01


def test_the_loop_follows_five_degrees_of_backlash():
    rig = WatchedRig({"seed": 2, "backlash": math.radians(5)})
    assert rig.run_until("ready", 20), rig.loop.reason
    miss, surprises = score_on(rig.arm.truth, rig.loop.model)
    assert miss < 0.5 and surprises < 0.005
    assert max(blind_misses(rig, 6)) < 1.5
