"""Equations 12 to 15."""

import numpy as np
import pytest

from arm_learning import ArmModel
from arm_learning.models.gradient import GradientRule, cost, gradient
from method_cases import USUAL, make_case, slopes, taught

RULES = ["batch_gradient", "sample_gradient"]


@pytest.mark.parametrize("method", ["linear", "polynomial", "trig", "table"])
def test_equation_15_is_the_gradient_of_equation_14(method):
    features = USUAL.model(method).learner.basis.features(USUAL.poses[:40])
    weights, seen = np.random.default_rng(0).normal(size=features.shape[1]), USUAL.hands[:40, 0]
    numeric = slopes(lambda p: np.array(cost(features @ p - seen)), weights, 1e-3)
    assert gradient(features @ weights - seen, features) == pytest.approx(numeric, abs=1e-4)


def test_backpropagation_is_the_gradient():
    network, draw = USUAL.model("network").learner, np.random.default_rng(0)
    weights, batch = draw.normal(size=network.parameter_count), draw.normal(size=(2, 9, 2))

    def mean_cost(weights):
        return np.mean(network.backpropagate(weights, *batch, np.inf)[0] ** 2)

    found = network.backpropagate(weights, *batch, np.inf)[1]
    assert found == pytest.approx(slopes(mean_cost, weights), abs=1e-6)


def test_a_given_step_size_is_equation_12():
    rule = GradientRule(USUAL.model("linear", update="batch_gradient", step_size=0.1).learner)
    design, seen = np.array([[1.0, 0.0], [1.0, 2.0]]), np.array([1.0, 3.0])
    stepped = rule.improve(np.zeros(2), lambda p, _: (design @ p - seen, design), np.arange(2))
    assert stepped == pytest.approx([0.4, 0.6])


@pytest.mark.parametrize("update", RULES)
@pytest.mark.parametrize("method", ["linear", "polynomial", "trig", "table"])
def test_descent_comes_near_least_squares(method, update):
    exact = USUAL.error(USUAL.fitted(method))
    model = taught(USUAL.model(method, update=update), USUAL.poses, USUAL.hands)
    assert USUAL.error(model) < 1.3 * exact + 1.5
    assert model.learner.alarm is None
    copy = ArmModel.from_state(model.state())
    assert copy.forward(USUAL.unseen) == pytest.approx(model.forward(USUAL.unseen))


@pytest.mark.parametrize("update", RULES)
def test_descent_on_a_batch_with_wild_detections(update):
    case = make_case(1000, outliers=0.05)
    assert case.error(case.fitted("trig", update=update)) < 1.5


@pytest.mark.parametrize("update", RULES)
def test_descent_fits_the_line_of_equation_5(update):
    x = np.linspace(0, 1000, 30)
    model = ArmModel([(0, 1000)], dims=1, method="linear", update=update, step_size=0.1)
    model.fit(x, 3 + 0.25 * x)
    assert model.parameters()["coefficients"] == pytest.approx([3, 0.25])
    assert model.learner.alarm is None


@pytest.mark.parametrize("step_size", [50.0, 1e18])
@pytest.mark.parametrize("update", RULES)
@pytest.mark.parametrize("method", ["trig", "network", "physical"])
def test_a_diverging_step_is_reported_and_never_published(method, update, step_size):
    model = USUAL.model(method, update=update, step_size=step_size)
    with pytest.warns(RuntimeWarning, match="diverged"):
        taught(model, USUAL.poses[:100], USUAL.hands[:100])
    assert model.learner.alarm.kind == "diverged"
    assert USUAL.error(ArmModel.from_state(model.state())) < 400
