"""Takes samples into a fit without a refit, and keeps its memory bounded."""

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics import robust
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.gaussian import Summary, covariance_root
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.samples import Rows

_ONE_REMEMBERED_IN = 16  # of the samples that add little, so that memory stays fresh
_WILD_MISS = 0.1  # in reaches: not worth remembering, once the model is known to be good


def absorb(fit: Fit, rows: Rows, notable: float | None = None) -> Work[bool]:
    """Learn new rows in one linear step, leaving the old ones as they were linearised.

    With `notable`, only rows of more leverage than that, and a few others, are remembered.
    It does nothing, and returns False, if the step is too long to be linear.
    """
    new, unremembered = None, fit.recent
    kept_rows, kept_weights = [], []
    for part in fit.slices(len(rows)):
        misses, slopes, leverages = fit.with_leverages(rows[part])
        squares = np.einsum("nd,nd->n", misses, misses)
        weights = robust.trust(squares / (fit.noise**2 * (1 + leverages)), fit.model.dims)
        said = Summary.of(fit.values, misses, slopes, weights, fit.noise)
        new = new.plus(said) if new else said
        keep = np.arange(len(misses))
        if notable is not None:
            in_turn = (keep + int(unremembered.samples)) % _ONE_REMEMBERED_IN == 0
            keep = keep[((leverages > notable) | in_turn) & (squares < _WILD_MISS**2)]
            slopes = slopes.reshape(-1, *misses.shape)[:, keep].reshape(len(slopes), -1)
            kept = Summary.of(fit.values, misses[keep], slopes, weights[keep], fit.noise)
            unremembered = unremembered.plus(
                Summary(
                    said.precision - kept.precision,
                    said.pull - kept.pull,
                    fit.values,
                    len(misses),
                )
            )
        kept_rows.append(rows[part][keep])
        kept_weights.append(weights[keep])
        yield 1.7 * fit.milliseconds(len(misses))
    assert new is not None
    precision = fit.precision + new.precision
    root = yield from covariance_root(precision)
    step = (root @ new.pull) @ root
    if not np.abs(step).max() ** 2 < 2 * fit.noise:
        return False
    fit.values, fit.precision, fit.root = fit.values + step, precision, root
    fit.recent = unremembered
    fit.remember(np.concatenate(kept_rows), np.concatenate(kept_weights))
    return True


def summary_of(fit: Fit, rows: Rows, weights: Array | None = None) -> Work[Summary]:
    """What `rows` say, linearised here. By default each is weighed by its own miss."""
    total = Summary.empty(fit.model.size)
    for part in fit.slices(len(rows)):
        misses, slopes = fit.linearise(fit.values, rows[part])
        if weights is None:
            squares = np.einsum("nd,nd->n", misses, misses) / fit.noise**2
            trusted = robust.trust(squares, fit.model.dims)
        else:
            trusted = weights[part]
        total = total.plus(Summary.of(fit.values, misses, slopes, trusted, fit.noise))
        yield fit.milliseconds(len(misses))
    return total


def trim(fit: Fit, capacity: int, summarise: bool, draw: np.random.Generator) -> Work[None]:
    """After `iterate`, keep the rows of most leverage, which are those that cover the range."""
    if len(fit.rows) <= capacity or fit.leverages is None or fit.misses is None:
        return
    worth = fit.leverages * draw.uniform(0.2, 1, len(fit.rows))
    if summarise:
        worth[np.abs(fit.misses).max(axis=1) > _WILD_MISS] = 0
    order = np.argsort(-worth)
    kept, dropped = np.sort(order[:capacity]), order[capacity:]
    if summarise:
        said = yield from summary_of(fit, fit.rows[dropped], fit.weights[dropped])
        fit.recent = fit.recent.plus(said)
    fit.rows, fit.weights = fit.rows[kept], fit.weights[kept]
    fit.misses = fit.leverages = None
