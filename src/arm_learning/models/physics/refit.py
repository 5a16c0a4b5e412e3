"""Moves a fit to the most probable values, noise and priors for its remembered rows."""

import math

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics import jitter, robust
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.gaussian import Summary, covariance_root
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.samples import spread_out

_LONGEST_STEP = 1.0  # radians or reaches


def settle(fit: Fit, most_rounds: int, tolerance: float = 1.0) -> Work[None]:
    for _ in range(most_rounds):
        if (yield from iterate(fit)) < tolerance:
            return


def iterate(fit: Fit) -> Work[float]:
    """Reweigh the rows, the noise and the priors, then take a Gauss-Newton step.

    It returns how much changed: below 1, another round would gain little.
    """
    model, values, dims = fit.model, fit.values, fit.model.dims
    parts = []
    for part in fit.slices(len(fit.rows)):
        parts.append(fit.with_leverages(fit.rows[part]))
        yield fit.milliseconds(len(parts[-1][0]))
    misses = np.concatenate([part[0] for part in parts])
    leverages = np.concatenate([part[2] for part in parts])
    squares = np.einsum("nd,nd->n", misses, misses)
    noise, prior, change = fit.noise, fit.prior, math.inf
    if not fit.solved:
        weights = robust.trust(squares / noise**2, dims)
    elif fit.overshot:  # The misses are the last step's error, and say nothing of the noise.
        newcomers = robust.trust(squares / (noise**2 * (1 + leverages)), dims)
        weights = np.where(fit.weights > 0, fit.weights, newcomers)
    else:
        noise, weights = _reweigh(fit, squares, leverages)
        prior = prior.adapted(model, values, np.einsum("ij,ij->j", fit.root, fit.root))
        change = max(
            abs(math.log(noise / fit.noise)) / 0.08,
            np.abs(np.log(prior.spreads / fit.prior.spreads)).max() / 0.35,
            float((fit.weights - weights).max()) / 0.3,
        )
    background = fit.legacy.plus(fit.recent) if fit.legacy.samples else fit.recent
    precision = background.precision.copy()
    precision.flat[:: model.size + 1] += prior.spreads**-2.0
    pull = background.pull_at(values) + (prior.centre - values) / prior.spreads**2
    for part, (part_misses, slopes, _) in zip(fit.slices(len(misses)), parts, strict=True):
        said = Summary.of(values, part_misses, slopes, weights[part], noise)
        precision += said.precision
        pull += said.pull
        yield fit.milliseconds(len(part_misses)) / 3
    new = fit.copy()
    new.prior, new.noise, new.weights, new.precision = prior, noise, weights, precision
    new.root = yield from covariance_root(precision)
    new.misses, new.leverages, new.solved = misses, leverages, True
    yield from _step(new, (new.root @ pull) @ new.root, [part[1] for part in parts], background)
    vars(fit).update(vars(new))
    return math.inf if fit.overshot else change


def _step(fit: Fit, step: Array, slopes: list[Array], background: Summary) -> Work[None]:
    """Take `step`, or as much of it as lowers the cost, bent to follow a curved valley."""
    start, misses, scales = fit.values, fit.misses, fit.weights[:, None] / fit.noise**2
    assert misses is not None
    stride = np.abs(step).max()
    step = step / max(stride / _LONGEST_STEP, 1)
    fit.values, fit.overshot = start + step, False
    if stride**2 < fit.noise:
        return

    def cost(values: Array, left: Array) -> float:
        return np.vdot(scales * left, left) / 2 + fit.prior.cost(values) + background.cost(values)

    before = cost(start, misses)
    gained = np.concatenate([step @ part for part in slopes]).reshape(misses.shape)
    for share in (1.0, 0.3, 0.1, 0.03):
        trial, hoped = start + share * step, misses - share * gained
        left = yield from fit.misses_of(trial, fit.rows)
        if share == 1 and np.vdot(scales * (left - hoped), left - hoped) < 2:
            return
        errors = scales * (left - hoped)
        parts = zip(slopes, fit.slices(len(misses)), strict=True)
        pull = sum(part @ errors[rows].ravel() for part, rows in parts)
        trial = trial + (fit.root @ pull) @ fit.root
        left = yield from fit.misses_of(trial, fit.rows)
        after = cost(trial, left)
        if after < before and fit.model.allows(trial):
            fit.values, fit.misses = trial, left
            fit.overshot = min(before - after, after - cost(start + step, misses - gained)) > 2
            return
    fit.values = start


def _reweigh(fit: Fit, squares: Array, leverages: Array) -> tuple[float, Array]:
    """The noise, and weights from each row's miss had it been left out of the fit.

    So an outlier cannot hide by bending the fit, and a sample from new ground is not refused.
    """
    dims = fit.model.dims
    free = 1 - np.minimum(fit.weights * leverages, 0.98)
    total = 1.02 * fit.weights @ squares + fit.noise_freedom * fit.earlier_noise**2
    freedom = dims * fit.weights @ free + fit.noise_freedom
    noise = robust.respread(fit.noise, robust.USUAL_NOISE, total, freedom)
    noise = max(float(noise), robust.LEAST_NOISE)
    variances = free * (free * noise**2 + leverages * fit.noise**2)
    return noise, robust.trust(squares / variances, dims)


def rejitter(fit: Fit) -> Work[bool]:
    """Share the scatter anew among camera, stamps and joints. True if that changed it."""
    picked, misses, moves = spread_out(len(fit.rows), 1000), [], []
    for part in fit.slices(len(picked)):
        some, slopes = fit.linearise(fit.values, fit.rows[picked[part]])
        misses.append(some)
        moves.append(slopes[: len(fit.jitter)].reshape(-1, *some.shape))
        yield fit.milliseconds(len(some)) / 2
    new, factor = jitter.rescored(
        fit.jitter, np.concatenate(moves, axis=1), np.concatenate(misses), fit.weights[picked]
    )
    if (np.abs(new - fit.jitter) <= 0.15 * fit.jitter).all():
        return False
    fit.jitter, fit.noise = new, max(factor * fit.noise, robust.LEAST_NOISE)
    fit.earlier_noise, fit.widening = factor * fit.earlier_noise, fit.jitter_sizes()[1]
    return True


def improbability(fit: Fit) -> Work[float]:
    """Minus the log evidence, for comparing fits of the same rows."""
    model, values = fit.model, fit.values
    squares = yield from fit.squared_misses(values, fit.rows)
    return (
        robust.misfit_cost(squares, fit.noise, model.dims)
        + len(squares) * (model.dims * math.log(model.scale) + fit.jitter_sizes()[0])
        + fit.prior.cost(values)
        + fit.prior.spread_cost(model)
        + robust.spread_cost(np.array([fit.noise]), np.array([robust.USUAL_NOISE]))
        + fit.recent.cost(values)
        + fit.legacy.cost(values)
        - float(np.log(np.abs(fit.root.diagonal())).sum())
    )
