"""Samples as rows of one array, and the thinning of those taken at rest."""

import math

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.checks import restored, restored_size
from arm_learning.models.learner import Array, State, Vector

#: One sample a row: angles, directions, velocities and then the hand.
Rows = Array

_RESTING_SHARE = 0.01  # of a joint's range
_SAMPLES_A_REST = 4
_NOWHERE = 1e100


def columns(rows: Rows, joints: int) -> tuple[Array, Array, Array, Array]:
    """Views of the angles, directions, velocities and hands."""
    return (
        rows[:, :joints],
        rows[:, joints : 2 * joints],
        rows[:, 2 * joints : 3 * joints],
        rows[:, 3 * joints :],
    )


def spread_out(count: int, most: int) -> NDArray[np.intp]:
    """At most `most` of `count` indices, in order: evenly spread, but in step with no period."""
    if count <= most:
        return np.arange(count)
    edges = np.arange(most + 1) * count // most
    return edges[:-1] + (np.arange(most) * 0.6180339887 % 1 * np.diff(edges)).astype(np.intp)


def without_repeats(rows: Rows, joints: int) -> Rows:
    """Consecutive rows of one exact pose share the arm's error, so each run gives its median."""
    starts = np.flatnonzero(np.append(True, (rows[1:, :joints] != rows[:-1, :joints]).any(axis=1)))
    if len(starts) == len(rows):
        return rows
    lengths = np.diff(starts, append=len(rows))
    merged, run_of = rows[starts], np.repeat(np.arange(len(starts)), lengths)
    for axis in range(3 * joints, rows.shape[1]):
        ordered = rows[np.lexsort((rows[:, axis], run_of)), axis]
        merged[:, axis] = (
            ordered[starts + (lengths - 1) // 2] + ordered[starts + lengths // 2]
        ) / 2
    return merged


class RestFilter:
    """Admits a few samples each time the arm stays in one place.

    Thousands would teach the model that jittering encoders move nothing, and would make one pose
    outweigh all the others.
    """

    def __init__(self, limits: Array) -> None:
        self._radii = _RESTING_SHARE * np.ptp(limits, axis=1)
        self._radius = float(self._radii.min()) * math.sqrt(len(limits))
        self._place: Vector = [_NOWHERE] * len(limits)
        self._count = 0

    def admits(self, angles: Vector) -> bool:
        if math.dist(angles, self._place) > self._radius:
            self._place, self._count = angles[:], 1
            return True
        self._count = count = self._count + 1
        if count < 16:  # The mean of the first few, so that jitter seldom gets out of the radius.
            self._place = [p + (a - p) / count for a, p in zip(angles, self._place, strict=True)]
        return count <= _SAMPLES_A_REST

    def renew(self) -> None:
        """Admit the present place again: it no longer looks as it did."""
        self._place = [_NOWHERE] * len(self._place)

    def admits_many(self, angles: Array) -> NDArray[np.bool_]:
        """For a table: no small cell of poses gives far more rows than is typical."""
        cells = np.floor((angles - angles[0]) / (3 * self._radii) + 0.5)
        keys = cells @ np.random.default_rng(0).random(angles.shape[1])
        _, cell_of, counts = np.unique(keys, return_inverse=True, return_counts=True)
        most = 4 * max(_SAMPLES_A_REST, float(np.median(counts)))
        return np.random.default_rng(0).random(len(angles)) * counts[cell_of] < most

    def state(self) -> State:
        return {"place": np.array(self._place), "count": self._count}

    def restore(self, state: State) -> None:
        self._place = restored(state["place"], self._radii.shape).tolist()
        self._count = int(restored_size(state["count"]))
