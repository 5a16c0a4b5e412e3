"""Equations 7 to 11: the batch answer, its digits, and the incremental form."""

import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import ArmModel, InputError
from arm_learning.models.memory import CAPACITY, Memory
from method_cases import USUAL, make_case, taught


def curve(x, y, method="polynomial", **options):
    model = ArmModel([(min(x), max(x))], dims=1, method=method, **options)
    model.fit(x, y)
    return model


def nist(shared_data, name):
    lines = (shared_data / "nist_linear" / f"{name}.dat").read_text().splitlines()
    certified = [float(line.split()[1]) for line in lines[:60] if re.match(r"\s*B\d+\s", line)]
    return np.loadtxt(lines[60:]), certified


@pytest.mark.parametrize(
    ("name", "digits"),
    {"Norris": 11, "Pontius": 10, "Wampler1": 8, "Wampler3": 8, "Filip": 7, "Wampler5": 5}.items(),
)
def test_nist_digits(shared_data, name, digits):
    data, certified = nist(shared_data, name)
    found = curve(data[:, 1], data[:, 0], degree=len(certified) - 1).parameters()["coefficients"]
    assert found == pytest.approx(certified, rel=10.0**-digits, abs=0)


def test_longley_by_linear(shared_data):
    data, certified = nist(shared_data, "Longley")
    inputs = data[:, 1:]
    model = ArmModel(np.column_stack([inputs.min(0), inputs.max(0)]), dims=1, method="linear")
    model.fit(inputs, data[:, 0])
    assert model.parameters()["coefficients"] == pytest.approx(certified, rel=1e-10)


@given(st.integers(0, 999), st.integers(1, 6), st.integers(0, 600))
def test_a_curve_is_the_textbook_fit_outliers_and_all(seed, degree, spare):
    draw = np.random.default_rng(seed)
    x = np.linspace(-2, 3, degree + 1 + spare)
    y = np.sin(x) + 0.01 * draw.standard_cauchy(len(x))
    found = curve(x, y, degree=degree).parameters()["coefficients"]
    assert found == pytest.approx(np.polyfit(x, y, degree)[::-1], abs=1e-8)


@pytest.mark.parametrize("noise", [0.0, 0.05])
def test_a_curve_takes_the_degree_that_its_data_support(noise):
    x = np.linspace(0, 4, 60)
    y = 1 - 2 * x + 0.5 * x**3 + np.random.default_rng(0).normal(0, noise, 60)
    assert curve(x, y).parameters()["coefficients"] == pytest.approx(
        [1, -2, 0, 0.5], abs=4 * noise + 1e-9
    )


def test_named_terms_give_the_predictions():
    model = USUAL.fitted("polynomial", degree=3)
    found, (q1, q2) = model.parameters(), USUAL.unseen.T
    values = {
        "1": q1**0,
        **{f"q{j}^{k}".removesuffix("^1"): q**k for j, q in ((1, q1), (2, q2)) for k in (1, 2, 3)},
    }
    design = np.array([np.prod([values[f] for f in term.split()], 0) for term in found["terms"]])
    assert pytest.approx(model.forward(USUAL.unseen)) == (found["coefficients"] @ design).T
    best = np.linalg.lstsq(model.learner.basis.features(USUAL.poses), USUAL.hands, rcond=None)[0]
    assert model.learner.weights == pytest.approx(best)


@pytest.mark.parametrize("method", ["linear", "polynomial", "trig", "table"])
@pytest.mark.parametrize("asked_every", [1, 5, 1000])
def test_incremental_gives_the_batch_answer(method, asked_every):
    case = make_case(700)
    model = case.model(method)
    for row, (pose, hand) in enumerate(zip(case.poses, case.hands, strict=True)):
        model.learn(pose, hand)
        if row % asked_every == 0:
            model.forward(pose)
    batch = case.fitted(method).forward(case.unseen)
    assert model.forward(case.unseen) == pytest.approx(batch, abs=1e-6)


def test_trig_holds_equation_3_exactly():
    a, b = USUAL.poses.T
    hands = np.column_stack([3 * np.cos(a) + 2 * np.cos(a + b), 3 * np.sin(a) + 2 * np.sin(a + b)])
    model = USUAL.model("trig")
    model.fit(USUAL.poses[:200], hands[:200])
    assert model.forward(USUAL.poses) == pytest.approx(hands, abs=1e-7)


def test_trig_with_a_slide():
    limits = np.array([[-1.5, 1.5], [100.0, 400.0]])
    poses = np.random.default_rng(0).uniform(*limits.T, (300, 2))
    hands = poses[:, 1:] * np.column_stack([np.cos(poses[:, 0]), np.sin(poses[:, 0])])
    model = ArmModel(limits, method="trig", prismatic=[2])
    model.fit(poses[:200], hands[:200])
    assert model.forward(poses[-1]) == pytest.approx(hands[-1], abs=1e-4)
    assert model.inverse(hands[200:]).angles == pytest.approx(poses[200:], abs=1e-4)


def test_outliers_count_if_rejection_is_off():
    case = make_case(600, outliers=0.05)
    plain = case.fitted("trig", reject_outliers=False)
    assert case.error(plain) > 10 * case.error(case.fitted("trig"))


def test_stated_uncertainty_holds_the_truth():
    inside = []
    for seed in range(10):
        case = make_case(200, seed)
        model = case.fitted("trig")
        errors = np.abs(model.forward(case.unseen) - case.arm.hand(case.unseen))
        inside.append(errors < 1.96 * model.uncertainty(case.unseen))
    assert 0.88 < np.mean(inside) < 0.99


@pytest.mark.parametrize(
    ("method", "joints", "options"),
    [
        ("trig", 6, {}),
        ("trig", 100, {"degree": 30}),
        ("table", 6, {}),
        ("polynomial", 50, {"degree": 3}),
    ],
)
def test_a_model_too_large_is_refused_at_once(method, joints, options):
    with pytest.raises(InputError, match=f"{method}.* cannot scale to {joints} joints"):
        ArmModel([(-1, 1)] * joints, method=method, **options)


def test_memory_is_bounded_and_keeps_a_region_seen_long_ago():
    draw, memory = np.random.default_rng(0), Memory(np.array([[-1.0, 1.0]] * 2), 1)
    memory.add_many(draw.uniform(-1, 0, (300, 2)), np.zeros((300, 1)))
    for pose in draw.uniform(0, 1, (12_000, 2)).tolist():
        memory.add(pose, [1.0])
    assert memory.size < 1.1 * CAPACITY
    assert np.sum(memory.hands == 0) == 300


def test_local_widens_its_bandwidth_with_the_noise():
    quiet, noisy = (make_case(1000, noise=noise) for noise in (0.001, 5.0))
    quiet, noisy = (taught(c.model("local"), c.poses, c.hands).parameters() for c in (quiet, noisy))
    assert 3 * quiet["neighbours"] < noisy["neighbours"]
