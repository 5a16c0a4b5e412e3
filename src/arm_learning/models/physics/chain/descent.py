"""Robust Levenberg-Marquardt for the small problems that come before the full estimator."""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Work

_DEGREES = 4.0  # of the Student-t loss
_SMALLEST_MISFIT = 1e-9
_SLICE_MILLISECONDS = 2.0
_FLOPS_A_MILLISECOND = 2e7


class Problem(ABC):
    """Points to match, in units of their spread, and a prior on the values that predict them."""

    poses: int
    #: The estimated cost of `linearise` for one pose.
    pose_milliseconds: float
    #: How far each value moves the points, roughly. Damping is measured by it.
    leverage: Array

    @abstractmethod
    def misses(self, values: Array) -> Array:
        """Seen minus predicted: (poses, dims)."""

    @abstractmethod
    def slopes(self, values: Array, rows: slice) -> Array:
        """Derivatives of the predictions: (values, poses, dims)."""

    @abstractmethod
    def prior(self, values: Array) -> tuple[Array, Array]:
        """Departures from the prior in standard deviations, and their derivatives (.., values)."""


class Fit(NamedTuple):
    values: Array
    misfit: float  # robust error on each axis
    cost: float  # negative log posterior: comparable between fits of the same points
    information: Array  # the inverse of the covariance of `values`


def _cost(squares: Array, variance: float, dims: int, departures: Array) -> float:
    loss = (_DEGREES + dims) * np.log1p(squares / (_DEGREES * variance)).sum()
    return float(loss + departures @ departures) / 2


def descend(problem: Problem, values: Array, rounds: int, damping: float = 0.1) -> Work[Fit]:
    """Improve `values` until a round gains little. The noise is estimated along the way."""
    misses = problem.misses(values)
    dims, size = misses.shape[1], len(values)
    squares = (misses**2).sum(axis=1)
    variance = max(float(np.median(squares)) / dims, _SMALLEST_MISFIT**2)
    freedom = max(misses.size - size, misses.size / 3)
    pose_cost = problem.pose_milliseconds + dims * size**2 / _FLOPS_A_MILLISECOND
    chunk = max(int(_SLICE_MILLISECONDS / pose_cost), 8)
    trial_cost = 0.15 + problem.poses * problem.pose_milliseconds / 3
    trial_cost += size**3 / 2 / _FLOPS_A_MILLISECOND
    stiffness = np.diag(problem.poses * problem.leverage**2)
    for _ in range(rounds):
        weights = (_DEGREES + dims) / (_DEGREES * variance + squares)
        departures, by_values = problem.prior(values)
        information, pull = by_values.T @ by_values, -departures @ by_values
        for first in range(0, problem.poses, chunk):
            rows = slice(first, first + chunk)
            roots = np.repeat(np.sqrt(weights[rows]), dims)
            slopes = problem.slopes(values, rows).reshape(size, -1) * roots
            information += slopes @ slopes.T
            pull += slopes @ (misses[rows].ravel() * roots)
            yield 0.3 + pose_cost * len(roots) / dims
        before, gain = _cost(squares, variance, dims, departures), 0.0
        for _ in range(8):
            trial = values + np.linalg.solve(information + stiffness * (damping / variance), pull)
            trial_misses = problem.misses(trial)
            trial_squares = (trial_misses**2).sum(axis=1)
            after = _cost(trial_squares, variance, dims, problem.prior(trial)[0])
            yield trial_cost
            if after < before:
                values, misses, squares, gain = trial, trial_misses, trial_squares, before - after
                break
            damping *= 6
        previous = variance
        for _ in range(2):
            spread = (squares / (_DEGREES * variance + squares)).sum() * (_DEGREES + dims)
            # A problem with fewer points than values must not chase its noise down to nothing.
            variance *= min(spread / freedom, max(spread / misses.size, 1.0) * 1.5)
            variance = max(variance, _SMALLEST_MISFIT**2)
        steady = variance > 0.9 * previous and damping < 1e3 * variance
        if gain == 0 or (steady and gain < 0.3 + 1e-3 * misses.size):
            break
        damping = max(damping / 6, 1e-14)
    cost = _cost(squares, variance, dims, problem.prior(values)[0])
    return Fit(values, math.sqrt(variance), cost + freedom * math.log(variance) / 2, information)
