"""Splits samples so that the error on the held-out ones is the error on poses never seen.

The rows just before and after a sample are nearly copies of it, and so is any other visit to its
pose. So whole stretches are held out, and their margins and repeats are kept out of training too.
"""

from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.storage.dataset import Dataset

PARTS = 5
MAX_HELD_OUT = 5000

_STRETCHES_A_PART = 4
_SAME_POSE = 0.002  # of each joint's range
_MARGIN_TRAVEL = 0.1  # of a joint's range: a margin lasts as long as the arm takes to go this far
_MARGIN_SECONDS = 0.5
_MAX_GRIDS = 4


class Fold(NamedTuple):
    train: np.ndarray  # row numbers, in order
    test: np.ndarray


def split(data: Dataset, folds: int = PARTS) -> list[Fold]:
    """Up to `folds` ways to hold out a fifth of the poses. None if there are too few poses."""
    if data.is_curve and data.times is None:
        return _interleaved(data.angles, folds)
    scaled = (data.angles - data.angles.min(axis=0)) / np.ptp(data.angles, axis=0)
    grids = _pose_cells(scaled)
    visits = np.sort(np.unique(grids[0], return_index=True)[1])  # a pose counts once, however long
    margin = _margin(scaled[visits], None if data.times is None else data.times[visits])
    each = int(np.clip(len(visits) // (PARTS * 8 * margin), 1, _STRETCHES_A_PART))
    stretches = np.array_split(np.arange(len(visits)), PARTS * each)
    starts = np.append(visits, len(data))
    found = []
    for part in (2, 4, 0, 3, 1)[:folds]:  # a lone fold holds out neither end
        held = [stretch for stretch in stretches[part::PARTS] if len(stretch)]
        if not held:
            continue
        test = thinned(visits[np.concatenate(held)], MAX_HELD_OUT)
        trainable = np.ones(len(data), dtype=bool)
        for stretch in held:
            first, end = max(stretch[0] - margin, 0), min(stretch[-1] + margin + 1, len(visits))
            trainable[starts[first] : starts[end]] = False
        for cells in grids:
            trainable &= ~np.isin(cells, cells[test])
        if trainable.any():
            found.append(Fold(np.flatnonzero(trainable), test))
    return found


def thinned(rows: np.ndarray, most: int) -> np.ndarray:
    """At most `most` of `rows`, in order, one from each equal stretch of them."""
    if len(rows) <= most:
        return rows
    # A fixed stride could keep step with a table that sweeps a grid, and see only one line of it.
    edges = np.linspace(0, len(rows), most + 1).astype(int)
    return rows[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def _interleaved(inputs: Array, folds: int) -> list[Fold]:
    """For a curve's points, which have no order in time: every fifth value, but neither end."""
    rank = np.unique(inputs if inputs.shape[1] > 1 else inputs[:, 0], axis=0, return_inverse=True)[
        1
    ]
    rank = rank.ravel()
    parts = np.where((rank == 0) | (rank == rank.max()), -1, (rank - 1) % PARTS)
    return [
        Fold(np.flatnonzero(parts != part), thinned(np.flatnonzero(parts == part), MAX_HELD_OUT))
        for part in range(folds)
        if (parts == part).any()
    ]


def _pose_cells(scaled: Array) -> list[np.ndarray]:
    """Each pose's cell in a few shifted grids. Poses that differ by jitter share at least one."""
    count = min(scaled.shape[1] + 1, _MAX_GRIDS)
    mixer = np.random.default_rng(0).integers(2**62, size=scaled.shape[1])
    return [(scaled / _SAME_POSE + k / count).astype(np.int64) @ mixer for k in range(count)]


def _margin(poses: Array, times: Array | None) -> int:
    """In poses: at least one, and at most a tenth of them all."""
    margin, most = 1, max(len(poses) // 10, 1)
    while margin < most:
        starts = thinned(np.arange(len(poses) - margin), 2000)
        travel = np.median(np.abs(poses[starts + margin] - poses[starts]).max(axis=1))
        waited = np.inf if times is None else np.median(times[starts + margin] - times[starts])
        if travel >= _MARGIN_TRAVEL and not 0 < waited < _MARGIN_SECONDS:
            break
        margin = min(margin + max(margin // 4, 1), most)
    return margin
