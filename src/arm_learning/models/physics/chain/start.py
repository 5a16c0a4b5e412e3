"""From samples to the structure of a chain, with no nominal geometry."""

import dataclasses
import math
from typing import NamedTuple

import numpy as np

from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics.chain import search, space
from arm_learning.models.physics.chain.parallelograms import anchor_parallelograms, find_passive
from arm_learning.models.physics.chain.structure import Structure, exact_twists
from arm_learning.models.physics.chain.twist_fit import Found, Kind, TwistProblem, judge
from arm_learning.models.physics.chain.weights import guess_load, guess_ripples, guess_weights, rms
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.samples import spread_out
from arm_learning.models.physics.undetermined import STILL, fewest_poses

_SEARCH_POSES = 100  # and ten more for each shaft
_WEIGHING_POSES = 500
_FEWEST_FOR_A_LOAD = 100
_FEW_JOINTS = 12
_LEAST_TRAVEL = 0.003  # of a range, as a standard deviation
_WILDEST = 30.0  # spreads from the middle; a wilder hand says no more
_MISFITS = (1e-5, 0.01)  # in reaches: the range that priors may be scaled to


class Guess(NamedTuple):
    structure: Structure
    bending: Array  # the values of the structure's `GearRipple` and `Elasticity`, if any
    origin: Array
    scale: float
    misfit: float


def guess(limits: Array, options: ModelOptions, angles: Array, hands: Array) -> Work[Guess | None]:
    joints, dims = len(limits), options.dims
    ranges = np.ptp(limits, axis=1)
    moved = np.ptp(angles, axis=0) > STILL * ranges
    middle = np.median(hands, axis=0)
    distances = np.linalg.norm(hands - middle, axis=1)
    spread = float(np.quantile(distances, 0.6))
    if len(angles) < fewest_poses(int(moved.sum()), dims) or not moved.any() or not spread > 0:
        return None
    if _still_spreading(angles[:, moved] / ranges[moved]):
        return None
    hands = (hands - middle) / np.maximum(distances / _WILDEST, spread)[:, None]
    reference = angles.mean(axis=0)
    angles = (angles - reference) * moved

    coupling = Coupling.parse(options.coupled, joints)
    shafts = angles @ coupling.matrix.T
    spans = shafts.std(axis=0)
    spans = np.where(spans > 0, spans, np.abs(coupling.matrix) @ ranges / 4)
    sliding = np.isin(np.add(coupling.joint_of, 1), options.prismatic)
    rows = spread_out(len(angles), _SEARCH_POSES + 10 * len(spans))
    kinds = np.where(sliding, Kind.PRISMATIC, Kind.UNKNOWN)
    found = yield from search.find_twists(TwistProblem(shafts[rows], spans, hands[rows], kinds))
    found, coupling = yield from find_passive(found, coupling, angles[rows])
    found = yield from search.settle_kinds(found)
    found = yield from anchor_parallelograms(found)

    centre, reach = _centre_and_reach(found)
    structure, bending = _structure(found, coupling, reference, centre, reach), np.empty(0)
    if dims == space.DIMS and options.method != "physical":
        rows = spread_out(len(angles), _WEIGHING_POSES)
        shafts = structure.shafts(angles[rows] + reference)
        problem = dataclasses.replace(found.problem, shafts=shafts, hands=hands[rows])
        found = Found(problem, found.fit)
        structure, elastic = yield from _weigh(found, structure, centre, reach)
        ripples, amplitudes = yield from guess_ripples(found, reach)
        structure, bending = structure._replace(ripples=ripples), np.append(amplitudes, elastic)
    misfit = found.fit.misfit / reach
    return Guess(structure, bending, middle + spread * centre, spread * reach, misfit)


def _still_spreading(poses: Array) -> bool:
    """Whether a long arm has yet to move in most directions, and is still finding new ones.

    A smooth stroke is one direction, however many samples it has. A fit of too few would be costly,
    and wrong everywhere else.
    """
    joints = poses.shape[1]
    if joints <= _FEW_JOINTS:
        return False
    poses = poses[spread_out(len(poses), 8 * joints)]
    earlier, now = (
        np.count_nonzero(np.linalg.eigvalsh(np.cov(part.T)) > _LEAST_TRAVEL**2)
        for part in (poses[: len(poses) // 2], poses)
    )
    return bool(now < 3 or earlier < now < 0.7 * joints)


def _structure(
    found: Found, coupling: Coupling, reference: Array, centre: Array, reach: float
) -> Structure:
    problem = found.problem
    twists = exact_twists(found.twists, problem.kinds) * problem.shafts.any(axis=0).reshape(-1, 1)
    twists[:, -problem.dims :] /= reach
    home = (found.home - centre) / reach
    misfit = float(np.clip(found.fit.misfit / reach, *_MISFITS))
    return Structure(coupling, reference, home, twists, problem.kinds, problem.spans, misfit)


def _centre_and_reach(found: Found) -> tuple[Array, float]:
    """The shoulder, if the first joint turns, and how far from it the hand goes."""
    problem = found.problem
    centre = np.zeros(problem.dims)
    if problem.kinds[0] == Kind.REVOLUTE:
        pivots = space.pivots(space.lift(found.twists), problem.kinds == Kind.REVOLUTE)
        centre = found.home + pivots[0, : problem.dims]
    return centre, 1.1 * float(np.quantile(np.linalg.norm(problem.hands - centre, axis=1), 0.8))


def _weigh(
    found: Found, structure: Structure, centre: Array, reach: float
) -> Work[tuple[Structure, Array]]:
    """The first values of the elasticity, and the structure with a load if that explains more."""
    arm, problem = structure.elasticity(), found.problem
    plain, plain_misfit = (structure, np.empty(0)), math.inf
    if arm:
        weights = yield from guess_weights(arm, found, reach)
        plain = structure, weights.values
        plain_misfit = rms(weights.misses)
    idle = judge(found).weak & problem.shafts.any(axis=0)
    if not idle.any() or problem.poses < _FEWEST_FOR_A_LOAD:
        return plain

    problem = dataclasses.replace(problem, kinds=np.where(idle, Kind.LOAD, problem.kinds))
    found = yield from problem.solve(found.twists * ~idle[:, None], found, 10)
    loaded = _structure(found, structure.coupling, structure.reference, centre, reach)
    if (arm := loaded.elasticity()) is None:
        return plain
    weights = yield from guess_weights(arm, found, reach)
    branch, laden = yield from guess_load(arm, weights, found, reach)
    if rms(laden.misses) > 0.85 * min(rms(weights.misses), plain_misfit):
        return plain
    return loaded._replace(branch=branch), laden.values
