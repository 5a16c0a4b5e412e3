"""Finding a chain from joint values and hands alone.

Free twists have few false minima. The search starts them all at zero. If that fits badly, or leaves
a joint whose gain is far from 1, it tries new axes, the poses nearest the middle, and growing
the chain from the base, until several tries in a row have found nothing better.
"""

import dataclasses

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.chain.twist_fit import Found, Kind, TwistProblem, judge
from arm_learning.models.physics.geometry import Work

ROUNDS = 40
_MOST_STAGES = 24
_MOST_ATTEMPTS = 60
_PATIENCE = 24  # fruitless attempts, while the fit is poor
_CLOSE = 0.03  # of the hands' spread: a misfit that wear and noise can explain
CLEAR_GAIN = 15.0  # in log posterior


def find_twists(problem: TwistProblem) -> Work[Found]:
    draw = np.random.default_rng(problem.poses)
    zeros = np.zeros((len(problem.spans), problem.kernel.WIDTH))
    best = yield from problem.solve(zeros, None, ROUNDS)
    fruitless = 0
    for attempt in range(_MOST_ATTEMPTS):
        verdict = judge(best)
        yield 1.0
        patience = _PATIENCE if best.fit.misfit > _CLOSE else 4 if verdict.odd.any() else 0
        if fruitless >= patience:
            break
        found = yield from (escape(best, attempt, draw) if attempt != 1 else grow(problem, zeros))
        gain = best.fit.cost - found.fit.cost
        fruitless = 0 if gain > CLEAR_GAIN + 0.3 * problem.poses else fruitless + 1
        best = found if gain > 0 else best
    return best


def escape(stuck: Found, attempt: int, draw: np.random.Generator) -> Work[Found]:
    """One try at leaving a false minimum, in which a joint that turns far is averaged away."""
    problem = stuck.problem
    gains = np.linalg.norm(stuck.twists[:, : problem.turns], axis=1)
    doubted = (np.abs(gains - 1) > 0.15) | (draw.random(len(gains)) < min(0.02 * attempt, 0.3))
    twists, like, easier = stuck.twists * ~doubted[:, None], stuck, problem
    if attempt % 2 == 0:  # New axes; and every other time, none may stop turning at first.
        twists += any_axes(problem, draw) * doubted[:, None]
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
    return (yield from problem.solve(twists, like, ROUNDS))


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
    return (yield from problem.solve(twists, found, ROUNDS))


def any_axes(problem: TwistProblem, draw: np.random.Generator) -> Array:
    """Twists with random axes through the hand."""
    axes = draw.normal(size=(len(problem.spans), problem.turns))
    axes *= np.minimum(1, 2 / problem.spans[:, None]) / np.linalg.norm(axes, axis=1, keepdims=True)
    axes[np.isin(problem.kinds, (Kind.PRISMATIC, Kind.LOAD))] = 0.0
    return np.pad(axes, ((0, 0), (0, problem.dims)))
