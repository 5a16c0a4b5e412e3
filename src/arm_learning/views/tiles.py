"""Sorts hand positions, in any unit, into square tiles about 25 to the width of the workspace."""

import math
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array

_TILES_ACROSS = 25
_FARTHEST_TILE = 10**5  # keeps three tile numbers within one 64-bit key


class Tiles(NamedTuple):
    """Tile `cell` covers `cell * size` to `(cell + 1) * size`."""

    size: float
    cells: np.ndarray  # (tiles, dims) whole numbers
    errors: Array  # (tiles,) the median in each; NaN if unknown

    @property
    def centres(self) -> Array:
        return (self.cells + 0.5) * self.size


def extent(places: Array) -> float:
    """The longest side of the box around nearly all of `places`; never 0."""
    if not len(places):
        return 1.0
    low, high = np.percentile(places, [1, 99], axis=0)
    return max(float(np.max(high - low)), 1e-9 * float(np.max(np.abs(high)))) or 1.0


def tile_size(places: Array) -> float:
    """It changes in steps, so that a live picture stands still as samples come."""
    return 2 ** (round(3 * math.log2(extent(places) / _TILES_ACROSS)) / 3)


def median_tiles(places: Array, errors: Array, size: float) -> Tiles:
    cells = cells_of(places, size)
    order, starts, counts = _grouped(cells, errors)  # NaN sorts last
    known = np.add.reduceat(~np.isnan(errors[order]), starts, dtype=int) if len(order) else counts
    middles = order[starts + np.maximum(known - 1, 0) // 2]
    return Tiles(size, cells[middles], errors[middles])


def latest_in_each_tile(places: Array, size: float, keep: int) -> np.ndarray:
    """The rows, in order, of the last `keep` places in each tile."""
    order, starts, counts = _grouped(cells_of(places, size), -np.arange(len(places)))
    ranks = np.arange(len(order)) - np.repeat(starts, counts)
    return np.sort(order[ranks < keep])


def region(places: Array, size: float) -> np.ndarray:
    """The cells that `places` fall in, and the gaps of one cell that sampling left among them."""
    cells = cells_of(places, size)
    cells = cells[np.unique(_keys(cells), return_index=True)[1]]
    steps = np.eye(cells.shape[1], dtype=int)
    beside = np.concatenate([cells + step for step in (*steps, *-steps)])
    _, first, neighbours = np.unique(_keys(beside), return_index=True, return_counts=True)
    cells = np.concatenate([cells, beside[first[neighbours > len(steps)]]])
    return cells[np.unique(_keys(cells), return_index=True)[1]]


def are_strays(places: Array, errors: Array) -> np.ndarray:
    """Which detections lie so much farther from the model than the rest as not to be the hand."""
    known = errors[np.isfinite(errors)]
    if not len(known):
        return np.zeros(len(errors), dtype=bool)
    usual = float(np.median(known))
    return errors > max(20 * usual, 0.1 * extent(places[errors <= usual]))


def cells_of(places: Array, size: float) -> np.ndarray:
    return np.floor(np.clip(places / size, -1e15, 1e15)).astype(np.int64)


def _keys(cells: np.ndarray) -> np.ndarray:
    if not len(cells):
        return np.zeros(0, dtype=np.int64)
    near = np.clip(cells - np.median(cells, axis=0).astype(int), -_FARTHEST_TILE, _FARTHEST_TILE)
    return near @ (2 * _FARTHEST_TILE + 1) ** np.arange(cells.shape[1])


def _grouped(cells: np.ndarray, by: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Rows sorted by tile and then `by`, with the start and length of each tile's run of them."""
    keys = _keys(cells)
    order = np.lexsort((by, keys))
    _, starts, counts = np.unique(keys[order], return_index=True, return_counts=True)
    return order, starts, counts
