"""Finding a chain from joint values and hands alone.

Free twists have few false minima. The search starts them all at zero. If that fits badly, or leaves
a joint whose gain is far from 1, it tries new axes, the poses nearest the middle, and growing
the chain from the base, until several tries in a row have found nothing better.
"""

import dataclasses
from collections.abc import Iterator

import numpy as np

from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Array
from arm_learning.models.physics.chain import space
from arm_learning.models.physics.chain.twist_fit import Found, Kind, TwistProblem, judge
from arm_learning.models.physics.geometry import Work

_ROUNDS = 40
_MOST_STAGES = 24
_MOST_ATTEMPTS = 60
_PATIENCE = 24  # fruitless attempts, while the fit is poor
_MOST_PASSIVE = 2
_CLOSE = 0.03  # of the hands' spread: a misfit that wear and noise can explain
_CLEAR_GAIN = 15.0  # in log posterior


def find_twists(problem: TwistProblem) -> Work[Found]:
    draw = np.random.default_rng(problem.poses)
    zeros = np.zeros((len(problem.spans), problem.kernel.WIDTH))
    best = yield from problem.solve(zeros, None, _ROUNDS)
    fruitless = 0
    for attempt in range(_MOST_ATTEMPTS):
        verdict = judge(best)
        yield 1.0
        patience = _PATIENCE if best.fit.misfit > _CLOSE else 4 if verdict.odd.any() else 0
        if fruitless >= patience:
            break
        found = yield from (escape(best, attempt, draw) if attempt != 1 else grow(problem, zeros))
        gain = best.fit.cost - found.fit.cost
        fruitless = 0 if gain > _CLEAR_GAIN + 0.3 * problem.poses else fruitless + 1
        best = found if gain > 0 else best
    return best


def escape(stuck: Found, attempt: int, draw: np.random.Generator) -> Work[Found]:
    """One try at leaving a false minimum, in which a joint that turns far is averaged away."""
    problem = stuck.problem
    gains = np.linalg.norm(stuck.twists[:, : problem.turns], axis=1)
    doubted = (np.abs(gains - 1) > 0.15) | (draw.random(len(gains)) < min(0.02 * attempt, 0.3))
    twists, like, easier = stuck.twists * ~doubted[:, None], stuck, problem
    if attempt % 2 == 0:  # New axes; and every other time, none may stop turning at first.
        twists += _any_axes(problem, draw) * doubted[:, None]
        if attempt % 4 == 0:
            kinds = np.where(problem.kinds == Kind.UNKNOWN, Kind.REVOLUTE, problem.kinds)
            easier = dataclasses.replace(problem, kinds=kinds)
    else:  # First the half of the poses in which a few joints have turned least.
        afresh = attempt % 4 == 1
        emphasis = draw.exponential(size=len(gains)) ** 3 * (afresh | doubted)
        rows = np.argsort(problem.shafts**2 @ emphasis)[: problem.poses // 2 + 1]
        easier = problem.on(rows)
        twists *= not afresh
    if easier is not problem:
        like = yield from easier.solve(twists, stuck, 15)
        twists = like.twists
    return (yield from problem.solve(twists, like, _ROUNDS))


def find_passive(found: Found, coupling: Coupling, angles: Array) -> Work[tuple[Found, Coupling]]:
    """Add the passive joints of parallelograms, where a joint moves the hand without turning it.

    `angles` are the joint values about the reference pose.
    """
    draw = np.random.default_rng(len(angles))
    for _ in range(_MOST_PASSIVE):
        best, best_coupling = found, coupling
        for shaft, row in _parallelograms(found, coupling):
            wider = coupling.with_passive(shaft, row)
            shafts = angles @ wider.matrix.T
            problem = TwistProblem(
                shafts,
                np.insert(found.problem.spans, shaft + 1, max(shafts[:, shaft + 1].std(), 1e-3)),
                found.problem.hands,
                np.insert(found.problem.kinds, shaft + 1, Kind.UNKNOWN),
            )
            twists = np.insert(found.twists, shaft + 1, 0.0, axis=0)
            twists[shaft + 1] = 0.3 * _any_axes(problem, draw)[shaft + 1]
            trial = yield from problem.solve(twists, found, _ROUNDS)
            if trial.fit.cost < best.fit.cost:
                best, best_coupling = trial, wider
        if best.fit.cost > found.fit.cost - 2 * _CLEAR_GAIN:
            break
        passive = np.equal(best_coupling.joint_of, -1)
        turning = judge(best).kinds == Kind.REVOLUTE
        if best.fit.misfit > 0.8 * found.fit.misfit or not turning[passive].all():
            break
        found, coupling = best, best_coupling
    return found, coupling


def settle_kinds(found: Found) -> Work[Found]:
    """Hold each joint to its kind once that is clear, which may make others clear."""
    for _ in range(4):
        kinds = judge(found).kinds
        yield 1.0
        if (kinds == found.problem.kinds).all():
            break
        problem = dataclasses.replace(found.problem, kinds=kinds)
        found = yield from problem.solve(found.twists, found, 10, found.fit.misfit**2)
    return found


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
    return (yield from dataclasses.replace(problem, anchors=anchors).solve(twists, found, _ROUNDS))


def grow(problem: TwistProblem, twists: Array) -> Work[Found]:
    """Fit the first joints alone, as they move the hand most, and add the others by turns."""
    count = len(twists)
    twists, kinds = twists.copy(), problem.kinds.copy()
    found, known = None, 0
    for used in range(1, count, -(-count // _MOST_STAGES)):
        part = dataclasses.replace(
            problem, shafts=problem.shafts[:, :used], spans=problem.spans[:used], kinds=kinds[:used]
        )
        wider = yield from part.solve(twists[:used], found, 6)
        # A joint that explains nothing yet would only fit noise, and mislead those beyond it.
        if found and wider.fit.misfit > 0.97 * found.fit.misfit and judge(wider).weak[known:].all():
            twists[known:used], kinds[known:used] = 0.0, Kind.LOAD
        else:
            found, twists[:used] = wider, wider.twists
        known = used
    return (yield from problem.solve(twists, found, _ROUNDS))


def _any_axes(problem: TwistProblem, draw: np.random.Generator) -> Array:
    """Twists with random axes through the hand."""
    axes = draw.normal(size=(len(problem.spans), problem.turns))
    axes *= np.minimum(1, 2 / problem.spans[:, None]) / np.linalg.norm(axes, axis=1, keepdims=True)
    axes[np.isin(problem.kinds, (Kind.PRISMATIC, Kind.LOAD))] = 0.0
    return np.pad(axes, ((0, 0), (0, problem.dims)))


def _parallelograms(found: Found, coupling: Coupling) -> Iterator[tuple[int, Array]]:
    """A shaft, and the angle of a passive joint that would undo its turn or that of a pair."""
    rows = coupling.matrix
    odd = judge(found).odd
    for shaft in np.flatnonzero(odd)[:4].tolist():
        yield shaft, -rows[shaft]
        if shaft and odd[shaft - 1]:
            yield shaft, -rows[shaft] - rows[shaft - 1]
            yield shaft, -rows[shaft] + rows[shaft - 1]
