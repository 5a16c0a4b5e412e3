"""Finds a tracker's smoothing filter from the motion.

A linear filter, such as a moving average or a Kalman filter, reports a blend of where the hand was
at nearby times:

    seen(t) = hand(t) + Σ_k tap_k (hand(t - lag_k) - hand(t))

The sum, or blur, is small beside the arm, so even a rough model gives it well, and it is linear in
the taps. The filter also correlates the noise, which is fitted as a first-order autoregression.
"""

import math
from collections.abc import Generator
from typing import NamedTuple

import numpy as np

from arm_learning.control.offset_search import Tracks
from arm_learning.models.learner import Array, Learner

# Seconds before a sample's time. That is the middle of the blend, so some come after it.
_LAGS = np.array([-0.24, -0.16, -0.1, -0.05, 0.0, 0.05, 0.1, 0.16, 0.24, 0.34, 0.46, 0.6, 0.8])
#: Seconds of later joint states that a sample needs.
LOOKS_AHEAD = -float(_LAGS[0])
_STEP = 0.02  # s between the points of the hand's path
_FINE_LAGS = np.arange(_LAGS[0], _LAGS[-1] + _STEP / 2, _STEP)
# Each tap is a triangle that reaches to its neighbours, since the play makes the path rough.
_SHAPES = np.array([np.interp(_FINE_LAGS, _LAGS, row) for row in np.eye(len(_LAGS))])
_SHAPES /= _SHAPES.sum(axis=1, keepdims=True)
_MIDDLES = _SHAPES @ _FINE_LAGS
_TAP = 0.3  # the prior's standard deviation: the taps of a blend add up to about 1
_WIDTHS = (0.04, 0.1, 0.3)  # s in which that falls by e, for a light, a usual and a heavy filter
_DELAY = 0.05  # s by which the clocks' offset may be wrong
_MOST_CORRELATION = 0.7  # beyond this, the blur itself would pass for noise
_EXPLAINED = 1.5  # times the camera's noise that may be left, or else times less than with none
_SURE = 10.0  # nats by which a filter must beat none
_MOST_ERRORS = 80  # patterns: bounds the time, and the smaller ones are lost in the noise


class Filter(NamedTuple):
    taps: Array
    correlation: float  # of the noise of one frame with that of the next

    @property
    def delay(self) -> float:
        """Seconds by which the middle of the blend comes before a sample's time."""
        return float(self.taps @ _MIDDLES)

    @property
    def memory(self) -> float:
        """Frames, of which only one brings fresh noise."""
        return 1 / (1 - self.correlation)


class _Regression(NamedTuple):
    cost: float  # minus the log evidence
    noise: float
    weights: Array


def path_offsets(learner: Learner, tracks: Tracks, times: Array) -> Array:
    """hand(t - lag) - hand(t) by the model, for each tap: (taps, times, dims)."""
    grid = np.arange(times.min() - _LAGS[-1], times.max() + LOOKS_AHEAD + _STEP, _STEP)
    grid = np.append(grid, times)
    poses = np.column_stack([np.interp(grid, at, angles) for at, angles, _ in tracks])
    sides = np.column_stack([np.interp(grid, at, sides) for at, _, sides in tracks])
    path, hands = np.split(learner.predict(poses, sides), [-len(times)])
    lagged = times - _FINE_LAGS[:, None]
    blends = [_SHAPES @ np.interp(lagged, grid[: len(path)], axis) for axis in path.T]
    return np.stack(blends, axis=-1) - hands


def fit_filter(
    errors: Array, offsets: Array, residuals: Array, noise: float, most_noise: float
) -> Generator[None, None, Filter | None]:
    """The filter, or None unless it explains the `residuals` far better than the model could.

    Frames come in pairs, each after the one before it. The model has bent to fit what it could of
    the blur, so the patterns of its own `errors` are fitted along with the taps.
    """
    errors = errors[np.argsort(-np.abs(errors).max(axis=(1, 2)))[:_MOST_ERRORS]]
    columns = np.concatenate([errors, offsets, residuals[None]])
    before, after = (columns[:, first::2].reshape(len(columns), -1) for first in (0, 1))

    def regress(width: float, correlation: float) -> _Regression:
        *terms, target = after - correlation * before
        prior = _prior(len(errors), width)
        fit = _ridge(prior @ terms, target, noise * (1 - correlation) / 2)
        return fit._replace(weights=fit.weights @ prior)

    correlation = 0.0
    for _ in range(2):
        weights = np.append(-regress(_WIDTHS[-1], correlation).weights, 1.0)
        first, second = weights @ before, weights @ after
        shared = 2 * first @ second / (first @ first + second @ second + 1e-300)
        correlation = min(max(float(shared), 0.0), _MOST_CORRELATION)
        yield
    fits = []
    for width in (0.0, *_WIDTHS):
        fits.append(regress(width, correlation))
        yield
    best = min(fits, key=lambda fit: fit.cost)
    # Play that braking flips looks a little like blur, but a filter leaves most of it unexplained.
    explains = best.noise < _EXPLAINED * noise or _EXPLAINED * best.noise < fits[0].noise
    found = best.cost < fits[0].cost - _SURE and explains and best.noise < most_noise
    return Filter(best.weights[len(errors) :], correlation) if found else None


def _prior(errors: int, width: float) -> Array:
    """Independent patterns (any, errors + taps) of the weights, each at its standard deviation."""
    spreads = _TAP * np.exp(-np.abs(_LAGS) / width) if width else np.zeros(len(_LAGS))
    # The two nearest taps, in opposition, are a pure delay.
    nearest = np.sign(_LAGS) * (np.abs(_LAGS) == _LAGS[_LAGS > 0][0])
    delay = np.append(np.zeros(errors), nearest * _DELAY / (nearest @ _MIDDLES))
    return np.vstack([np.diag(np.append(np.ones(errors), spreads)), delay])


def _ridge(terms: Array, target: Array, least_noise: float) -> _Regression:
    """Regression with weights of unit variance, at the noise that has the most evidence."""
    gram, pull = terms @ terms.T, terms @ target
    noise = max(float(target.std()), least_noise)
    for _ in range(3):
        precision = gram / noise**2 + np.eye(len(gram))
        covariance = np.linalg.inv(precision)
        weights = covariance @ pull / noise**2
        left = float(np.sum((target - weights @ terms) ** 2))
        freedom = max(len(target) - len(gram) + covariance.trace(), 1.0)
        cost = left / noise**2 + weights @ weights + np.linalg.slogdet(precision)[1]
        cost = cost / 2 + len(target) * math.log(noise)
        noise = max(math.sqrt(left / freedom), least_noise)
    return _Regression(float(cost), noise, weights)
