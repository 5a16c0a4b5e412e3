"""Each sample's side of the backlash, read again once the joints' gaps and spans are known.

Sides are read off the order of the angles before there is a model. Those within a wide gap of a
reversal are wrong, and so are those after a step across ±180°.
"""

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.direction import DirectionTracker, usual_gaps
from arm_learning.models.learner import Array, Travel
from arm_learning.models.physics import robust
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.refit import settle
from arm_learning.models.physics.samples import Rows, columns, spread_out
from arm_learning.models.physics.wear import BACKLASH, GAIN

_WIDE = 1.5  # usual gaps: up to here, the usual one is wrong by little and for few samples
_LEAST_GAIN = 0.5  # less is a young fit's guess
_ROUNDS = 5  # better sides give a better gap; each round leaves about a third of its error
_MARGIN = 2.0  # nats
_MOST_ROWS = 1280  # that judge a table; bounds the time


def travel_of(fit: Fit, limits: Array) -> Travel | None:
    """What a tracker should know of this arm, or None if the limits say it all."""
    wear, gaps = fit.model.wear, np.zeros(len(limits))
    if not wear.is_ideal:
        table = wear.table(fit.values[fit.model.parts[0]])
        gaps = 2 * table[BACKLASH] * wear.units / np.maximum(1 + table[GAIN], _LEAST_GAIN)
        gaps *= gaps > _WIDE * usual_gaps(limits)
    is_news = gaps.any() or (wear.spans != limits).any()
    return Travel(wear.spans.tolist(), gaps.tolist()) if is_news else None


def reread(fit: Fit, limits: Array, path: Rows) -> Work[Rows]:
    """`path`, in the order seen, with its sides read again if that fits better.

    It does not where the sides were known in another way, or rows are missing between these.
    """
    travel = travel_of(fit, limits)
    if travel is None:
        return path
    tracker, again = DirectionTracker(limits), path.copy()
    tracker.adapt(travel)
    angles, directions, velocities, _ = columns(again, fit.model.joints)
    directions[1:] = tracker.update_many(angles - fit.values[0] * velocities)[1:]
    costs = []
    for rows in (path, again):
        squares = yield from fit.squared_misses(fit.values, rows[spread_out(len(rows), _MOST_ROWS)])
        costs.append(robust.misfit_cost(squares, fit.noise, fit.model.dims))
    return again if costs[1] < costs[0] - _MARGIN else path


def refit_sides(fit: Fit, limits: Array, path: Rows, picked: NDArray[np.intp]) -> Work[Rows]:
    """`reread` and refit by turns. The fit's last rows are `path[picked]`."""
    for _ in range(_ROUNDS):
        again = yield from reread(fit, limits, path)
        if again is path:
            break
        path, fit.rows = again, np.concatenate([fit.rows[: -len(picked)], again[picked]])
        yield from settle(fit, 4)
    return path
