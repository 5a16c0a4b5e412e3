"""What `pair` does for one target, for many at once."""

from math import inf, tau

import numpy as np

from arm_learning.models.inverse.pair import (
    BESIDE,
    FOLD,
    LONGEST_STEP,
    MARGIN,
    ROUNDING,
    STEPS,
    slack_and_last_step,
)
from arm_learning.models.learner import Array, Learner

_CHUNK = 2048  # poses whose arrays stay in the cache


def _newton(
    learner: Learner, starts: Array, targets: Array, directions: Array | None, last_step: float
) -> tuple[Array, Array]:
    """`PairSolver.newton` for each row. A miss is NaN where it came to nothing."""
    poses, misses = starts.copy(), np.full(len(starts), np.nan)
    rows, moving = np.arange(len(starts)), starts
    for _ in range(STEPS):
        if not len(rows):
            break
        parts = [slice(first, first + _CHUNK) for first in range(0, len(rows), _CHUNK)]
        sides = [None if directions is None else directions[rows[part]] for part in parts]
        both = zip(parts, sides, strict=True)
        steps = np.hstack(
            [_steps(learner, moving[part], targets[part], side) for part, side in both]
        )
        lengths = np.sqrt(steps[0] ** 2 + steps[1] ** 2)
        moving = moving + (steps[:2] * (LONGEST_STEP / np.maximum(lengths, LONGEST_STEP))).T
        done = np.flatnonzero(lengths < last_step)
        poses[rows[done]] = moving.take(done, axis=0)
        misses[rows[done]] = (lengths**2 * steps[2])[done]
        going = np.flatnonzero((lengths >= last_step) & (lengths < inf))
        rows, moving, targets = rows[going], moving.take(going, 0), targets.take(going, 0)
    return poses, misses


def _steps(learner: Learner, poses: Array, targets: Array, directions: Array | None) -> Array:
    """Rows of each joint's Newton step, and of the forearm's length."""
    hands, jacobians = learner.linearise(poses, directions)
    (xa, xb), (ya, yb) = jacobians.transpose(1, 2, 0)
    error_x, error_y = (targets - hands).T / (xa * yb - xb * ya)
    lever = np.sqrt(xb * xb + yb * yb)
    return np.array([yb * error_x - xb * error_y, xa * error_y - ya * error_x, lever])


def turns_of(learner: Learner, guesses: Array) -> Array:
    """`PairSolver.turns_of` for (branches, targets, 2), with NaN for poses beyond the limits."""
    if len(guesses) == 2:
        guesses = guesses.copy()
        rows = np.flatnonzero(_lengths(guesses[0] - guesses[1]) < 2 * FOLD)
        middles = guesses[:, rows].mean(axis=0)
        if len(rows):
            (xa, xb), (ya, yb) = learner.jacobian(middles).transpose(1, 2, 0)
            idle = np.column_stack([-(xa * xb + ya * yb), xa * xa + ya * ya])
            idle *= FOLD / _lengths(idle)[:, None]
            guesses[:, rows] = middles + idle, middles - idle
    low, high = learner.limits.T + [[-MARGIN], [MARGIN]]
    lowest = guesses - tau * np.floor((guesses - low) / tau)
    turns = np.indices(np.ceil((high - low) / tau).astype(int)).reshape(2, -1).T
    poses = (lowest + tau * turns[:, None, None]).reshape(-1, *guesses.shape[1:])
    poses[(poses[..., 0] > high[0]) | (poses[..., 1] > high[1])] = np.nan
    return poses


def solve_many(
    learner: Learner,
    rough: Array,
    spacing: float | None,
    targets: Array,
    near: Array,
    directions: Array | None,
) -> tuple[Array, Array]:
    """`PairSolver.solve_one` for each target. A miss is NaN where there is no answer."""
    count, (slack, last_step) = len(targets), slack_and_last_step(spacing)
    distances = np.nan_to_num(_lengths(rough - near), nan=inf, posinf=inf)
    best, misses = near.copy(), np.full(count, np.nan)
    least, doubt = np.full(count, 1e300), np.full(count, slack)
    rows = np.arange(count)
    while True:
        choices = distances[:, rows].argmin(axis=0)
        worth_trying = distances[choices, rows] - doubt[rows] <= least[rows]
        rows, choices = rows[worth_trying], choices[worth_trying]
        if not len(rows):
            return best, misses
        distances[choices, rows] = inf
        starts = rough.reshape(-1, 2).take(choices * count + rows, axis=0)
        sides = None if directions is None else directions[rows]
        poses, found = _newton(learner, starts, targets.take(rows, axis=0), sides, last_step)
        doubt[rows] = slack + 2 * _lengths(poses - starts)
        inside = np.clip(poses, *learner.limits.T)
        distance = np.where(found >= 0, _lengths(poses - near.take(rows, axis=0)), inf)
        outside = _lengths(poses - inside) > ROUNDING
        better = np.flatnonzero(~outside & (distance < least[rows]))
        kept = rows[better]
        best[kept], misses[kept], least[kept] = inside[better], found[better], distance[better]
        stopped = rows[outside & (distance < BESIDE)]
        misses[stopped], least[stopped] = np.nan, -inf


def _lengths(pairs: Array) -> Array:
    return np.sqrt(pairs[..., 0] ** 2 + pairs[..., 1] ** 2)
