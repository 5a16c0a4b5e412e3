"""Bounds the motion of exploring, whatever the tracker reports and however often it restarts."""

import numpy as np

from arm_learning.models.learner import Array, Vector

#: Ranges of the joint that moves most, for two joints: over ten times what a sound arm needs.
MOST_TRAVEL = 75.0
_STEP = 0.02  # of a range: shorter steps may be the encoders' jitter
_TRUSTED_AFTER = 60.0  # s of being ready, after which an alarm is no part of a series


class ExplorationBudget:
    """It counts by the encoders, since a tracker that gives no samples must not stop the count."""

    def __init__(self, span: Array) -> None:
        self._span = span
        self._pose: Vector | None = None
        self._travel = self._explored_until = 0.0
        #: How often an alarm has begun the exploring again.
        self.restarts = 0

    @property
    def is_spent(self) -> bool:
        return self._travel > MOST_TRAVEL * max(len(self._span), 2) / 2

    def spend(self, now: float, pose: Vector) -> None:
        """The arm is at `pose`, while it explores."""
        self._explored_until = now
        step = np.abs(np.subtract(pose, self._pose or pose) / self._span).max()
        if step > _STEP or self._pose is None:
            self._travel, self._pose = self._travel + step, pose

    def restart(self, now: float) -> None:
        if now - self._explored_until > _TRUSTED_AFTER:
            self._travel, self.restarts = 0.0, 0
        self.restarts += 1
