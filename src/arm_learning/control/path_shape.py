"""A polyline as evenly spaced stations, with its corners kept and its slight kinks rounded."""

from typing import NamedTuple

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array, Rows
from arm_learning.models.outliers import lengths

MAX_POINTS = 50_000
MAX_LENGTH = 100  # in reaches
# Shares of the reach. Rounding a kink moves the path by under a fifteenth of its width.
_SPACING, _ROUNDING_WIDTH = 0.003, 0.02
_CORNER = np.radians(25)
_USUAL_STATIONS = 8000


class Stations(NamedTuple):
    hands: Array
    along: Array  # distance from the first
    stops: Rows  # the ends and the corners


def moving_mean(values: Array, half_width: int) -> Array:
    """The mean of each row and `half_width` on either side. The two ends stay where they are."""
    half = min(half_width, len(values) - 1)
    if half < 1:
        return values
    before, after = 2 * values[0] - values[half:0:-1], 2 * values[-1] - values[::-1][1 : half + 1]
    padded = np.concatenate([values[:1], before, values, after]) - values[0]
    sums = np.cumsum(padded, axis=0)
    return values[0] + (sums[2 * half + 1 :] - sums[: -2 * half - 1]) / (2 * half + 1)


def interpolate(places: Array, along: Array, rows: Array) -> Array:
    return np.column_stack([np.interp(places, along, column) for column in rows.T])


def stations_along(points: Array, reach: float) -> Stations:
    if not 1 <= len(points) <= MAX_POINTS:
        raise InputError(f"a path needs 1 to {MAX_POINTS:,} points, not {len(points):,}")
    points = points[np.r_[True, lengths(np.diff(points, axis=0)) > 1e-9 * reach]]
    along = np.r_[0, np.cumsum(lengths(np.diff(points, axis=0)))]
    if along[-1] > MAX_LENGTH * reach:
        raise InputError(
            f"it is {along[-1]:.4g} long, and the limit is {MAX_LENGTH * reach:.4g} "
            f"({MAX_LENGTH} times the arm's reach): check its unit, or send it in parts"
        )
    if len(points) == 1:
        return Stations(points, along, np.zeros(1, dtype=int))
    spacing, width = max(_SPACING * reach, along[-1] / _USUAL_STATIONS), _ROUNDING_WIDTH * reach
    ends = [0.0, *_corners(points, along, width / 2), along[-1]]
    pieces = [points[:1]]
    for first, last in zip(ends, ends[1:], strict=False):
        places = np.linspace(first, last, 1 + max(int(np.ceil((last - first) / spacing)), 4))
        near = slice(max(np.searchsorted(along, first) - 1, 0), np.searchsorted(along, last) + 1)
        half_width = min(int(width / 2 / (places[1] - first)), len(places) // 4)
        pieces.append(moving_mean(interpolate(places, along[near], points[near]), half_width)[1:])
    hands = np.concatenate(pieces)
    steps = np.maximum(lengths(np.diff(hands, axis=0)), 1e-12 * reach)
    return Stations(hands, np.r_[0, np.cumsum(steps)], np.cumsum([*map(len, pieces)]) - 1)


def _corners(points: Array, along: Array, span: float) -> list[float]:
    """Where the heading turns sharply within `span`, so that a pixel's jitter is no corner."""
    places, vertices = along[1:-1], points[1:-1]
    inward = vertices - interpolate(places - span, along, points)
    outward = interpolate(places + span, along, points) - vertices
    cosines = np.sum(inward * outward, axis=1) / (lengths(inward) * lengths(outward) + 1e-300)
    sharp = np.flatnonzero(cosines < np.cos(_CORNER))
    taken, corners = np.zeros(len(places), dtype=bool), []
    for vertex in sharp[np.argsort(cosines[sharp])]:
        if not taken[vertex]:
            corners.append(float(places[vertex]))
            first, last = np.searchsorted(places, places[vertex] + np.array([-span, span]))
            taken[first:last] = True
    return sorted(corners)
