"""Forward selection by evidence of the joints' sharp errors: loaded play, and breakpoints."""

import numpy as np

from arm_learning.models.physics.discrepancy import improbability_with_drift, misses_persist
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import rejitter, settle
from arm_learning.models.physics.score_tests import NEAR_MISS, Proposal, ScoreTests
from arm_learning.models.physics.wear import Detail

_MARGIN = 6.0  # nats: the best of a hundred candidates gains about 4.6 by chance
# Patterns in the misses, in standard deviations of chance. A kink may show only faintly.
_FAINT, _CLEAR = 1.0, 2.0
_TIE = 1.0  # nats: two refits of one model differ by this much
_MOST_BREAKPOINTS = 8  # more than this are a pattern, which is the residual's to learn
_MOST_JOINTS = 12  # the search grows as their square, and a longer arm's errors average out
_ROUNDS = 8  # of a refit; the start is already the linear solution


def _has_near_misses(fit: Fit) -> bool:
    """Whether more rows are refused by a little than wild detections would account for."""
    refused = fit.rows[fit.weights < 0.5]
    by_chance = 3 + len(refused) / 10  # a few from the noise's tail, and a share of the wild
    if len(refused) < by_chance:
        return False
    sizes = np.linalg.norm(fit.model.misses(fit.values, refused), axis=1)
    return bool(np.sum(sizes < NEAR_MISS) >= by_chance)


def with_joint_terms(held: Fit, pattern: float) -> Work[Fit]:
    """`held`, or a fit of its rows with other terms that is clearly more probable.

    Searching takes time, so a plain fit is searched only as far as its misses give cause.
    """
    model = held.model
    if model.joints > _MOST_JOINTS:
        return held
    is_odd = bool(model.residual or held.is_whitened or pattern > _CLEAR or _has_near_misses(held))
    is_odd = is_odd or (yield from misses_persist(held))
    # Once most samples are only summarised, the rows say no more than at the last search.
    if not is_odd and (pattern < _FAINT or held.recent.samples > len(held.rows)):
        return held
    # A summary was made without the new terms, and would hold the old ones where they were.
    base, afresh = held.copy(), None
    base.recent = held.recent.faded(0.0)
    # Terms chosen from fewer rows, and the residual above all, may stand in for the right ones.
    if (model.has_flips or model.residual) and not held.legacy.samples:
        bare = base.recast(model.with_terms(Detail.WORN, None, None))
        yield from _refit(bare)
        afresh = yield from _grown(bare, is_odd)
        if afresh is bare and not model.has_flips:
            return held
    if held.recent.samples:
        yield from settle(base, 2)
    best = yield from _grown(base, is_odd)
    if afresh:
        to_beat = (yield from improbability_with_drift(best)) - _TIE
        if (yield from improbability_with_drift(afresh)) < to_beat:
            return afresh
    return held if best is base else best


def _grown(fit: Fit, tries_play: bool) -> Work[Fit]:
    """With the best of the proposed terms added, for as long as one is clearly better than none."""
    while proposals := (yield from _proposals(fit, tries_play)):
        best, least = fit, (yield from improbability_with_drift(fit)) - _MARGIN
        for proposal in proposals:
            wider = fit.recast(proposal.model, proposal.values)
            wider.values = proposal.values
            yield from _refit(wider)
            cost = yield from improbability_with_drift(wider)
            if wider.model.play is not fit.model.play and wider.model.play:
                cost += _MARGIN * bool(wider.model.play.friction)  # That is one more term.
            if cost < least and _is_borne_out(wider):
                best, least = wider, cost
        if best is fit:
            break
        fit = best
    return fit


def _is_borne_out(fit: Fit) -> bool:
    model = fit.model
    turned = model.wear.centred(fit.rows[fit.weights >= fit.weights.max() / 2, : model.joints])
    values = fit.values[model.parts[5]]
    return not model.breakpoints or model.breakpoints.are_crossed_widely(values, turned)


def _proposals(fit: Fit, tries_play: bool) -> Work[list[Proposal]]:
    """Those that are worth a refit."""
    model = fit.model
    tests = yield from ScoreTests.of(fit)
    kink = yield from tests.best_breakpoint()
    may_add_play = tries_play and model.geometry.planar and not model.play
    plays = (yield from tests.best_plays()) if may_add_play else []
    best = max(each.gain for each in [kink, *plays])
    if not best > _MARGIN:
        return []
    # An error that one wave explains better is the residual's to learn.
    smooth = yield from tests.best_wave()
    has_room = not model.breakpoints or len(model.breakpoints.joint_of) < _MOST_BREAKPOINTS
    found = [kink, *plays] if has_room and kink.gain > smooth else plays
    # The tests are rough, so all that gain half as much as the best are refitted.
    return [each for each in found if each.gain > max(_MARGIN, max(best, smooth) / 2)]


def _refit(fit: Fit) -> Work[None]:
    yield from settle(fit, _ROUNDS)
    if fit.jitter.any() and (yield from rejitter(fit)):  # It may have stood in for the new term.
        yield from settle(fit, 2)
    fit.widening = fit.jitter_sizes()[1]
