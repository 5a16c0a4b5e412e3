"""Error of the joints that lasts for a while and is no function of the pose.

Play that braking sets is of this kind. The fit takes its samples to be independent, so along one
path it would follow such an error with any terms that it is offered, and be sure of them. Here it
is a random effect, with the fit's own values integrated out (restricted maximum likelihood):

    misses = slopes @ values + sum over joints of by_joint * drift(row) + noise

Each drift is a first-order autoregression in the order of the rows, with a standard deviation of
`ratio` times the noise. Whatever else the model cannot express shows as drift too.
"""

import math
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.fit import Discrepancy, Fit
from arm_learning.models.physics.gaussian import covariance_root
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import improbability

_MOST_KNOTS = 160  # of all the drifts together; the time goes as its cube
_ROWS_A_KNOT = 5  # at least: a sixth of a second of a webcam
_MEMORY = 0.5  # correlation of one knot with the next: play stays put for part of a stroke
_RATIOS = np.geomspace(0.1, 300, 36)  # rad for each reach of noise, a quarter apart
_ALIKE = 1.5  # standard errors; low, as a fit makes its misses less alike than the errors
#: Real play jumps, and a drift of straight pieces misses about a fifth of the gain to be had.
_ROUGH = 1.25
_SIGNIFICANT = 4.5  # nats: three standard errors


class Drift(NamedTuple):
    gain: float  # nats, over independent samples
    spread: float  # in the units of `Wear`
    inflation: float  # of the variance of a prediction


_NONE = Drift(0.0, 0.0, 1.0)


def misses_persist(fit: Fit) -> Work[bool]:
    """Whether consecutive rows miss alike: a quick test, which spares most arms the slow one."""
    misses = (yield from fit.misses_of(fit.values, fit.rows)) if fit.misses is None else fit.misses
    misses = misses * np.sqrt(fit.weights[:, None])
    products = np.einsum("nd,nd->n", misses[1:], misses[:-1])
    return bool(products.sum() > _ALIKE * np.linalg.norm(products))


def drift_in(fit: Fit) -> Work[Drift]:
    model, count = fit.model, len(fit.rows)
    if not (yield from misses_persist(fit)):
        return _NONE
    knots = max(2, min(count // _ROWS_A_KNOT, _MOST_KNOTS // model.joints))
    shapes = _shapes(count, knots) * np.sqrt(fit.weights)
    size = model.size + knots * model.joints
    gram, pull, squares = np.zeros((size, size)), np.zeros(size), 0.0
    for part in fit.slices(count, size - model.size):
        misses, slopes = fit.linearise(fit.values, fit.rows[part])
        roots = np.sqrt(fit.weights[part, None]) / fit.noise
        misses, slopes = misses * roots, slopes.reshape(-1, *misses.shape)
        drifts = slopes[1 : 1 + model.joints, None] * shapes[:, part, None]
        design = np.vstack(
            [(slopes * roots).reshape(model.size, -1), drifts.reshape(-1, misses.size)]
        )
        gram += design @ design.T
        pull += design @ misses.ravel()
        squares += np.vdot(misses, misses)
        yield fit.milliseconds(len(misses), size - model.size)
    own, rest = slice(0, model.size), slice(model.size, None)
    known, stiffness = fit.legacy.plus(fit.recent), fit.prior.spreads**-2.0
    root = yield from covariance_root(gram[own, own] + known.precision + np.diag(stiffness))
    step = root @ (
        pull[own] + known.pull_at(fit.values) + stiffness * (fit.prior.centre - fit.values)
    )
    overlaps, product_ms = root @ gram[own, rest], 4e-8 * model.size**3
    yield product_ms
    seen = root @ gram[own, own]
    yield product_ms
    seen = seen @ root.T  # How much of each direction of the posterior the rows determine.
    yield product_ms
    strengths, modes = np.linalg.eigh(gram[rest, rest] - overlaps.T @ overlaps)
    shrinks = 1 / (np.maximum(strengths, 0) + _RATIOS[:, None] ** -2.0)
    explained = shrinks @ ((pull[rest] - step @ overlaps) @ modes) ** 2
    # What the drift explains is no longer noise, so the noise is estimated anew for each ratio.
    freedom = max(model.dims * fit.weights.sum() - np.trace(seen), 1.0)
    left = np.maximum(1 - explained / max(squares, freedom), 0.01)
    gains = (np.log(shrinks / _RATIOS[:, None] ** 2).sum(axis=1) - freedom * np.log(left)) / 2
    best = int(np.argmax(gains))
    yield 3.0
    if not gains[best] > _SIGNIFICANT:
        return _NONE
    variance, ratio = left[best], _RATIOS[best]
    # The fit follows a part of the drift, which is error wherever it is asked.
    followed = ratio**2 * np.sum(seen @ overlaps * overlaps) / np.trace(seen)
    spread = ratio * fit.noise * math.sqrt(variance)
    return Drift(float(gains[best] - _SIGNIFICANT), spread, max(variance * (1 + followed), 1.0))


def improbability_with_drift(fit: Fit) -> Work[float]:
    """Minus the log evidence. A term lowers it only if its errors repeat with the pose."""
    return (yield from improbability(fit)) - _ROUGH * (yield from drift_in(fit)).gain


def measured(fit: Fit) -> Work[Discrepancy]:
    drift = yield from drift_in(fit)
    model, backlash = fit.model, np.abs(fit.values[fit.model.indices("backlash")])
    # Where play is free, braking may undo the side that the travel gave.
    spreads = np.maximum(fit.jitter[1:] * fit.noise, drift.spread)
    spreads += np.minimum(backlash, drift.spread)
    # An encoder's error may lie beyond the backlash, and so be read half a gap from its place.
    features = model.wear.features(fit.rows[:, : model.joints], None)
    uneven = np.ptp(model.wear.slopes(fit.values[model.parts[0]], features), axis=1) / 2
    return Discrepancy(np.hypot(spreads, uneven * backlash), drift.inflation)


def _shapes(count: int, knots: int) -> Array:
    """(knots, rows): independent parts of a drift of unit variance, straight between the knots."""
    each = np.arange(knots)
    hats = np.maximum(1 - np.abs(np.linspace(0, knots - 1, count) - each[:, None]), 0)
    return np.linalg.cholesky(_MEMORY ** np.abs(each - each[:, None])).T @ hats
