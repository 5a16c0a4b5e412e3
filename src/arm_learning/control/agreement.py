"""Whether the hand is where a ready model has it: a check that holds for every method."""

import math
from collections import deque
from statistics import median

import numpy as np

from arm_learning.control.readiness import Accuracy
from arm_learning.models.learner import Array, Vector

# A miss is clear beyond so many times the model's error, and this share of the arm's size.
_CLEAR_ERRORS, _CLEAR_SHARE = 5.0, 0.03
_BACK_ERRORS = 3.0  # noise alone goes further once in thousands
# Seconds and frames in a row. A method that can name a change gets the time to do so first.
_LOST_AFTER, _BACK_AFTER, _FEWEST_FRAMES = 1.5, 0.5, 15
# Places, and the share of a range between them: about three reaches, so the play averages out.
_PLACES, _SPACING = 50, 0.03
_DRIFT = 1.6  # times the error: twice the median miss of a model that is as good as it was


class _Streak:
    def __init__(self) -> None:
        self._began, self._frames = 0.0, 0

    def lasts(self, seconds: float, time: float, holds: bool) -> bool:
        self._began = self._began if self._frames else time
        self._frames = (self._frames + 1) * holds
        return self._frames >= _FEWEST_FRAMES and time - self._began >= seconds


class Agreement:
    def __init__(self, accuracy: Accuracy, span: Array) -> None:
        self.accuracy = accuracy
        self._span = span
        self._place: Vector | None = None
        self._by_place: deque[float] = deque(maxlen=_PLACES)
        self._error = math.hypot(accuracy.error, accuracy.noise)
        self._misses, self._hits = _Streak(), _Streak()

    def is_clear(self, miss: float) -> bool:
        return miss > max(_CLEAR_ERRORS * self._error, _CLEAR_SHARE * self.accuracy.size)

    def is_lost(self, time: float, miss: float) -> bool:
        return self._misses.lasts(_LOST_AFTER, time, self.is_clear(miss))

    def has_drifted(self, pose: Vector, miss: float) -> bool:
        """Whether most places are missed. So a change is found that passes for play at each."""
        if self._place and np.abs(np.subtract(pose, self._place) / self._span).max() < _SPACING:
            return False
        self._place = pose
        self._by_place.append(miss)
        return len(self._by_place) == _PLACES and median(self._by_place) > _DRIFT * self._error

    def is_back(self, time: float, miss: float) -> bool:
        return self._hits.lasts(_BACK_AFTER, time, miss <= _BACK_ERRORS * self._error)
