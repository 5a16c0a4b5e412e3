"""The cheap test that runs on the stream: a cumulative sum of squared misses."""

from collections.abc import Callable

import numpy as np

from arm_learning.models.checks import restored, restored_size
from arm_learning.models.learner import State

Row = list[float]

# Squared misses are in units of their expected value.
_ALLOWANCE = 2.5
_CAP = 7.5  # so that no one wild detection counts for much
_AROUSED = 16.0  # four clear misses in a row
_HASTY = 9.7
_STRIDE = 4
_MOST_SUSPECTS = 16


class Suspicion:
    """While all is well it scores every fourth sample, and the three before if that one misses.

    Any four misses in a row include a scored one, so this delays nothing.
    """

    def __init__(self, score: Callable[[Row], float]) -> None:
        self._score = score
        #: A young model has no change to be sure of, and had better learn from its misses at once.
        self.is_hasty = False
        self.clear()

    def clear(self) -> None:
        self._unscored: list[Row] = []
        self._suspects: list[Row] = []
        self._level = 0.0
        self._inquiries = 0  # into the present run of misses

    @property
    def aroused(self) -> bool:
        return self._level > (_HASTY if self.is_hasty else _AROUSED) and bool(self._suspects)

    @property
    def is_calm(self) -> bool:
        return not self._level

    def add(self, row: Row) -> bool:
        """Take a sample. True if the misses are now worth an inquiry."""
        rows = self._unscored
        rows.append(row)
        if not self._level and len(rows) < _STRIDE and not self.is_hasty:
            return False
        self._unscored, last = [], self._score(row)
        if not self._level and last < _ALLOWANCE:
            return False
        for each in rows:
            score = last if each is row else self._score(each)
            level = self._level + (score if score < _CAP else _CAP) - _ALLOWANCE
            if level > 0:
                self._level = min(level, 1.5 * _AROUSED)
                self._suspects = [*self._suspects[1 - _MOST_SUSPECTS :], each]
            else:
                self.clear()
        return self.aroused

    def hand_over(self) -> tuple[list[Row], bool]:
        """The samples since the last inquiry, and whether they begin a new run of misses."""
        suspects, self._suspects = self._suspects, []
        self._inquiries += 1
        # More misses may soon settle what a few could not.
        self._level = 0.6 * _AROUSED if self._inquiries < 4 else 0.3 * _AROUSED
        return suspects, self._inquiries == 1

    def state(self, width: int) -> State:
        return {
            "unscored": np.reshape(self._unscored, (-1, width)),
            "suspects": np.reshape(self._suspects, (-1, width)),
            "level": self._level,
        }

    def restore(self, state: State, width: int) -> None:
        self._unscored = restored(state["unscored"], (-1, width)).tolist()
        self._suspects = restored(state["suspects"], (-1, width)).tolist()
        self._level = restored_size(state["level"])
