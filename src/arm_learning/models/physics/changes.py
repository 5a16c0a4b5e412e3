"""What explains a run of misses: chance, the tool, the camera or a joint."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Alarm, Array
from arm_learning.models.physics import robust
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.gaussian import Summary, covariance_root
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import settle
from arm_learning.models.physics.samples import Rows, spread_out
from arm_learning.models.physics.wear import LAG_SPREAD, Detail

#: In reaches. Under a quieter tracker, misses this small are the model's own and no change.
LEAST_MISS = 5e-4
_SURE = 7.0  # nats by which a change must beat chance
_PLAUSIBLE = 5.0  # nats from the best: still reopened, so that the uncertainty is honest
_NAMED = 2.0  # nats by which a cause must beat the others to be named
_LUCK = 4.0  # nats more, for both, while the arm has hardly moved
_USUAL_MISS = 0.15  # in reaches; a larger one scales up every jump
_DRASTIC = 2.0  # times that
_ANOTHER_POSE = 0.05  # half ranges: beyond the play, and the corrections that end a reach
_SLIP = 0.12  # rad
_STRAY = 0.03  # reaches by which the model may be wrong, for each half range from known poses
# rad that a joint may lie from where the samples have it. Load and braking set the side of its
# play too, so the backlash that is learned from the direction of travel can be far too narrow.
_UNSEEN_PLAY = 0.006
_WILD_MISS = 0.1  # in reaches: the tracker's fault, and not the model's
_NEWEST_ROWS = 12  # that surely come after a drift which took several moves to show
_SHOWN_ROWS = 160  # of the remembered ones: enough for their 95th percentile
_NAMES = {"tool": "the tool has changed", "camera": "the camera has moved"}


class Cause(NamedTuple):
    kind: str
    text: str
    jumps: Array  # the spread of each value's jump; zero for most
    handicap: float = 0.0  # nats


class Verdict(NamedTuple):
    """`alarm` is None where only the lag changed."""

    alarm: Alarm | None
    jumps: Array
    values: Array
    weights: Array  # 1 for each row that is explained, and 0 for the others
    drastic: bool = False  # it may be another arm altogether


class _Explanation(NamedTuple):
    cost: float  # minus the log evidence
    values: Array
    inliers: NDArray[np.bool_]


def diagnose(fit: Fit, rows: Rows) -> Work[Verdict | None]:
    """The change since `fit` that best explains `rows`, or None if they show no change."""
    misses, slopes = fit.linearise(fit.values, rows)
    if _tracker_is_stuck(fit, rows):
        return None
    chance = yield from _cost_of_chance(fit, rows, misses, slopes)
    size = max(1.0, float(np.median(np.linalg.norm(misses, axis=1))) * fit.widening / _USUAL_MISS)
    found = []
    for cause in _causes(fit, size, misses, slopes):
        explanation = yield from _explain(fit, rows, cause.jumps, misses, slopes)
        found.append((explanation.cost + cause.handicap, cause, explanation))
    found.sort(key=lambda entry: entry[0])
    least, best, explanation = found[0]
    if least > chance - _SURE or explanation.inliers.mean() < 0.6:
        return None
    if size > _DRASTIC and explanation.inliers.sum() < 7:  # a few wild ones fit some camera
        return None
    weights = explanation.inliers.astype(float)
    for cost, cause, retimed in found:
        if cause.kind == "lag" and cost < least + _PLAUSIBLE:
            return Verdict(None, cause.jumps, retimed.values, retimed.inliers.astype(float))
    # From nearly one pose, a simple cause can fit by luck.
    poses = fit.model.wear.centred(rows[explanation.inliers, : fit.model.joints])
    luck = _LUCK * (poses.std(axis=1) / fit.model.wear.halves < 0.25).all()
    jumps = np.max([c.jumps for cost, c, _ in found if cost < least + _PLAUSIBLE + luck], axis=0)
    likely = [
        cause.text
        for cost, cause, _ in found
        if cost < least + _NAMED + luck and cause.kind in (best.kind, "joint", *_NAMES)
    ]
    alarm = Alarm(best.kind if len(likely) == 1 else "unknown", ", or ".join(likely))
    return Verdict(
        alarm, jumps, explanation.values, weights, size > _DRASTIC or best.kind == "unknown"
    )


def after_change(before: Fit, verdict: Verdict, rows: Rows) -> Work[Fit]:
    """A fit of `rows` alone, which keeps what `before` knew of all that did not change."""
    moved = np.flatnonzero(verdict.jumps)
    prior, values = before.prior, before.values
    # The posterior, less the priors that stay in force.
    stiffness = np.where(verdict.jumps > 0, 0.0, prior.spreads**-2.0)
    samples = before.legacy.samples + before.recent.samples + len(before.rows)
    known = Summary(
        before.precision - np.diag(stiffness), stiffness * (values - prior.centre), values, samples
    )
    fit = before.copy()
    fit.legacy = known.after_jump(moved, verdict.jumps[moved])
    fit.recent = Summary.empty(len(values))
    fit.prior = prior.reopened(moved, values, 4 * verdict.jumps[moved])
    fit.values, fit.rows, fit.weights = verdict.values, rows, np.zeros(len(rows))
    fit.noise_freedom = min(before.noise_freedom + len(before.rows), 100.0)
    fit.earlier_noise, fit.solved = before.noise, False
    fit.noise = 2 * max(before.noise, LEAST_MISS)
    yield from settle(fit, 4)
    return fit


def after_drift(before: Fit) -> Work[Fit]:
    """A fit of the newest rows, for which `before`, a blend of two arms, is only a first guess."""
    model = before.model
    jumps = np.array([group.jump * bool(group.moved_by) for group in model.groups])[model.group_of]
    jumps[model.indices("slip")] = _SLIP
    rows = before.rows[-_NEWEST_ROWS:]
    verdict = Verdict(None, jumps, before.values, np.ones(len(rows)))
    fit = yield from after_change(before, verdict, rows)
    fit.legacy, fit.noise_freedom = fit.legacy.faded(_NEWEST_ROWS / fit.legacy.samples), 0.0
    yield from settle(fit, 2)
    return fit


def with_new_lag(before: Fit) -> Work[Fit]:
    """A fit whose lag is unknown again. Its rows keep their meaning, with the old lag built in."""
    fit, joints, lag = before.copy(), before.model.joints, before.values[0]
    fit.rows = before.rows.copy()
    fit.rows[:, :joints] -= lag * fit.rows[:, 2 * joints : 3 * joints]
    fit.rows[:, 2 * joints : 3 * joints] = 0.0
    fit.values = np.append(0.0, before.values[1:])
    moved, anywhere = np.array([0]), np.array([1e3])
    fit.legacy = before.legacy.after_jump(moved, anywhere)
    fit.recent = before.recent.after_jump(moved, anywhere)
    fit.prior = before.prior.reopened(moved, fit.values, np.array([LAG_SPREAD]))
    belief = Summary(before.precision, np.zeros_like(fit.values), fit.values, 0)
    fit.precision = belief.after_jump(moved, np.array([LAG_SPREAD])).precision
    fit.root = yield from covariance_root(fit.precision)
    return fit


def _causes(fit: Fit, size: float, misses: Array, slopes: Array) -> list[Cause]:
    model = fit.model
    causes = []
    for kind, text in _NAMES.items():
        jumps = np.array([size * group.jump * (group.moved_by == kind) for group in model.groups])
        if jumps.any():
            causes.append(Cause(kind, text, jumps[model.group_of]))
    slips = model.indices("slip")
    # Only the joints whose slip points most nearly along the misses are tried in full.
    bearings = (misses / (np.linalg.norm(misses, axis=1, keepdims=True) + fit.noise)).ravel()
    alignment = np.abs(slopes[slips] @ bearings) / (np.linalg.norm(slopes[slips], axis=1) + 1e-12)
    places = np.arange(model.size)
    for joint in np.argsort(-alignment)[:3].tolist():
        jumps = size * _SLIP * (places == slips[joint])
        causes.append(Cause("joint", f"joint {joint + 1} has slipped", jumps))
    everything = np.max([cause.jumps for cause in causes], axis=0)
    causes.append(Cause("unknown", "several things have changed", everything, _PLAUSIBLE))
    if slopes[0].any():
        causes.append(Cause("lag", "the camera's delay has changed", LAG_SPREAD * (places == 0)))
    return causes


def _explain(
    fit: Fit, rows: Rows, jumps: Array, misses: Array, slopes: Array
) -> Work[_Explanation]:
    """An iterated Kalman update from `fit`, with its covariance widened by `jumps`."""
    noise = 1.2 * max(fit.noise, LEAST_MISS)
    values, targets = fit.values, misses.ravel()
    bend = 0.1 * float(np.median(np.linalg.norm(misses, axis=1)))  # the linearisation's error
    for attempt in range(6):
        if attempt:
            misses, slopes = fit.linearise(values, rows)
            targets = misses.ravel() + (values - fit.values) @ slopes
        unsure, jumped = fit.root @ slopes, jumps[:, None] * slopes
        covariance = unsure.T @ unsure + jumped.T @ jumped
        covariance.flat[:: len(targets) + 1] += noise**2 + bend**2
        cost, inliers, pull = yield from _robust_evidence(covariance, targets, fit.model.dims)
        before, values = values, fit.values + (unsure @ pull) @ fit.root + jumps * (jumped @ pull)
        yield 0.15 + 4e-8 * slopes.size * len(values)
        if not bend:
            break
        bend = min(bend / 3, float(np.abs(values - before).max()) ** 2 / 4)
        if bend < noise or attempt == 4:
            bend = 0.0
    return _Explanation(cost if fit.model.allows(values) else math.inf, values, inliers)


def _cost_of_chance(fit: Fit, rows: Rows, misses: Array, slopes: Array) -> Work[float]:
    """The best account with no change: wild or noisier detections, slack, or an unsure model."""
    dims, poses, known = (
        fit.model.dims,
        _across(fit, rows),
        _across(fit, fit.rows[fit.weights > 0.5]),
    )
    gaps = np.sqrt(_squared_distances(poses, known).min(axis=1, initial=0.1))
    nearness = np.exp(_squared_distances(poses, poses) / (-2 * 0.3**2))
    unsure = fit.root @ slopes
    stated = unsure.T @ unsure
    covariance = 4 * stated + np.kron(nearness * np.outer(gaps, gaps) * _STRAY**2, np.eye(dims))
    leeway = yield from known_error(fit, rows, slopes)
    covariance += leeway * np.kron(nearness, np.ones((dims, dims)))
    yield 0.3 + fit.milliseconds(len(rows)) + 1e-6 * fit.root.size
    costs = []
    for model_part, factor, handicap in (
        (stated, 1.2, 0.0),
        (covariance, 1.2, 0.0),
        (covariance, 3.0, 1.0),
        (covariance, 8.0, 3.0),
    ):
        noise = np.eye(misses.size) * (factor * max(fit.noise, LEAST_MISS)) ** 2
        cost, _, _ = yield from _robust_evidence(model_part + noise, misses.ravel(), dims)
        costs.append(cost + handicap)
    return min(costs)


def known_error(fit: Fit, rows: Rows, slopes: Array) -> Work[Array]:
    """The covariance of what `rows` may miss by with no change, however often they are seen.

    Each joint may be anywhere in its play, and the model may err as the earlier samples showed.
    """
    model = fit.model
    play = np.hypot(_UNSEEN_PLAY, fit.jitter[1:] * fit.noise)
    if model.detail > Detail.IDEAL:
        play = np.hypot(play, fit.values[model.indices("backlash")])
    slack = play[:, None] * slopes[model.indices("slip")]
    earlier = fit.rows[: 1 + 2 * len(fit.rows) // 3]  # the newest may be of the change itself
    earlier = earlier[spread_out(len(earlier), _SHOWN_ROWS)]
    squares = yield from fit.squared_misses(fit.values, earlier)
    squares[squares > _WILD_MISS**2] = 0.0
    distances = _squared_distances(_across(fit, rows), _across(fit, earlier))
    nearby = np.median(squares[np.argsort(distances, axis=1)[:, :3]], axis=1)
    shown = np.maximum(nearby, np.quantile(squares, 0.95))
    # Noise alone gives a 95th percentile of about three times its mean square.
    spreads = np.sqrt(np.maximum(shown / model.dims - 3 * fit.noise**2, 0) + fit.noise**2)
    return slack.T @ slack + np.kron(np.outer(spreads, spreads), np.eye(model.dims))


def _across(fit: Fit, rows: Rows) -> Array:
    """The poses (joints, rows), in half ranges from the middle."""
    wear = fit.model.wear
    return wear.centred(rows[:, : fit.model.joints]) / wear.halves[:, None]


def is_confirmed(fit: Fit, rows: Rows) -> bool:
    """Whether both the joints and the hand moved. From one pose, a look-alike is a change."""
    seen = rows[:, -fit.model.dims :] / fit.model.scale
    moved = np.ptp(_across(fit, rows), axis=1).max() > _ANOTHER_POSE
    return bool(moved and np.ptp(seen, axis=0).max() > 10 * max(fit.noise, LEAST_MISS))


def thinned(fit: Fit, rows: Rows) -> Rows:
    """Without most rows of each pose, so that the last few span several however slow the arm."""
    places = np.round((_across(fit, rows).T - _across(fit, rows[-1:]).T) / _ANOTHER_POSE)
    ends = np.flatnonzero(np.append(np.diff(places, axis=0).any(axis=1), True))
    from_end = np.repeat(ends, np.diff(ends, prepend=-1)) - np.arange(len(rows))
    return rows[from_end < np.where(places.any(axis=1), 3, 8)]


def _robust_evidence(
    covariance: Array, misses: Array, dims: int
) -> Work[tuple[float, NDArray[np.bool_], Array]]:
    """Minus the log density, the inliers and inverse(covariance) @ misses, wild rows left out."""
    wild = robust.wild_cost(dims)
    alone = misses**2 / covariance.diagonal() + np.log(math.tau * covariance.diagonal())
    inliers = alone.reshape(-1, dims).sum(axis=1) / 2 < wild + 20
    pull = np.zeros_like(misses)
    while inliers.any():
        used = np.flatnonzero(np.repeat(inliers, dims))
        kept = covariance[used][:, used]
        inverse = np.linalg.inv(kept)
        pulls, sharpness = inverse @ misses[used], np.abs(inverse.diagonal())
        left_out = pulls**2 / sharpness + np.log(math.tau / sharpness)
        costs = left_out.reshape(-1, dims).sum(axis=1) / 2
        yield 0.07
        if costs.max() < wild:
            pull[used] = pulls
            cost = (pull @ misses + np.linalg.slogdet(math.tau * kept)[1]) / 2
            return float(cost + wild * (~inliers).sum()), inliers, pull
        inliers[np.flatnonzero(inliers)[costs.argmax()]] = False
    return wild * len(inliers), inliers, pull


def _tracker_is_stuck(fit: Fit, rows: Rows) -> bool:
    """Whether the detections stay put while the arm moves, as on a look-alike in the scene."""
    misses = fit.model.misses(fit.values, rows)
    seen = (rows[:, -fit.model.dims :] - fit.model.origin) / fit.model.scale
    seen_travel, travel = (
        np.median(np.linalg.norm(np.diff(path, axis=0), axis=1)) for path in (seen, seen - misses)
    )
    return bool(
        travel > 3 * fit.noise and seen_travel < max(0.15 * travel, 2.5 * fit.noise) < travel / 2
    )


def _squared_distances(first: Array, second: Array) -> Array:
    """Between the columns of each."""
    squares = (first * first).sum(axis=0)[:, None] + (second * second).sum(axis=0)
    return np.maximum(squares - 2 * first.T @ second, 0)
