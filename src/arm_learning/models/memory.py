"""A bounded store of samples that keeps the whole range covered."""

import numpy as np

from arm_learning.models.checks import restored, restored_size
from arm_learning.models.learner import Array, State, Vector

CAPACITY = 4096
_SLACK = 256  # samples taken between two thinnings
_REGIONS = 256
_SAME_POSE = 0.004  # of half the range
_REPEATS = 4


def _ranks(cells: Array, priority: Array) -> Array:
    """Each row's place, by `priority`, among the rows of its cell."""
    keys = cells @ np.random.default_rng(0).random(cells.shape[1])
    order = np.lexsort((priority, keys))
    places = np.arange(len(order))
    firsts = np.where(np.diff(keys[order], prepend=np.nan) != 0, places, 0)
    ranks = np.empty(len(order))
    ranks[order] = places - np.maximum.accumulate(firsts)
    return ranks


class Memory:
    """Samples in the order seen. When it is full, the most crowded regions lose theirs.

    Each has a `place` (its pose, from -1 to 1 within the limits), a hand and a `trust`, which is
    its owner's to set. An arm at rest adds only a few.
    """

    def __init__(self, limits: Array, dims: int) -> None:
        self.centre, self.half = limits.mean(axis=1), (limits[:, 1] - limits[:, 0]) / 2
        self.size = 0
        self.added = 0
        self._joints = len(limits)
        self._rows = np.empty((CAPACITY + _SLACK, len(limits) + dims + 1))

    @property
    def places(self) -> Array:
        return self._rows[: self.size, : self._joints]

    @property
    def hands(self) -> Array:
        return self._rows[: self.size, self._joints : -1]

    @property
    def trust(self) -> Array:
        return self._rows[: self.size, -1]

    def place_of(self, angles: Array | Vector) -> Array:
        return (angles - self.centre) / self.half

    def angles_of(self, places: Array) -> Array:
        return self.centre + self.half * places

    def add(self, angles: Vector, hand: Vector) -> bool:
        """Store a sample as the last row, unless the arm has been resting at that pose."""
        place = self.place_of(angles)
        if self.size >= _REPEATS and np.abs(self.places[-_REPEATS:] - place).max() < _SAME_POSE:
            return False
        if self.size == len(self._rows):
            self._keep_spread_out(self._rows)
        self._rows[self.size] = [*place, *hand, 1.0]
        self.size += 1
        self.added += 1
        return True

    def add_many(self, angles: Array, hands: Array) -> None:
        rows = np.column_stack([self.place_of(angles), hands, np.ones(len(hands))])
        self.added += len(rows)
        self._keep_spread_out(np.concatenate([self._rows[: self.size], rows]))

    def _keep_spread_out(self, rows: Array) -> None:
        chance = np.random.default_rng(self.added).random(len(rows))
        places = rows[:, : self._joints]
        kept = np.flatnonzero(_ranks(np.floor(places / _SAME_POSE), chance) < _REPEATS)
        if len(kept) > CAPACITY:
            axes = min(self._joints, 8)
            regions = np.floor(places[kept, :axes] * (round(_REGIONS ** (1 / axes)) / 2))
            crowding = _ranks(regions, chance[kept]) + chance[kept]
            kept = np.sort(kept[np.argpartition(crowding, CAPACITY)[:CAPACITY]])
        self.size = len(kept)
        self._rows[: self.size] = rows[kept]

    def state(self) -> State:
        return {"rows": self._rows[: self.size].copy(), "added": self.added}

    def restore(self, state: State) -> None:
        rows = restored(state["rows"], (-1, self._rows.shape[1]))
        self.size, self.added = len(rows), int(restored_size(state["added"]))
        self._rows[: self.size] = rows
