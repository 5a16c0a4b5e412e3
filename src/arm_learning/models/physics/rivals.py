"""Fresh starts that compete with the present fit, so that no early mistake is for good."""

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import camera, robust
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Start, Work
from arm_learning.models.physics.model import Model, geometry_class
from arm_learning.models.physics.refit import improbability, settle
from arm_learning.models.physics.samples import Rows, columns
from arm_learning.models.physics.wear import Detail, Wear, working_spans

_ROUNDS = 12
_POOR_NOISE = 0.012  # in reaches


def best_fit(
    limits: Array, options: ModelOptions, detail: Detail, rows: Rows, lag: float, held: Fit | None
) -> Work[Fit | None]:
    """The most probable of the fit `held`, which is of the same rows, and of fresh starts."""
    spans, angles, hands = for_starting(limits, options, rows, lag)
    starts = yield from geometry_class(limits, options).starts(limits, options, angles, hands)
    refusing = bool(held and held.weights[-3:].mean() < 0.5)
    if not refusing and _along_a_line(angles):  # Any linkage fits one stroke: save the contest.
        starts = starts[:1]
    if held and held.weights[-12:].mean() < 0.3 and len(rows) >= 24:
        newest = slice(len(rows) // 2, None)  # the arm may have changed before it was known
        geometry = geometry_class(limits, options)
        starts += (yield from geometry.starts(limits, options, angles[newest], hands[newest]))[:1]
    starts = [start for start in starts if not (held and _nothing_new(held, start, spans))]
    if not starts:
        return held
    # A tie goes to the fresh start, whose priors are centred on more samples.
    best, least = held, (yield from improbability(held)) + 1 if held else np.inf
    for start in starts:
        rival = started(start, spans, options, detail, rows, lag)
        yield from settle(rival, _ROUNDS, tolerance=2)
        cost = yield from improbability(rival)
        if cost < least:
            best, least = rival, cost
    return best


def for_starting(
    limits: Array, options: ModelOptions, rows: Rows, lag: float
) -> tuple[Array, Array, Array]:
    """The joints' working spans, their angles with no lag and no jumps, and the hands."""
    angles, _, velocities, hands = columns(rows, len(limits))
    spans = working_spans(limits, options.prismatic, angles)
    wear = Wear(spans, options.prismatic, Detail.IDEAL)
    return spans, wear.unwrapped(angles - lag * velocities), hands


def started(
    start: Start, spans: Array, options: ModelOptions, detail: Detail, rows: Rows, lag: float
) -> Fit:
    model = Model(start.geometry, start.origin, start.scale, spans, options, detail)
    values = np.zeros(model.size)
    values[0], values[model.parts[1]] = lag, start.values
    if start.geometry.planar:
        values[model.parts[2]] = camera.IDENTITY
    return Fit.unsolved(model, values, max(start.misfit, robust.USUAL_NOISE), rows)


def _along_a_line(angles: Array) -> bool:
    spreads = np.linalg.svd(angles - angles.mean(axis=0), compute_uv=False)
    return len(spreads) == 2 and spreads[1] < 0.05 * spreads[0]


def is_healthy(fit: Fit) -> bool:
    return fit.noise < _POOR_NOISE and fit.weights.mean() > 0.8


def typical_miss(fit: Fit, rows: Rows) -> float:
    """The median distance, in the hand's unit."""
    misses = np.linalg.norm(fit.model.misses(fit.values, rows), axis=1)
    return fit.model.scale * float(np.median(misses))


def may_span_a_change(fit: Fit, rows: Rows) -> bool:
    """Whether a table is fitted poorly, as a whole or at its end."""
    ends_badly = typical_miss(fit, rows[-12:]) > 4 * fit.scatter * fit.model.scale
    return len(rows) >= 60 and (ends_badly or fit.scatter > _POOR_NOISE / 2)


def _nothing_new(held: Fit, start: Start, spans: Array) -> bool:
    model = held.model
    moved = np.linalg.norm(start.origin - model.origin) + abs(start.scale - model.scale)
    return bool(
        model.geometry.same_structure(start.geometry)
        and moved < 0.25 * start.scale
        and np.abs(spans - model.wear.spans).max() < 1
        and is_healthy(held)
        and model.detail < Detail.RICH  # or it may be covering for a poor start
    )
