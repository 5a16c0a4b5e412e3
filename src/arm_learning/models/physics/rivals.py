"""Other explanations of the same samples: a fresh start, or a richer model. Evidence decides."""

import functools

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import camera, robust
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Start, Work
from arm_learning.models.physics.model import Model, geometry_class
from arm_learning.models.physics.residual import Series
from arm_learning.models.physics.samples import Rows, columns, spread_out
from arm_learning.models.physics.wear import Detail, Wear, working_spans

_MOST_JOINTS_SCREENED = 18
_ROUNDS = 12
_POOR_NOISE = 0.012  # in reaches
_RICHER_MARGIN = 2.0  # nats


def best_fit(
    limits: Array, options: ModelOptions, detail: Detail, rows: Rows, lag: float, held: Fit | None
) -> Work[Fit | None]:
    """The most probable of the fit `held`, which is of the same rows, and of fresh starts."""
    spans, angles, hands = for_starting(limits, options, rows, lag)
    starts = yield from geometry_class(limits, options).starts(limits, options, angles, hands)
    if _along_a_line(angles):  # Any linkage fits one stroke, so their contest would be wasted.
        starts = starts[:1]
    if held and held.weights[-8:].mean() < 0.4 and len(rows) >= 16:
        newest = slice(len(rows) // 2, None)  # the arm may have changed before it was known
        geometry = geometry_class(limits, options)
        starts += (yield from geometry.starts(limits, options, angles[newest], hands[newest]))[:1]
    starts = [start for start in starts if not (held and _nothing_new(held, start, spans))]
    if not starts:
        return held
    # A tie goes to the fresh start, whose priors are centred on more samples.
    best, least = held, (yield from held.improbability()) + 1 if held else np.inf
    for start in starts:
        rival = started(start, spans, options, detail, rows, lag)
        yield from rival.settle(_ROUNDS, tolerance=2)
        cost = yield from rival.improbability()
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


def pattern_in_misses(fit: Fit) -> Work[float]:
    """How much the misses call for a richer model, in standard deviations of chance."""
    model, picked = fit.model, spread_out(len(fit.rows), 400)
    if model.joints > _MOST_JOINTS_SCREENED:
        return 0.0
    rows = fit.rows[picked]
    misses, slopes = fit.linearise(fit.values, rows)
    # A refused row may be a fault of the model, so it is clipped rather than left out.
    sizes = np.linalg.norm(misses, axis=1) / fit.noise
    counts = 1.0 * (sizes < 15)
    misses *= (counts / np.maximum(sizes / 3, 1) / fit.noise)[:, None]
    across = model.wear.centred(rows[:, : model.joints]) / model.wear.halves[:, None]
    # Fine ripple shows between samples that are very close in the one joint.
    along = (slopes[model.indices("slip")].reshape(-1, *misses.shape) * misses).sum(axis=2)
    along = np.take_along_axis(along, np.argsort(across, axis=1), axis=1)
    products = along[:, 1:] * along[:, :-1]
    ripple = (products.sum(axis=1) / np.sqrt((products**2).sum(axis=1) + 1e-9)).max()
    yield 0.5
    # A score test of smooth waves, less what the fit could already express.
    waves = _screening_waves(model.joints).features(across) * counts
    overlaps = waves @ (fit.root @ slopes / fit.noise).reshape(-1, *misses.shape).transpose(2, 1, 0)
    overlaps = overlaps.transpose(1, 0, 2).reshape(-1, model.size)
    expected = np.kron(waves @ waves.T, np.eye(model.dims)) - overlaps @ overlaps.T
    excess = np.sum((waves @ misses) ** 2) - np.trace(expected)
    yield 0.5
    return max(ripple - 0.3, excess / np.sqrt(2 * np.vdot(expected, expected) + 1e-9))


@functools.cache
def _screening_waves(joints: int) -> Series:
    return Series("", joints, 1, most_values=36, spreads=1)


def richer_fit(plain: Fit, most_rounds: int) -> Work[Fit]:
    """`plain` with the residual and fine ripple added, if the samples call for them."""
    model = plain.model.with_detail(Detail.RICH)
    places = np.concatenate([model.indices(group.name) for group in plain.model.groups])
    values = np.zeros(model.size)
    values[places] = plain.values
    rich = Fit.unsolved(model, values, 1.5 * plain.noise, plain.rows)
    for wide, narrow in zip(rich.prior, plain.prior, strict=True):
        wide[places] = narrow
    rich.jitter, rich.widening = plain.jitter, plain.widening
    rich.recent = plain.recent.widened(places, model.size)
    rich.legacy = plain.legacy.widened(places, model.size)
    yield 0.5
    yield from rich.settle(most_rounds, tolerance=0.5)
    gain = (yield from plain.improbability()) - (yield from rich.improbability())
    if gain < _RICHER_MARGIN:
        return plain
    # The summary was made without the new terms, and would hold the old ones where they were.
    rich.recent = rich.recent.faded(0.01)
    yield from rich.settle(2)
    return rich
