"""How far to believe a sample, and how large the noise and the priors are."""

import math
from typing import Any

import numpy as np

from arm_learning.models.learner import Array

#: All in reaches, on each axis.
USUAL_NOISE = 0.003
LEAST_NOISE = 1e-5  # keeps the equations well conditioned under a noise-free tracker
# The logarithm of a learned spread has a Student-t prior about its first guess.
_LOG_RANGE, _LOG_FREEDOM = 1.5, 3.0
_WILD_SHARE = 0.03
_WILD_RANGE = 3.5  # a wild detection falls anywhere in a box of this side


def trust(squared_misses: Array, dims: int) -> Array:
    """Weights for squared misses in units of their variance: 1 up to about 3σ, 0 past about 8σ.

    Unlike a Student-t weight, this wastes almost nothing when the noise is Gaussian.
    """
    ratios = squared_misses / (12 + 3 * dims)
    return 1 / (1 + ratios * ratios * ratios)


def wild_cost(dims: int) -> float:
    """Minus the log density of a wild detection."""
    return dims * math.log(_WILD_RANGE) - math.log(_WILD_SHARE)


def misfit_cost(squared_misses: Array, noise: float, dims: int) -> float:
    """Minus the log likelihood, where each sample is good, poor or wild."""
    good = squared_misses / (-2 * noise**2)
    density = np.exp(good) + 0.02 / 3**dims * np.exp(good / 9)
    density /= (math.tau * noise**2) ** (dims / 2)
    return float(-np.log(density + math.exp(-wild_cost(dims))).sum())


def respread(spreads: Any, usual: Any, squares: Any, freedoms: Any) -> Any:
    """One step of MacKay's fixed point towards the most probable spreads.

    `squares` is the sum of squares that each spread must explain, and `freedoms` the number of
    values in it that the data determine. `usual` is the first guess.
    """
    logs = np.log(spreads / usual)
    excess = (_LOG_FREEDOM + 1) * logs / (_LOG_FREEDOM * _LOG_RANGE**2 + logs * logs)
    upward = squares / spreads**2 + np.maximum(-excess, 0) + 0.3
    downward = np.maximum(freedoms, 0) + np.maximum(excess, 0) + 0.3
    return spreads * np.sqrt(np.minimum(upward / downward, 100))


def spread_cost(spreads: Array, usual: Array) -> float:
    """Minus the log prior of learned spreads."""
    excess = np.log(spreads / usual) / _LOG_RANGE
    return float((_LOG_FREEDOM + 1) / 2 * np.log1p(excess**2 / _LOG_FREEDOM).sum())
