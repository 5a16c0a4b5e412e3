"""The chain's formulas, against SciPy, finite differences and the two-joint fast path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm

from arm_learning.models.coupling import Coupling
from arm_learning.models.physics.chain import Chain, plane, space
from arm_learning.models.physics.chain.from_two_link import as_chain
from arm_learning.models.physics.chain.structure import Structure, exact_twists
from arm_learning.models.physics.chain.twist_fit import Kind, TwistProblem
from arm_learning.models.physics.two_link import TwoLink
from chain_cases import learned_planar

draws = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def slopes_of(function, values, step=1e-6):
    """Central differences along the last axis of `values`."""
    steps = step * np.eye(values.shape[-1])
    return np.array([(function(values + d) - function(values - d)) / (2 * step) for d in steps])


@given(draws, st.integers(1, 8), st.sampled_from([0, 1e-5, 1e-2, 1]))
def test_the_chain_is_a_product_of_matrix_exponentials(draw, count, turn):
    twists, shafts = draw.normal(size=(count, 6)), draw.uniform(-4, 4, count)
    twists[0, :3] *= turn
    frame = np.eye(4)
    for (wx, wy, wz, vx, vy, vz), q in zip(twists, shafts, strict=True):
        frame = frame @ expm(
            q * np.array([[0, -wz, wy, vx], [wz, 0, -wx, vy], [-wy, wx, 0, vz], [0] * 4])
        )
    np.testing.assert_allclose(space.points(twists, shafts[None])[0], frame[:3, 3], atol=1e-6)


@given(draws, st.integers(1, 50))
def test_the_planar_formulas_equal_those_in_space(draw, count):
    twists, shafts = draw.normal(size=(count, 3)), draw.uniform(-3, 3, (3, count))
    twists[draw.random(count) < 0.2, 0] = 0
    points, by_twists, by_shafts = space.linearise(space.lift(twists), shafts)
    expected = points[..., :2], by_twists[:, 2:5, :, :2], by_shafts[..., :2]
    for flat, general in zip(plane.linearise(twists, shafts), expected, strict=True):
        np.testing.assert_allclose(flat, general, atol=2e-5)


def any_chain(draw, dims):
    """Every kind of joint, a passive one and a driven one, with all that bends them."""
    coupling = Coupling.parse(["after 2: -q1 - q2", "joint 4: 0.5 q3 + q4"], 5)
    kinds = draw.permutation([0, 1, 1, 1, 2, 3 if dims == 3 else 2])
    twists = exact_twists(draw.normal(size=(6, 3 * dims - 3)), kinds)
    ripples = np.array([[0, 30.0], [0, 12.0], [3, 50.0]]) if dims == 3 else np.empty((0, 2))
    reference, home = draw.normal(size=5), draw.normal(size=dims)
    structure = Structure(coupling, reference, home, twists, kinds, np.ones(6), 0.01, 2, ripples)
    chain = Chain(structure, bends=True)
    return chain, np.concatenate([draw.normal(0, g.spread, g.size) for g in chain.groups])


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("seed", range(3))
def test_every_derivative_of_a_bending_chain(dims, seed):
    draw = np.random.default_rng(seed)
    (chain, values), angles = any_chain(draw, dims), draw.normal(size=(3, 5))
    points, by_values, by_angles = chain.linearise(values, angles)
    np.testing.assert_allclose(points, chain.points(values, angles), atol=1e-12)
    numeric = slopes_of(lambda v: chain.points(v, angles), values)
    np.testing.assert_allclose(by_values, numeric, atol=1e-5)
    numeric = slopes_of(lambda q: chain.points(values, q), angles)
    np.testing.assert_allclose(by_angles, numeric, atol=1e-5)


@pytest.mark.parametrize("dims", [2, 3])
def test_the_derivatives_of_the_search(dims):
    draw = np.random.default_rng(dims)
    kinds = np.array([Kind.UNKNOWN, Kind.REVOLUTE, Kind.REVOLUTE])
    problem = TwistProblem(draw.normal(size=(4, 3)), np.ones(3), draw.normal(size=(4, dims)), kinds)
    values = draw.normal(0, 0.2, len(problem.spreads))
    numeric = -slopes_of(problem.misses, values)
    np.testing.assert_allclose(problem.slopes(values, slice(None)), numeric, atol=1e-6)
    numeric = slopes_of(lambda v: problem.prior(v)[0], values)
    np.testing.assert_allclose(problem.prior(values)[1], numeric.T, atol=1e-5)


@given(draws, st.sampled_from([[[1, 0], [1, 1]], [[1, 0], [0, 1]], [[0, 1], [1, 1]]]))
def test_the_two_joint_fast_path_equals_the_general_chain(draw, linkage):
    rates = np.array(linkage) * draw.choice([-2, -1, -0.5, 0.5, 1, 2], 2)
    fast = TwoLink(rates, complex(*draw.normal(size=2)))
    fast_values = np.zeros(sum(group.size for group in fast.groups))
    fast_values[:2] = draw.normal(size=2)
    chain, values = as_chain(fast, fast_values)
    angles = draw.uniform(-4, 4, (5, 2))
    ours, theirs = fast.linearise(fast_values, angles), chain.linearise(values, angles)
    np.testing.assert_allclose(ours[0], theirs[0], atol=1e-7)
    np.testing.assert_allclose(ours[2], theirs[2], atol=1e-7)
    skeletons = fast.skeleton(fast_values, angles[0]), chain.skeleton(values, angles[0])
    np.testing.assert_allclose(*skeletons, atol=1e-7)


@given(st.integers(0, 2), st.floats(-1.5, 1.5), st.floats(-2.2, 2.2))
def test_the_scalar_code_of_a_learned_model_equals_the_general_chain(seed, shoulder, elbow):
    learned = learned_planar(seed, 2, method="physical")[1]
    fit, pose = learned.learner.fitted, np.array([[shoulder, elbow]])
    chain, values = as_chain(fit.model.geometry, fit.model.split(fit.values)[1])
    points = chain.points(values, fit.model.joint_angles(fit.values, pose))
    general = fit.model.from_plane(fit.values, points)[0]
    np.testing.assert_allclose(learned.forward([shoulder, elbow]), general, atol=1e-4)
