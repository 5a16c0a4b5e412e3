"""The search through the forward model, and the directly learned inverse."""

import functools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import ArmModel, InputError
from arm_learning.models.inverse.search import Search
from arm_learning.models.learner import Learner
from arm_learning.models.options import ModelOptions
from arm_learning.sim.samples import forward_rms
from method_cases import USUAL, make_case, taught, trained

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

LIMITS = {
    "usual": [(-1.5, 1.5), (-2.2, 2.2)],
    "full turns": [(-np.pi, np.pi), (-2.9, 2.9)],
    "past a turn": [(-1.0, 7.0), (-2.5, 1.0)],
    "one branch": [(0.0, 3.0), (0.2, 2.6)],
    "narrow": [(0.1, 0.3), (1.0, 1.2)],
}


@functools.cache
def fitted(method, limits):
    case = make_case(1500, limits=LIMITS[limits])
    return case, case.fitted(method)


class Exact(Learner):
    """A known chain that turns about z, or in 3D about z and y by turns."""

    learn = fit = parameters = state = restore = None

    def __init__(self, joints, dims, bend):
        super().__init__(np.array([(-bend, bend)] * joints), ModelOptions(dims=dims))

    def predict(self, angles, directions=None):
        hand = np.zeros((len(angles), 3), dtype=angles.dtype)
        for joint in reversed(range(angles.shape[1])):
            hand[:, 0] += 1 / angles.shape[1]
            other = 2 if self.options.dims == 3 and joint % 3 else 1
            cos, sin = np.cos(angles[:, joint]), np.sin(angles[:, joint])
            x, y = hand[:, 0].copy(), hand[:, other].copy()
            hand[:, 0], hand[:, other] = cos * x - sin * y, sin * x + cos * y
        return hand[:, : self.options.dims]

    def jacobian(self, angles, directions=None):
        count, joints = angles.shape
        nudged = self.predict((angles[:, None] + 1e-20j * np.eye(joints)).reshape(-1, joints))
        return nudged.imag.reshape(count, joints, -1).transpose(0, 2, 1) * 1e20


@pytest.mark.parametrize("limits", LIMITS)
@pytest.mark.parametrize("method", ["auto", "polynomial"])
def test_the_nearest_branch_is_found_from_anywhere(method, limits):
    case, model = fitted(method, limits)
    poses, near = case.poses[:1000], case.poses[500:]
    targets = model.forward(poses)
    many = model.inverse(targets, near)
    singles = np.array([model.inverse(*one).angles for one in zip(targets, near, strict=True)])
    assert many.reachable.all()
    for angles in many.angles, singles:
        assert model.forward(angles) == pytest.approx(targets, abs=1e-3)
        assert (angles == np.clip(angles, *model.limits.T)).all()
        detours = np.linalg.norm(angles - near, axis=1) - np.linalg.norm(poses - near, axis=1)
        assert detours.max() < 0.1  # only where the two branches all but meet


edges = st.sampled_from([0.0, 1.0, 0.5]) | st.floats(0, 1)


@pytest.mark.parametrize("method", ["auto", "trig"])
@given(st.sampled_from(list(LIMITS)), st.tuples(edges, edges), st.tuples(edges, edges))
def test_limits_and_corners_are_never_falsely_unreachable(method, limits, pose, near):
    model = fitted(method, limits)[1]
    low, high = model.limits.T
    target = model.forward(low + np.array(pose) * (high - low))
    found = model.inverse(target, low + np.array(near) * (high - low))
    assert found.reachable
    assert np.linalg.norm(model.forward(found.angles) - target) == pytest.approx(
        found.miss, abs=1e-3
    )


@pytest.mark.parametrize("method", ["auto", "trig"])
@given(st.floats(-300, 900), st.floats(-300, 900))
def test_no_pose_comes_closer_than_the_answer(method, x, y):
    case, model = fitted(method, "usual")
    closest = np.linalg.norm(model.forward(case.poses) - (x, y), axis=1).min()
    assert model.inverse([x, y]).miss <= closest + 1e-6


@pytest.mark.parametrize("method", ["auto", "trig"])
def test_a_limit_just_short_does_not_flip_the_elbow(method):
    model = fitted(method, "usual")[1]
    for pose in np.array([[1.502, 1.0], [1.502, -1.0], [-1.502, 1.0], [-1.502, -1.0]]):
        for found in (
            model.inverse(model.forward(pose), pose),
            model.inverse(model.forward([pose]), pose),
        ):
            assert np.all(found.reachable)
            assert np.abs(found.angles - pose).max() < 0.02


@pytest.mark.parametrize("method", ["auto", "trig"])
@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e300, 1e90])
def test_a_senseless_target_is_out_of_reach(method, bad):
    model = fitted(method, "usual")[1]
    found = model.inverse([bad, 0.0], near=[0.2, 0.3])
    assert found.reachable is False
    assert found.angles.tolist() == [0.2, 0.3] or bad == 1e90
    mixed = model.inverse([[bad, 0.0], model.forward([0.5, 1.0])], near=[0.2, 0.3])
    assert mixed.reachable.tolist() == [False, True]
    assert np.isfinite(mixed.angles).all()


def test_near_may_be_a_turn_away_but_must_be_finite():
    model = fitted("auto", "usual")[1]
    target = model.forward([0.2, 1.0])
    assert model.inverse(target, [0.2, 1.0 - 2 * np.pi]).angles == pytest.approx([0.2, 1.0])
    with pytest.raises(InputError, match="near must be finite"):
        model.inverse(target, [np.nan, 0.0])
    with pytest.raises(InputError, match="near has 2 rows"):
        model.inverse([target] * 3, np.zeros((2, 2)))
    assert model.inverse(np.empty((0, 2))).angles.shape == (0, 2)


def test_the_search_follows_a_model_that_changes():
    model = USUAL.model("trig", reject_outliers=False)
    model.fit(USUAL.poses[:100], USUAL.hands[:100])
    model.inverse([300.0, 200.0])
    model.fit(USUAL.poses, 900 - USUAL.hands)
    assert model.inverse(model.forward(USUAL.unseen)).reachable.all()


@pytest.mark.parametrize(
    ("joints", "dims", "bend"), [(3, 2, 2.0), (10, 2, 0.8), (50, 2, 0.3), (3, 3, 2.5), (7, 3, 2.0)]
)
def test_long_chains_reach_all_that_they_can(joints, dims, bend):
    chain = Exact(joints, dims, bend)
    poses, near = np.random.default_rng(1).uniform(-bend, bend, (2, 60, joints))
    search, targets = Search(chain), chain.predict(poses)
    found = search.solve(targets, near, None)
    assert found.reachable.all()
    assert chain.predict(found.angles) == pytest.approx(targets, abs=1e-6)
    assert np.abs(found.angles).max() <= bend
    assert search.solve(targets, poses, None).angles == pytest.approx(poses)
    beyond = search.solve(np.eye(dims)[:1] * 3, near[:1], None)
    assert not beyond.reachable[0]
    assert beyond.miss[0] == pytest.approx(2, abs=3e-3)


@pytest.mark.parametrize(("joints", "bend"), [(3, 2.0), (10, 0.8), (50, 0.3)])
def test_spare_joints_move_smoothly_and_leave_their_limits(joints, bend):
    chain = Exact(joints, 2, bend)
    search, pose = Search(chain), np.full(joints, 0.8 / joints**0.7)
    pose[1] = 0.99 * bend
    turns = np.linspace(0, 4 * np.pi, 120)
    targets = chain.predict(pose[None]) + 0.08 * np.column_stack([np.cos(turns) - 1, np.sin(turns)])
    poses = [pose]
    for target in targets.tolist():
        poses.append(search.solve_one(target, poses[-1].tolist(), None).angles)
    assert chain.predict(np.array(poses[1:])) == pytest.approx(targets, abs=1e-6)
    assert np.abs(np.diff(poses, axis=0)).max() < 0.08
    assert np.abs(poses[-1]).max() < 0.95 * bend


def test_the_direct_inverse_keeps_branches_apart_and_the_average_does_not(tmp_path):
    case = make_case(2000, outliers=0.05)
    targets, misses = case.arm.hand(case.unseen), {}
    for way in "direct", "average":
        model = taught(case.model("trig", inverse_by=way), case.poses, case.hands)
        model.save(tmp_path / way)
        found = ArmModel.load(tmp_path / way).inverse(targets, case.unseen)
        assert found.reachable.all()
        assert found.miss == pytest.approx(
            np.linalg.norm(model.forward(found.angles) - targets, axis=1)
        )
        assert model.inverse(targets[0], case.unseen[0]).angles == pytest.approx(found.angles[0])
        assert not model.inverse([2000.0, 0.0]).reachable
        misses[way] = forward_rms(case.arm, found.angles, targets)
        if way == "direct":
            assert np.abs(found.angles - case.unseen).max() < 0.5
    assert misses["direct"] < 2 and misses["average"] > 15


@pytest.mark.parametrize("count", [0, 1, 5, 30])
def test_the_direct_inverse_with_few_samples_stays_within_the_limits(count):
    model = taught(
        USUAL.model("trig", inverse_by="direct"), USUAL.poses[:count], USUAL.hands[:count]
    )
    assert (np.abs(model.inverse(USUAL.hands[:40]).angles) <= USUAL.arm.limits[:, 1]).all()


def test_shapes_follow_the_input():
    model = trained("trig")
    assert model.forward((0, 1)).shape == model.forward(np.float32([0, 1])).shape == (2,)
    assert model.forward([[0, 1]]).shape == (1, 2)
    assert model.forward(np.empty((0, 2))).shape == (0, 2)
    assert np.isnan(model.forward([[np.nan, 1], [0, 1]])).tolist() == [[True] * 2, [False] * 2]
    with pytest.raises(InputError, match="2 values a row"):
        model.forward([0, 1, 2])


@pytest.mark.parametrize(
    "limits", [[], [1, 2], [(1, 1)], [(2, 1)], [(0, np.inf)], [(0, 1), (0,)], None]
)
def test_bad_limits_are_refused(limits):
    with pytest.raises(InputError, match="limits"):
        ArmModel(limits, method="linear")
