"""The one suite that every method passes. None is exempt from any of it."""

import json

import numpy as np
import pytest

from arm_learning import ArmModel, InputError
from arm_learning.models.options import METHODS
from arm_learning.sim.samples import forward_rms, observe, stroke_poses
from method_cases import USUAL, make_case, slopes, taught, trained

pytestmark = [
    pytest.mark.parametrize("method", METHODS),
    pytest.mark.filterwarnings("error::RuntimeWarning"),
]


def allowed(method, case=USUAL):
    """RMS error in pixels. A plane is held to the best plane there is."""
    if method != "linear":
        return 5.0 if method in ("table", "network") else 2.0
    design = np.column_stack([np.ones(len(case.unseen)), case.unseen])
    best = design @ np.linalg.lstsq(design, case.arm.hand(case.unseen), rcond=None)[0]
    return 1.15 * forward_rms(case.arm, case.unseen, best)


def test_learns_one_sample_at_a_time(method):
    model = trained(method)
    assert model.samples == 2000
    assert USUAL.error(model) < allowed(method)


def test_learns_a_batch_on_top_of_single_samples(method):
    model = taught(USUAL.model(method), USUAL.poses[:10], USUAL.hands[:10])
    model.fit(USUAL.poses[10:], USUAL.hands[10:])
    assert model.samples == 2000
    assert USUAL.error(model) < allowed(method)


def test_inverse_puts_the_true_hand_on_target(method):
    model, targets = trained(method), USUAL.arm.hand(USUAL.unseen)
    found = model.inverse(targets, near=USUAL.unseen)
    assert forward_rms(USUAL.arm, found.angles, targets) < allowed(method)
    assert (np.abs(found.angles) <= USUAL.arm.limits[:, 1]).all()


def test_inverse_undoes_forward(method):
    model = trained(method)
    targets, near = model.forward(USUAL.unseen), USUAL.unseen[::-1]
    found = model.inverse(targets, near)
    assert found.reachable.all()
    assert model.forward(found.angles) == pytest.approx(targets, abs=0.01)
    for row in range(20):
        one = model.inverse(targets[row], near[row])
        assert one.reachable is True
        assert one.angles == pytest.approx(found.angles[row], abs=1e-4)


def test_inverse_out_of_reach_is_the_nearest_pose(method):
    model, target = trained(method), np.array([1200.0, -300.0])
    found = model.inverse(target)
    assert found.reachable is False
    assert found.miss == pytest.approx(np.linalg.norm(model.forward(found.angles) - target))
    assert found.miss <= np.linalg.norm(model.forward(USUAL.poses) - target, axis=1).min() + 0.05


def test_jacobian_matches_differences(method):
    model, poses = trained(method), USUAL.unseen[:30]
    assert model.jacobian(poses) == pytest.approx(slopes(model.forward, poses), abs=1e-3)


def test_scalar_paths_match_the_arrays(method):
    model, poses = trained(method), USUAL.unseen[:20]
    for pose, hand, jacobian in zip(poses, *model.learner.linearise(poses), strict=True):
        assert model.forward(pose) == pytest.approx(hand, abs=1e-7)
        both = model.learner.linearise_pair(*pose.tolist())
        assert both == pytest.approx([*hand, *jacobian.ravel()], abs=1e-6)


def test_noise_and_uncertainty_are_sensible(method):
    model = trained(method)
    assert 0.4 < model.learner.noise < 0.7 + USUAL.error(model)
    spread = model.uncertainty(USUAL.unseen)
    assert spread.shape == (300, 2)
    assert np.isnan(spread).all() or (spread.min() > 0 and np.median(spread) < model.learner.noise)


@pytest.mark.parametrize("count", [0, 1, 2, 7])
@pytest.mark.parametrize("batch", [False, True])
def test_too_few_samples_raise_nothing(method, count, batch, tmp_path):
    model, samples = USUAL.model(method), (USUAL.poses[:count], USUAL.hands[:count])
    model.fit(*samples) if batch else taught(model, *samples)
    hands = model.forward(USUAL.unseen[:4])
    assert hands.shape == (4, 2)
    assert not np.isinf(hands).any()
    assert count or np.isnan(hands).all()
    for found in model.inverse([300.0, 200.0], [0.1, 0.2]), model.inverse([[300.0, 200.0]]):
        assert (np.abs(found.angles) <= USUAL.arm.limits[:, 1]).all()
        assert count or not np.any(found.reachable)
    assert model.uncertainty([0.0, 0.0]).shape == (2,)
    json.dumps(model.parameters())
    model.save(tmp_path / "model")
    np.testing.assert_allclose(ArmModel.load(tmp_path / "model").forward(USUAL.unseen[:4]), hands)


def test_one_pose_over_and_over_raises_nothing(method):
    model = taught(USUAL.model(method), [[0.3, 0.4]] * 300, [[100.0, 200.0]] * 300)
    hand = model.forward([0.3, 0.4])
    assert np.isnan(hand).all() or hand == pytest.approx([100, 200], abs=1e-3)
    assert not model.inverse([900.0, 900.0]).reachable


def test_a_saved_model_predicts_alike_and_goes_on_learning(method, tmp_path):
    model = taught(USUAL.model(method), USUAL.poses[:300], USUAL.hands[:300])
    before = model.forward(USUAL.unseen)
    model.save(tmp_path / "model")
    copy = ArmModel.load(tmp_path / "model")
    assert (copy.method, copy.samples) == (method, 300)
    assert copy.forward(USUAL.unseen) == pytest.approx(before, abs=1e-8)
    for each in model, copy:
        taught(each, USUAL.poses[300:500], USUAL.hands[300:500])
    assert copy.forward(USUAL.unseen) == pytest.approx(model.forward(USUAL.unseen), abs=0.2)
    assert np.abs(copy.forward(USUAL.unseen) - before).max() > 1e-3
    json.dumps(copy.parameters(), allow_nan=False)


def test_a_state_is_a_copy(method):
    model = trained(method)
    state, before = model.state(), model.forward(USUAL.unseen)
    taught(model, USUAL.poses[:300], USUAL.hands[:300] + 1)
    assert ArmModel.from_state(state).forward(USUAL.unseen) == pytest.approx(before, abs=1e-8)


def test_the_hands_unit_does_not_matter(method):
    case, unit = make_case(200), 1e-3
    scaled = case.model(method)
    scaled.fit(case.poses, (case.hands + 5000) * unit)
    error = forward_rms(case.arm, case.unseen, scaled.forward(case.unseen) / unit - 5000)
    assert error == pytest.approx(case.error(case.fitted(method)), rel=0.25)
    assert scaled.inverse(scaled.forward(case.unseen[:30])).reachable.all()


def test_rest_with_jittering_encoders_does_no_harm(method):
    model, draw = trained(method), np.random.default_rng(0)
    before = USUAL.error(model)
    poses = np.tile([0.4, 1.0], (3000, 1))
    taught(model, poses + draw.normal(0, 5e-4, poses.shape), observe(USUAL.arm, poses, draw))
    assert USUAL.error(model) < 1.25 * before + 0.02


def test_wild_detections_do_little_harm(method):
    case = make_case(1500, outliers=0.05)
    model = case.model(method)
    for row, (pose, hand) in enumerate(zip(case.poses, case.hands, strict=True)):
        if row % 5 == 0:
            model.forward(pose)
        model.learn(pose, hand)
    assert case.error(model) < allowed(method, case)


def test_smooth_strokes_are_not_forgotten(method):
    case = make_case(40, poses=stroke_poses)
    model = taught(case.model(method), case.poses, case.hands)
    early = case.poses[:300]
    assert forward_rms(case.arm, early, model.forward(early)) < allowed(method, case)


@pytest.mark.parametrize(
    ("angles", "hand", "cause"),
    [
        ([0.1, np.nan], [1, 2], "angles must be finite"),
        ([0.1, 0.2], [np.inf, 2], "hand must be finite"),
        ([0.1], [1, 2], "angles must have 2 values"),
        ([0.1, 0.2], [1, 2, 3], "hand must have 2 values"),
        ([0.1, "a"], [1, 2], "real numbers"),
        ([0.1, 1j], [1, 2], "real numbers"),
    ],
)
def test_a_bad_sample_is_refused_and_changes_nothing(method, angles, hand, cause):
    model = trained(method)
    before = model.forward(USUAL.unseen)
    with pytest.raises(InputError, match=cause):
        model.learn(angles, hand)
    with pytest.raises(InputError):
        model.fit([[0.0, 0.0], angles], [[1.0, 1.0], hand])
    assert model.samples == 2000
    assert (model.forward(USUAL.unseen) == before).all()


@pytest.mark.parametrize(("joints", "dims"), [(1, 1), (1, 2), (2, 3), (3, 2), (8, 2)])
def test_other_sizes_are_learned_or_refused_by_name(method, joints, dims):
    case = make_case(400, joints=joints)
    hands = np.column_stack([case.hands, np.zeros(400)])[:, :dims]
    try:
        model = case.model(method, dims=dims)
        model.fit(case.poses, hands)
    except InputError as error:
        assert method in str(error)
        return
    predicted = model.forward(case.poses)
    assert np.std(predicted - hands) < (hands - hands.mean(axis=0)).std()
    assert model.jacobian(case.poses[:3]).shape == (3, dims, joints)
    assert model.inverse(predicted[:20]).reachable.all()
