"""The model's derivatives and its scalar twin, at random values of every term."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import camera
from arm_learning.models.physics.breakpoints import Breakpoints
from arm_learning.models.physics.gaussian import Summary, covariance_root
from arm_learning.models.physics.geometry import finish
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.play import Play
from arm_learning.models.physics.scalar import ScalarTwoLink
from arm_learning.models.physics.two_link import TwoLink
from arm_learning.models.physics.wear import Detail

SPANS = np.array([[-1.0, 2.0], [-2.2, 1.5]])
LINKAGES = [[[1, 0], [1, -1]], [[-1.5, 0], [0, 1]], [[0, 1], [-1, 1]]]
models = st.tuples(
    st.integers(0, 2**32 - 1), st.sampled_from(Detail), st.sampled_from(LINKAGES), st.booleans()
)


def random_model(seed, detail, rates, has_flips):
    draw = np.random.default_rng(seed)
    geometry = TwoLink(np.array(rates, dtype=float), 0.4 + 0.4j)
    model = Model(geometry, np.array([300.0, 200.0]), 180.0, SPANS, ModelOptions(), detail)
    if has_flips:
        play = Play(geometry.rates, np.array([0.3 + 0.4j, 0.1 - 0.3j]), friction=0.2)
        model = model.with_terms(detail, play, Breakpoints([1, 0, 1], 2))
    spreads = np.array([min(group.spread, 0.03) for group in model.groups])[model.group_of]
    values = draw.normal(0, spreads)
    values[model.parts[2]] += camera.IDENTITY
    values[model.indices("forearm")] += 0.3
    values[model.parts[5]][3::4] -= 1.5
    return model, values, draw.uniform(*SPANS.T, (5, 2)), draw.uniform(-1, 1, (5, 2))


@given(models)
def test_derivatives_match_differences(case):
    model, values, angles, sides = random_model(*case)
    speeds, step = sides[::-1] * (model.detail < Detail.RICH), 1e-6
    rows = np.hstack([angles, sides, speeds, np.zeros((5, 2))])
    along = np.random.default_rng(0).normal(0, step, model.size)
    change = model.misses(values - along, rows) - model.misses(values + along, rows)
    assert 2 * along @ model.linearise(values, rows)[1] == pytest.approx(change.ravel(), abs=1e-11)
    for move, slopes in zip(
        step * np.eye(2), model.by_angles(values, angles, sides)[1], strict=True
    ):
        ahead, behind = (model.images(values, angles + m, sides) for m in (move, -move))
        assert slopes == pytest.approx((ahead - behind) / (2 * step), abs=1e-7)


@given(models)
def test_the_scalar_path_matches_the_arrays(case):
    model, values, angles, sides = random_model(*case)
    angles[0, 0] -= 2 * np.pi
    scalar = ScalarTwoLink(model, model.geometry, values)
    images, slopes = model.by_angles(values, angles, sides)
    hands = model.origin + model.scale * images
    expected = np.hstack([hands, model.scale * slopes.transpose(1, 2, 0).reshape(5, 4)])
    for pose, side, wanted in zip(angles.tolist(), sides.tolist(), expected, strict=True):
        assert scalar.linearise(*pose, side) == pytest.approx(wanted, abs=1e-8)
        assert scalar.hand(*pose, side) == pytest.approx(complex(*wanted[:2]))


@given(models)
def test_the_camera_can_be_undone(case):
    model, values, _, points = random_model(*case)
    assert model.to_plane(values, model.from_plane(values, points / 2)) == pytest.approx(points / 2)


@pytest.mark.parametrize("size", [5, 200])
def test_a_jump_adds_its_variance_and_keeps_the_mean(size):
    draw = np.random.default_rng(0)
    slopes, pull = draw.normal(size=(size, 2 * size)), draw.normal(size=size)
    before = Summary(slopes @ slopes.T, pull, np.zeros(size), 1)
    after = before.after_jump(np.array([1]), np.array([3.0]))
    root = finish(covariance_root(after.precision))
    expected = np.linalg.inv(before.precision) + np.diag(9.0 * (np.arange(size) == 1))
    assert root.T @ root == pytest.approx(expected, abs=1e-7)
    assert expected @ after.pull == pytest.approx(np.linalg.solve(before.precision, pull))
