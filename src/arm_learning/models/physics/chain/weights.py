"""First guesses at why an arm in space is not rigid: gravity, a load on a branch, gear ripple."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.chain import space
from arm_learning.models.physics.chain.elasticity import Bending, Elasticity
from arm_learning.models.physics.chain.gears import strongest_ripple
from arm_learning.models.physics.chain.search import escape, grow, settle_kinds
from arm_learning.models.physics.chain.structure import exact_twists
from arm_learning.models.physics.chain.twist_fit import Found, Kind, TwistProblem
from arm_learning.models.physics.geometry import Work

_LEAST_NOISE = 1e-5
_POSES_AT_A_TIME = 40
_BRANCHES_TRIED = 4
_ESCAPES = 8
_MOST_RIPPLES = 8
_RIPPLE_ODDS = 3.0  # their logarithm


#: For some rows: slopes (..., poses, 3), and what is predicted when their factors are zero.
_Features = Callable[[slice], tuple[Array, Array | float]]


class Weights(NamedTuple):
    values: Array  # of an `Elasticity`
    misses: Array  # what is left to explain


@dataclasses.dataclass
class _LoadProblem(TwistProblem):
    """The tip of the chain is a load's moment, seen only through the bending that it causes."""

    effects: Array  # (poses, 3, 3)

    def on(self, rows: space.Indices) -> "_LoadProblem":
        return dataclasses.replace(self, **self._picked(rows), effects=self.effects[rows])

    def misses(self, values: Array) -> Array:
        twists, home, _ = self.split(values)
        return self.hands - space.times(self.effects, home + space.points(twists, self.shafts))

    def slopes(self, values: Array, rows: slice) -> Array:
        return space.times(self.effects[rows], super().slopes(values, rows))


def rms(misses: Array) -> float:
    """The error on each axis, with wild misses cut down."""
    squares = (misses**2).sum(axis=1)
    return float(np.sqrt(np.minimum(squares, 4 * np.median(squares)).mean() / 3))


def guess_weights(arm: Elasticity, found: Found, reach: float) -> Work[Weights]:
    """Gravity and compliances, for an `arm` whose twists are those found, divided by `reach`."""
    no_load, rigid = np.zeros((len(arm.loads), 6)), np.zeros((arm.frames, 6, 3))
    shafts = found.problem.shafts

    def by_even_bending(rows: slice) -> tuple[Array, float]:
        each = [Bending(arm, arm.pack(g, no_load, rigid), shafts[rows]) for g in np.eye(3)]
        return np.array([np.einsum("faand->fnd", b.by_compliances()[:, :3]) for b in each]), 0.0

    # Bending that is alike about every axis is linear in compliance times gravity.
    products, misses = yield from _regress(found, reach, by_even_bending, 4 * arm.spread)
    gravity = np.linalg.svd(products.reshape(3, -1))[0][:, 0]
    first_axis = arm.twists[0, :3] if arm.twists[0, :3].any() else gravity
    if rms(misses) > 0.95 * rms(found.problem.misses(found.fit.values)) / reach:
        gravity = first_axis / np.linalg.norm(first_axis)  # as most arms stand
    return (yield from _refine(arm, arm.pack(gravity, no_load, rigid), found, reach, 1))


def guess_load(
    arm: Elasticity, weights: Weights, found: Found, reach: float
) -> Work[tuple[int, Weights]]:
    """The frame from which the loads hang, and `weights` with them."""
    weights = yield from _refine(arm, weights.values, found, reach, 2)
    # Joints are listed branch by branch, so one in mid-list starts where it is listed.
    branches = [int(np.count_nonzero(arm.carrying < arm.loads[0]))]
    if np.count_nonzero(arm.carrying > arm.loads[0]) < len(arm.loads) / 2:
        left = []
        for branch in range(arm.frames):  # The first joints of a branch move the most mass.
            problem = _load_problem(arm.hung_from(branch), weights, found.problem, arm.loads[:3])
            load = yield from grow(problem, np.zeros((len(problem.spans), 6)))
            left.append(rms(problem.misses(load.fit.values)) / (rms(problem.hands) or 1.0))
        branches = np.argsort(left)[:_BRANCHES_TRIED].tolist()
    rivals = []
    for branch in branches:
        rivals.append((branch, (yield from _hang(arm.hung_from(branch), weights, found, reach, 0))))
    branch, weights = min(rivals, key=lambda rival: rms(rival[1].misses))
    return branch, (yield from _hang(arm.hung_from(branch), weights, found, reach, _ESCAPES))


def _hang(
    arm: Elasticity, weights: Weights, found: Found, reach: float, escapes: int
) -> Work[Weights]:
    """Search for the load's twists under the present compliances, then refine everything."""
    gravity, moments, twists, compliances = arm.split(weights.values)
    problem = _load_problem(arm, weights, found.problem, arm.loads)
    load = yield from (problem.solve(twists, None, 20) if twists.any() else grow(problem, twists))
    draw = np.random.default_rng(problem.poses)
    for attempt in range(escapes):
        load = min(load, (yield from escape(load, attempt, draw)), key=lambda each: each.fit.cost)
    load = yield from settle_kinds(load)
    values = arm.pack(gravity, exact_twists(load.twists, load.problem.kinds), compliances, moments)
    return (yield from _refine(arm, values, found, reach, 2))


def _load_problem(
    arm: Elasticity, weights: Weights, problem: TwistProblem, loads: space.Indices
) -> _LoadProblem:
    bending = Bending(arm, weights.values, problem.shafts)
    effects = (bending.by_moments(bending.by_torques()) @ bending.rotations)[arm.branch]
    moments = space.points(arm.split(weights.values)[2], problem.shafts[:, arm.loads])
    size = float(np.sqrt((effects**2).mean())) + 1e-12
    seen = (weights.misses + space.times(effects, moments)) / size
    kinds = np.full(len(loads), Kind.UNKNOWN)
    return _LoadProblem(problem.shafts[:, loads], problem.spans[loads], seen, kinds, effects / size)


def _refine(
    arm: Elasticity, values: Array, found: Found, reach: float, rounds: int
) -> Work[Weights]:
    """Gauss-Newton steps on all the values. From a rigid arm, the first finds the compliances."""
    gravity, _, load, compliances = arm.split(values)
    centre = arm.pack(gravity, load, 0 * compliances)
    spreads = np.concatenate([np.full(group.size, group.spread) for group in arm.groups])

    def linearise(rows: slice) -> tuple[Array, Array]:
        bending = Bending(arm, values, found.problem.shafts[rows])
        slopes = bending.derivatives()[0]
        return slopes, bending.shifts + np.tensordot(centre - values, slopes, 1)

    for _ in range(rounds):
        step, misses = yield from _regress(found, reach, linearise, spreads)
        values = centre + step
    return Weights(values, misses)


def guess_ripples(found: Found, reach: float) -> Work[tuple[Array, Array]]:
    """The rows of a `GearRipple` and its values, found one at a time in what is left to explain."""
    problem = found.problem
    shafts, geared = problem.shafts, np.flatnonzero(problem.kinds == Kind.REVOLUTE)
    by_shafts = space.Motion(found.twists, shafts).by_shafts() / reach
    misses = problem.misses(found.fit.values) / reach
    ripples, amplitudes = np.empty((0, 2)), np.empty(0)

    def features(rows: slice) -> tuple[Array, float]:
        own = ripples[:, 0].astype(int)
        phases = ripples[:, 1:] * shafts[rows, own].T
        return np.array([np.cos(phases), np.sin(phases)])[..., None] * by_shafts[own, rows], 0.0

    while len(geared) and len(ripples) < min(_MOST_RIPPLES, problem.poses / 8 - len(geared) / 2):
        scaled = misses / max(rms(misses), _LEAST_NOISE)
        scaled /= np.maximum(np.linalg.norm(scaled, axis=1, keepdims=True) / 3.5, 1) ** 2
        scaled /= max(scaled.std(), 1.0)
        peaks = []
        for shaft in geared:
            peaks.append(strongest_ripple(shafts[:, shaft], by_shafts[shaft], scaled))
            yield 0.7
        best = int(np.argmax([odds for _, odds in peaks]))
        if peaks[best][1] < _RIPPLE_ODDS:
            break
        ripples = np.vstack([ripples, [geared[best], peaks[best][0]]])
        amplitudes, misses = yield from _regress(found, reach, features, 0.01)
    # The chain is given joint values that have been scaled by their gains.
    ripples[:, 1] /= np.linalg.norm(found.twists[ripples[:, 0].astype(int), :3], axis=1)
    return ripples, np.append(amplitudes, np.zeros(len(ripples)))


def _regress(
    found: Found, reach: float, features: _Features, spread: Array | float
) -> Work[tuple[Array, Array]]:
    """Explain a fit's misses by `features`, while its own values may move too."""
    problem, values = found.problem, found.fit.values
    misses = problem.misses(values) / reach
    noise = found.fit.misfit / reach
    roots = np.repeat(np.sqrt(7 / (4 * noise**2 + (misses**2).sum(axis=1))), 3)
    blocks = []
    for first in range(0, problem.poses, _POSES_AT_A_TIME):
        rows = slice(first, first + _POSES_AT_A_TIME)
        own = problem.slopes(values, rows).reshape(len(values), -1) / reach
        slopes, predicted = features(rows)
        misses[rows] -= predicted
        blocks.append(np.vstack([own, slopes.reshape(-1, own.shape[1])]))
        yield 2.0
    design = np.hstack(blocks)
    spreads = np.append(problem.spreads, np.full(len(design) - len(values), spread))
    weighted = design * roots * spreads[:, None]
    normal = weighted @ weighted.T
    # The second term keeps the solve regular when the samples have no noise.
    normal += np.eye(len(normal)) * (1 + 1e-13 * normal.diagonal().max())
    yield 3.0
    step = spreads * np.linalg.solve(normal, weighted @ (misses.ravel() * roots))
    yield 2.0
    return step[len(values) :], misses - (step @ design).reshape(-1, 3)
