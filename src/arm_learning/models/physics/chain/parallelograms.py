"""Passive joints that nobody declared: those with which a linkage keeps a later link level."""

import dataclasses
from collections.abc import Iterator

import numpy as np

from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Array
from arm_learning.models.physics.chain import space
from arm_learning.models.physics.chain.search import CLEAR_GAIN, ROUNDS, any_axes
from arm_learning.models.physics.chain.twist_fit import Found, Kind, TwistProblem, judge
from arm_learning.models.physics.geometry import Work

_MOST_PASSIVE = 2
_MOST_SUSPECTS = 4
_EXACT = 1e-3  # of the hands' spread: a misfit that leaves no joint to be found
_PARALLEL = 0.9  # the cosine between two axes


def find_passive(found: Found, coupling: Coupling, angles: Array) -> Work[tuple[Found, Coupling]]:
    """Add each passive joint that fits clearly better. `angles` are about the reference pose."""
    draw = np.random.default_rng(len(angles))
    for _ in range(_MOST_PASSIVE):
        if found.fit.misfit < _EXACT:
            break
        best, best_coupling, added = found, coupling, 0
        for shaft, row in _candidates(found, coupling):
            if (coupling.matrix == row).all(axis=1).any():
                continue
            wider, new = coupling.with_passive(shaft, row), shaft + 1
            shafts = angles @ wider.matrix.T
            problem = TwistProblem(
                shafts,
                np.insert(found.problem.spans, new, max(shafts[:, new].std(), 1e-3)),
                found.problem.hands,
                np.insert(found.problem.kinds, new, Kind.UNKNOWN),
            )
            twists = np.insert(found.twists, new, 0.0, axis=0)
            w = twists[shaft, : problem.turns]
            turns = np.linalg.norm(w) > 0.5
            twists[new, : len(w)] = w if turns else 0.3 * any_axes(problem, draw)[new, : len(w)]
            trial = yield from problem.solve(twists, found, ROUNDS)
            if trial.fit.cost < best.fit.cost:
                best, best_coupling, added = trial, wider, new
        if best.fit.cost > found.fit.cost - 2 * CLEAR_GAIN:
            break
        if best.fit.misfit > 0.8 * found.fit.misfit or judge(best).kinds[added] != Kind.REVOLUTE:
            break
        found, coupling = best, best_coupling
    return found, coupling


def anchor_parallelograms(found: Found) -> Work[Found]:
    """Joints whose turns cancel move the hand alike wherever they stand, so a fit may put them
    anywhere. Place each such run where its last axis meets the next joint."""
    problem, twists = found.problem, space.lift(found.twists).copy()
    revolute = problem.kinds == Kind.REVOLUTE
    anchors: dict[int, Array] = {}
    for last in reversed(range(1, len(twists))):
        for first in range(max(last - 2, 0), last):
            run = slice(first, last + 1)
            turns = problem.shafts[:, run] @ twists[run, :3]
            if revolute[run].all() and np.abs(turns).max() < 0.2 * problem.spans[run].min():
                places = space.pivots(twists, revolute)
                twists[run, 3:] += np.cross(places[last + 1] - places[last], twists[run, :3])
                anchors[last] = twists[last, 3 : 3 + problem.dims]
    if not anchors:
        return found
    twists = space.lower(twists, problem.dims)
    return (yield from dataclasses.replace(problem, anchors=anchors).solve(twists, found, ROUNDS))


def _candidates(found: Found, coupling: Coupling) -> Iterator[tuple[int, Array]]:
    """A shaft, and the angle of a passive joint that would undo its turn or that of a pair.

    The suspects are joints with odd gains and, in space, neighbours with parallel axes.
    """
    rows, verdict = coupling.matrix, judge(found)
    w = found.twists[:, : found.problem.turns]
    sizes = np.linalg.norm(w, axis=1) * ~verdict.weak
    cosines = np.append(0, (w[1:] * w[:-1]).sum(axis=1) / (sizes[1:] * sizes[:-1] + 1e-12))
    turning = np.minimum(sizes, np.roll(sizes, 1)) > 0.5
    paired = turning & (np.abs(cosines) > _PARALLEL)
    suspects = verdict.odd | (not found.problem.planar) & (paired | np.roll(paired, -1))
    for shaft in np.flatnonzero(suspects)[:_MOST_SUSPECTS].tolist():
        yield shaft, -rows[shaft]
        if paired[shaft]:
            yield shaft, -rows[shaft] - np.sign(cosines[shaft]) * rows[shaft - 1]
        elif shaft and verdict.odd[shaft - 1]:
            yield shaft, -rows[shaft] - rows[shaft - 1]
            yield shaft, -rows[shaft] + rows[shaft - 1]
