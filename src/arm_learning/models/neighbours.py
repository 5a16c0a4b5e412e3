"""Weighted regression on a query's neighbours: the core of memory-based learning."""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree

from arm_learning.models.learner import Array, Rows

_FEW_QUERIES = 12  # for which measuring every distance is quicker than building a tree


class Index:
    """Finds the nearest of a fixed set of points, with a k-d tree built when it first pays."""

    def __init__(self, points: Array) -> None:
        self.points = points
        self._tree: cKDTree | None = None

    def nearest(self, queries: Array, count: int) -> Rows:
        """(queries, count), the nearest first; fewer if there are fewer points."""
        count = min(count, len(self.points))
        if self._tree is None and len(queries) <= _FEW_QUERIES:
            squares = sum(
                (q[:, None] - p) ** 2 for q, p in zip(queries.T, self.points.T, strict=True)
            )
            rows = np.argpartition(squares, count - 1, axis=1)[:, :count]
            each = np.arange(len(queries))[:, None]
            return rows[each, np.asarray(squares)[each, rows].argsort(axis=1)]
        if self._tree is None:
            self._tree = cKDTree(self.points, balanced_tree=False)
        return self._tree.query(queries, count)[1].reshape(len(queries), count)


class Patch(NamedTuple):
    """A polynomial about each query. Its first coefficient is the prediction."""

    coefficients: Array  # (queries, terms, outputs)
    first_row: Array  # (queries, terms), of the inverse of the normal matrix
    shares: Array  # (queries, neighbours): times its weight, each one's part in the prediction
    residuals: Array  # (queries, neighbours, outputs)


class LocalPolynomial:
    """A quadratic in the offsets from a query."""

    def __init__(self, inputs: int) -> None:
        pairs = itertools.combinations_with_replacement(range(inputs), 2)
        self._pairs = np.array(list(pairs))
        self.size = 1 + inputs + len(self._pairs)
        #: Takes coefficients to those of the derivative along each input.
        self.derivative = np.zeros((inputs, self.size, self.size))
        self.derivative[range(inputs), 0, range(1, inputs + 1)] = 1
        for term, (i, j) in enumerate(self._pairs, start=1 + inputs):
            self.derivative[i, 1 + j, term] += 1
            self.derivative[j, 1 + i, term] += 1

    def fit(self, offsets: Array, values: Array, weights: Array, ridge: float) -> Patch:
        """`ridge` holds down all terms but the constant, where the neighbours lie along a line."""
        queries, neighbours, inputs = offsets.shape
        terms = np.ones((queries, self.size, neighbours))
        linear = terms[:, 1 : 1 + inputs]
        linear[:] = offsets.transpose(0, 2, 1)
        terms[:, 1 + inputs :] = linear[:, self._pairs[:, 0]] * linear[:, self._pairs[:, 1]]
        weighted = terms * weights[:, None, :]
        normal = weighted @ terms.transpose(0, 2, 1)
        normal += np.diag([0.0] + [ridge] * (self.size - 1))
        sides = np.zeros((queries, self.size, values.shape[2] + 1))
        sides[..., :-1], sides[:, 0, -1] = weighted @ values, 1.0
        solved = np.asarray(np.linalg.solve(normal, sides), dtype=float)
        fitted = terms.transpose(0, 2, 1) @ solved
        return Patch(solved[..., :-1], solved[..., -1], fitted[..., -1], values - fitted[..., :-1])


def nearness(offsets: Array) -> tuple[Array, Array]:
    """1 - (distance / bandwidth)², and the squared bandwidth: the distance of the last neighbour.

    A neighbour so enters and leaves with no weight, and predictions are continuous.
    """
    squares = np.einsum("qni,qni->qn", offsets, offsets)
    bandwidth = squares[:, -1:] + 1e-12
    return np.maximum(1 - squares / bandwidth, 0), bandwidth
