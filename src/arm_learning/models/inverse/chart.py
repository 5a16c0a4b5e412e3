"""For two joints in a plane: a look-up of rough poses, where a method has no closed form."""

from math import hypot

import numpy as np

from arm_learning.models.learner import Array, Rows, Vector

CELLS = 40  # on each axis of the plane


class Chart:
    """`rows` (branches, cells) picks each cell's poses, or is -1. A guess is one Newton step from
    such a pose, unless that is over `longest` rad, as it is beside the straight elbow.
    """

    def __init__(
        self,
        corner: Array,
        cell_size: float,
        rows: Rows,
        poses: Array,
        hands: Array,
        jacobians: Array,
        longest: float,
    ) -> None:
        self._left, self._top = corner.tolist()
        self._size, self._rows, self._longest = cell_size, rows, longest
        xa, xb, ya, yb = jacobians.reshape(-1, 4).T
        with np.errstate(all="ignore"):
            inverses = np.array([yb, -xb, -ya, xa]) / (xa * yb - xb * ya)
        self._entries = np.hstack(
            [np.vstack([poses.T, hands.T, inverses]), np.full((8, 1), np.nan)]
        )
        self._listed: dict[tuple[float, float], list[list[float]]] = {}

    def guess(self, targets: Array) -> Array:
        cells = np.clip((targets - (self._left, self._top)) / self._size, 0, CELLS - 1).astype(int)
        rows = self._rows.take(cells[:, 0] * CELLS + cells[:, 1], axis=1)
        a, b, x, y, ax, ay, bx, by = self._entries.take(rows, axis=1)
        x, y = targets[:, 0] - x, targets[:, 1] - y
        step_a, step_b = ax * x + ay * y, bx * x + by * y
        short = step_a**2 + step_b**2 < self._longest**2
        return np.stack([np.where(short, a + step_a, a), np.where(short, b + step_b, b)], axis=2)

    def guess_pair(self, x: float, y: float) -> list[Vector]:
        cell = (x - self._left) // self._size, (y - self._top) // self._size
        entries = self._listed.get(cell)
        if entries is None:
            if not 0 <= min(cell) <= max(cell) < CELLS:
                return []
            rows = self._rows[:, int(cell[0] * CELLS + cell[1])]
            entries = self._listed[cell] = self._entries[:, rows[rows >= 0]].T.tolist()
        poses: list[Vector] = []
        for a, b, hand_x, hand_y, ax, ay, bx, by in entries:
            step_a = ax * (x - hand_x) + ay * (y - hand_y)
            step_b = bx * (x - hand_x) + by * (y - hand_y)
            poses.append(
                (a + step_a, b + step_b) if hypot(step_a, step_b) < self._longest else (a, b)
            )
        return poses
