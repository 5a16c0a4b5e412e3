"""Waits for an arm to come to rest, and reads where it is."""

import numpy as np

from arm_learning.control.motion import Stream, Task
from arm_learning.control.pairing import Pairing
from arm_learning.control.study import Study
from arm_learning.models.learner import Array

_CREEP = 0.0006  # rad between two spells, at which the arm counts as settled
_SPELL = 0.08  # s
_LONGEST_SETTLING = 1.5  # s
_UNMEASURED_SETTLING = 0.4  # s, for an arm with no encoders
_FRAMES = 5
_LONGEST_LOOK = 3.5  # s: frames of unknown delay prove nothing until the arm has rested for 2.5 s


class Senses:
    def __init__(self, pairing: Pairing, study: Study, encoders: bool) -> None:
        self._joints, self._camera, self._study = pairing.joints, pairing.camera, study
        self._shortest = 2 * _SPELL if encoders else _UNMEASURED_SETTLING

    def settle(self, stream: Stream) -> Task[Array]:
        """The measured pose, once it has stopped changing."""
        began = stream.now
        while stream.now - began < self._shortest:
            yield None
        while True:
            end = self._joints.stamp
            pose = self._joints.mean(end - _SPELL, end)
            creep = np.abs(pose - self._joints.mean(end - 2 * _SPELL, end - _SPELL)).max()
            if creep < _CREEP or stream.now - began > _LONGEST_SETTLING:
                return pose
            yield None

    def look(self, stream: Stream) -> Task[Array | None]:
        """The hand, from frames captured since the arm settled; None if it is not seen."""
        since, began = self._joints.stamp - _SPELL, stream.now
        while True:
            recent = self._study.recent
            if len(recent) >= _FRAMES and recent[-_FRAMES].time >= since:
                return np.median([sample.hand for sample in recent if sample.time >= since], axis=0)
            if not self._camera.sees(stream.now) or stream.now - began > _LONGEST_LOOK:
                return None
            yield None
