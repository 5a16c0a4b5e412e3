"""Forward selection by evidence of the joints' sharp errors: loaded play, and breakpoints."""

import numpy as np

from arm_learning.models.physics.discrepancy import improbability_with_drift
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import rejitter, settle
from arm_learning.models.physics.score_tests import NEAR_MISS, Proposal, ScoreTests
from arm_learning.models.physics.wear import Detail

_MARGIN = 6.0  # nats: the best of a hundred candidates gains about 4.6 by chance
_MOST_BREAKPOINTS = 8  # more than this are a pattern, which is the residual's to learn
_MOST_JOINTS = 12  # the search grows as their square, and a longer arm's errors average out
_ROUNDS = 8  # of a refit; the start is already the linear solution


def has_near_misses(fit: Fit) -> bool:
    """Whether more rows are refused by a little than wild detections would account for."""
    refused = fit.rows[fit.weights < 0.5]
    by_chance = 3 + len(refused) / 10  # a few from the noise's tail, and a share of the wild
    if len(refused) < by_chance:
        return False
    sizes = np.linalg.norm(fit.model.misses(fit.values, refused), axis=1)
    return bool(np.sum(sizes < NEAR_MISS) >= by_chance)


def with_joint_terms(held: Fit) -> Work[Fit]:
    """`held`, or a fit of its rows with other terms that is clearly more probable."""
    model = held.model
    if model.joints > _MOST_JOINTS:
        return held
    # The summary was made without the new terms, and would hold the old ones where they were.
    base = held.copy()
    if held.recent.samples:
        base.recent = held.recent.faded(0.0)
        yield from settle(base, 2)
    best = yield from _grown(base)
    # Terms chosen from fewer rows, and the residual above all, may stand in for the right ones.
    if (model.has_flips or model.residual) and not held.legacy.samples:
        bare = base.recast(model.with_terms(Detail.WORN, None, None))
        yield from _refit(bare)
        afresh = yield from _grown(bare)
        if (yield from improbability_with_drift(afresh)) < (
            yield from improbability_with_drift(best)
        ) - 1:
            best = afresh
    return held if best is base else best


def _grown(fit: Fit) -> Work[Fit]:
    """With the best of the proposed terms added, for as long as one is clearly better than none."""
    while proposals := (yield from _proposals(fit)):
        best, least = fit, (yield from improbability_with_drift(fit)) - _MARGIN
        for proposal in proposals:
            wider = fit.recast(proposal.model, proposal.values)
            wider.values = proposal.values
            yield from _refit(wider)
            if (cost := (yield from improbability_with_drift(wider))) < least:
                best, least = wider, cost
        if best is fit:
            break
        fit = best
    return fit


def _proposals(fit: Fit) -> Work[list[Proposal]]:
    """Those that are worth a refit."""
    model, tests, found = fit.model, ScoreTests(fit), []
    yield from tests.prepare()
    if model.geometry.planar and not model.play:
        found += yield from tests.best_plays()
    if not model.breakpoints or len(model.breakpoints.joint_of) < _MOST_BREAKPOINTS:
        found.append((yield from tests.best_breakpoint()))
    least = max(_MARGIN, max((each.gain for each in found), default=0.0) / 2)
    return [each for each in found if each.gain > least]


def _refit(fit: Fit) -> Work[None]:
    yield from settle(fit, _ROUNDS)
    if fit.jitter.any() and (yield from rejitter(fit)):  # It may have stood in for the new term.
        yield from settle(fit, 2)
    fit.widening = fit.jitter_sizes()[1]
