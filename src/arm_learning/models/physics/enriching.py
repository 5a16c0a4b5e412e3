"""Adds the residual and fine ripple to a fit, once its misses show a pattern."""

import functools

import numpy as np

from arm_learning.models.physics.discrepancy import improbability_with_drift
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import improbability, settle
from arm_learning.models.physics.residual import Series
from arm_learning.models.physics.samples import spread_out
from arm_learning.models.physics.wear import Detail
from arm_learning.models.small_blas import product

_MOST_JOINTS_SCREENED = 18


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
    yield 0.3 + fit.milliseconds(len(rows))
    # A score test of smooth waves, less what the fit could already express.
    waves = _screening_waves(model.joints).features(across) * counts
    by_axis = slopes.reshape(-1, *misses.shape).transpose(2, 1, 0)
    overlaps = np.hstack([product(waves, np.ascontiguousarray(axis)) for axis in by_axis])
    overlaps = overlaps.reshape(-1, model.size) @ fit.root.T / fit.noise
    expected = np.kron(product(waves, waves.T), np.eye(model.dims)) - overlaps @ overlaps.T
    excess = np.sum((waves @ misses) ** 2) - np.trace(expected)
    yield 0.5
    return max(ripple - 0.3, excess / np.sqrt(2 * np.vdot(expected, expected) + 1e-9))


@functools.cache
def _screening_waves(joints: int) -> Series:
    return Series("", joints, 1, most_values=36, spreads=1)


def richer_fit(plain: Fit, most_rounds: int, margin: float) -> Work[Fit]:
    """`plain` with the residual and fine ripple added, if that gains `margin` nats."""
    model = plain.model
    rich = plain.recast(model.with_terms(Detail.RICH, model.play, model.breakpoints))
    yield 0.5
    to_beat = yield from improbability(plain)
    for rounds, gain in ((4, margin - 4), (most_rounds - 4, margin)):
        yield from settle(rich, rounds, tolerance=0.5)
        if not (yield from improbability(rich)) < to_beat - gain:
            return plain
    to_beat = yield from improbability_with_drift(plain)
    if not (yield from improbability_with_drift(rich)) < to_beat:
        return plain
    # The summary was made without the new terms, and would hold the old ones where they were.
    rich.recent = rich.recent.faded(0.01)
    yield from settle(rich, 2)
    return rich
