"""Arms of more than two joints, through the public model, on poses that it has not seen."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.spatial_arm import SpatialArm
from arm_learning.sim.truth import TrueArm
from chain_cases import TRACKER_NOISE, learned_planar, learned_spatial, palletiser, rms

PIXEL_NOISE = samples.NOISE_PIXELS


@pytest.fixture
def draw():
    return np.random.default_rng(7)


def error_in_noises(truth, limits, count, draw, model=None, wild=0.0, noise=TRACKER_NOISE):
    """Fit `truth` on random poses. Gives the model, and its error on others."""
    seen, unseen = (draw.uniform(*np.transpose(limits), (n, len(limits))) for n in (count, 100))
    hands = truth(seen)
    hands += draw.normal(0, noise, hands.shape)
    hands += draw.normal(0, 0.5, hands.shape) * (draw.random((count, 1)) < wild)
    model = model or ArmModel(limits, dims=hands.shape[1])
    model.fit(seen, hands)
    return model, rms(model.forward(unseen) - truth(unseen)) / noise


@pytest.mark.parametrize(("joints", "count"), [(1, 60), (3, 100), (10, 200), (50, 400)])
def test_planar_arms_reach_within_twice_the_noise(joints, count, draw):
    arm, model = learned_planar(1, joints, count)
    poses = samples.random_poses(arm, 20, draw)
    targets = arm.hand(0.9 * poses)
    solution = model.inverse(targets, near=poses)
    assert rms(arm.hand(solution.angles) - targets) < 2 * PIXEL_NOISE
    assert model.parameters()["undetermined_joints"] == {}
    assert model.learner.skeleton(poses[0]).shape == (joints + 1, 2)


def test_a_worn_planar_arm_is_learned_online_along_dirty_strokes(draw):
    arm = TrueArm(2, 4, wear=1)
    poses, model = samples.stroke_poses(arm, 40, draw), ArmModel(arm.limits)
    for pose, hand in zip(poses, samples.observe(arm, poses, draw, outliers=0.05), strict=True):
        model.learn(pose, hand)
    unseen = samples.random_poses(arm, 100, draw)
    assert samples.forward_rms(arm, unseen, model.forward(unseen)) < 1.5 * PIXEL_NOISE


def test_a_planar_arm_may_slide(draw):
    def polar(poses):
        hands = (0.3 + poses[:, 1] + 0.1 * np.exp(1j * poses[:, 2])) * np.exp(1j * poses[:, 0])
        return np.column_stack([hands.real, hands.imag])

    model, error = error_in_noises(polar, [(-2, 2), (0, 0.3), (-2, 2)], 100, draw)
    assert error < 1.5
    assert model.parameters()["joint_kinds"] == ["revolute", "prismatic", "revolute"]


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.integers(1, 7), st.floats(0.3, 3.3), st.sampled_from([1e-3, 1e3]))
def test_any_arm_in_space_is_found_from_scratch_in_any_unit(seed, joints, half_range, unit):
    draw = np.random.default_rng(seed)
    slides = np.flatnonzero(draw.random(joints) < 0.2) + 1
    arm = SpatialArm(seed, joints, slides, half_range)
    model = ArmModel(arm.limits, dims=3, method="physical")
    _, error = error_in_noises(
        lambda poses: unit * arm.hand(poses), arm.limits, 100, draw, model, noise=1e-4 * unit
    )
    assert error < 2


@pytest.mark.parametrize("seed", range(4))
def test_joints_that_turn_fully_do_not_trap_the_search(seed, draw):
    arm = SpatialArm(seed, 8, half_range=3.4)
    model = ArmModel(arm.limits, dims=3, method="physical")
    assert error_in_noises(arm.hand, arm.limits, 100, draw, model, wild=0.05)[1] < 2


def test_slides_are_recognised_and_the_inverse_works_in_space(draw):
    arm, model = learned_spatial(3, 5, (1, 5))
    assert model.parameters()["joint_kinds"] == ["prismatic", *["revolute"] * 3, "prismatic"]
    targets = arm.hand(arm.poses(10, draw))
    assert rms(arm.hand(model.inverse(targets).angles) - targets) < 3 * TRACKER_NOISE


def test_bending_under_gravity_is_learned(draw):
    arm = SpatialArm(4, 5, give=0.02)
    rigid = ArmModel(arm.limits, dims=3, method="physical")
    assert error_in_noises(arm.hand, arm.limits, 250, draw, rigid)[1] > 5
    assert error_in_noises(arm.hand, arm.limits, 250, draw)[1] < 1.5


def test_gear_ripple_is_found(draw):
    arm = SpatialArm(5, 4, half_range=1)

    def rippling(poses):
        return arm.hand(poses + [2e-3, 0, 0, 0] * np.sin(100 * poses + 1))

    model, error = error_in_noises(rippling, arm.limits, 150, draw)
    assert error < 1.5
    found = model.parameters()["gear_ripple"][0]
    assert (found["joint"], round(found["cycles_a_turn"])) == (1, 100)


@pytest.mark.parametrize("declared", [["after 3: -q2 - q3"], []])
def test_a_parallelogram_may_be_declared_or_found(declared, draw):
    limits = [(-2, 2), (-0.7, 0.7), (-0.7, 0.7), (-2, 2)]
    model = ArmModel(limits, dims=3, coupled=declared)
    assert error_in_noises(palletiser, limits, 120, draw, model)[1] < 1.5
    assert model.parameters()["coupled"] == ["after 3: - q2 - q3"]


def test_a_declared_differential(draw):
    arm = SpatialArm(6, 4)
    mix = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0.5, 0.5], [0, 0, 0.5, -0.5]])
    rules = ["joint 3: 0.5 q3 + 0.5 q4", "joint 4: 0.5 q3 - 0.5 q4"]
    model = ArmModel(arm.limits, dims=3, coupled=rules)
    assert error_in_noises(lambda q: arm.hand(q @ mix.T), arm.limits, 120, draw, model)[1] < 1.5


def test_online_in_space_with_a_save_and_a_new_tool_on_the_way(tmp_path, draw):
    arm = SpatialArm(8, 4)
    model = ArmModel(arm.limits, dims=3)

    def teach(count):
        for pose in arm.poses(count, draw):
            model.learn(pose, arm.hand(pose)[0] + draw.normal(0, 1e-3, 3))
        unseen = arm.poses(100, draw)
        return rms(model.forward(unseen) - arm.hand(unseen)) / 1e-3

    assert teach(200) < 1.5
    model.save(tmp_path / "model.npz")
    before, model = model, ArmModel.load(tmp_path / "model.npz")
    np.testing.assert_allclose(model.forward(arm.limits.T), before.forward(arm.limits.T))
    arm.marker += 0.04
    assert teach(150) < 2
    assert model.learner.change.kind == "tool"


def test_too_few_poses_are_named(draw):
    arm = SpatialArm(0, 6)
    model, poses = ArmModel(arm.limits, dims=3), arm.poses(8, draw)
    model.fit(poses, arm.hand(poses))
    assert np.isnan(model.forward(poses)).all()
    assert "at least 15" in model.parameters()["too_few_poses"]


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("still", ["poses", "hands"])
def test_samples_that_say_nothing_give_no_model(dims, still, draw):
    data = {"poses": draw.uniform(-1, 1, (40, 3)), "hands": draw.normal(size=(40, dims))}
    data[still][:] = 0.5
    model = ArmModel([(-1, 1)] * 3, dims=dims)
    model.fit(data["poses"], data["hands"])
    assert np.isnan(model.forward([0, 0, 0])).all()


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("still", {"2": "never moved"}),
        ("barely", {"2": "moved too little"}),
        ("on its axis", {"4": "does not move the hand"}),
    ],
)
def test_a_joint_that_cannot_be_determined_is_named(fault, expected, draw):
    arm = SpatialArm(9, 4)
    poses = arm.poses(120, draw)
    if fault == "on its axis":
        arm.lengths[-1], arm.twists[-1], arm.marker[:2] = 0, 0, 0
    else:
        poses[:, 1] = 0.2 + (fault == "barely") * draw.uniform(0, 1e-3, 120)
    model = ArmModel(arm.limits, dims=3)
    model.fit(poses[:100], arm.hand(poses[:100]) + draw.normal(0, TRACKER_NOISE, (100, 3)))
    named = model.parameters()["undetermined_joints"]
    assert named.keys() == expected.keys()
    assert all(expected[joint] in named[joint] for joint in named)
    assert rms(model.forward(poses[100:]) - arm.hand(poses[100:])) < 2 * TRACKER_NOISE
