"""Waits for an arm to come to rest, and reads where it is."""

import math
from itertools import takewhile

import numpy as np

from arm_learning.control.following import STILL_NOISES
from arm_learning.control.pairing import Pairing
from arm_learning.control.stream import Stream, Task
from arm_learning.control.study import Study
from arm_learning.models.learner import Array, Vector

_CREEP = 0.0006  # rad between two spells, at which the arm counts as settled
_SPELL = 0.08  # s
_LONGEST_SETTLING = 1.5  # s
_UNMEASURED_SETTLING = 0.4  # s, for an arm with no encoders
_FRAMES = 5
_LONGEST_LOOK = 3.5  # s: frames of unknown delay prove nothing until the arm has rested for 2.5 s
_SECOND_LOOK = 1.0  # s for a tracker to let go of something that is not the hand


class Senses:
    def __init__(self, pairing: Pairing, study: Study, encoders: bool) -> None:
        self._joints, self._camera, self._study = pairing.joints, pairing.camera, study
        self.has_encoders = encoders
        self._shortest = 2 * _SPELL if encoders else _UNMEASURED_SETTLING

    def pose(self) -> Vector:
        return self.stuck_at() or self._joints.pose or []

    def stuck_at(self) -> Vector | None:
        """With no encoders: the pose in which the hand has stayed while the commands went on."""
        model, recent = self._study.model, self._study.recent
        if self.has_encoders or not recent:
            return None
        last, near = recent[-1], STILL_NOISES * self._camera.noise
        *_, first = takewhile(
            lambda each: math.dist(each.hand, last.hand) <= near, reversed(recent)
        )
        if not math.dist(model.forward(first.angles), model.forward(last.angles)) > 2 * near:
            return None
        return model.inverse(last.hand, first.angles).angles.tolist()

    def settle(self, stream: Stream) -> Task[Array]:
        """The measured pose, once it has stopped changing."""
        began = moved = stream.now
        # A swinging arm seems still for a moment at each turn, so the calm has to last.
        while stream.now - began < self._shortest or stream.now - moved < _SPELL:
            if self._joints.drift(_SPELL) >= _CREEP and stream.now - began < _LONGEST_SETTLING:
                moved = stream.now
            yield stream.goal
        return self._joints.mean(self._joints.stamp - _SPELL, self._joints.stamp)

    def look(
        self, stream: Stream, near: Array | None = None, within: float = math.inf
    ) -> Task[Array | None]:
        """The hand, from frames captured since the arm settled; None if it is not seen.

        Frames `within` a distance of `near` are waited for, before others are believed.
        """
        since, began, doubted = self._joints.stamp - _SPELL, stream.now, math.inf
        while True:
            hands = [sample.hand for sample in self._study.recent if sample.time >= since]
            likely = [hand for hand in hands if near is None or math.dist(hand, near) <= within]
            if len(likely) >= _FRAMES:
                return np.median(likely, axis=0)
            if len(hands) >= _FRAMES:
                doubted = min(doubted, stream.now)
            blind = not self._camera.sees(stream.now) or stream.now - began > _LONGEST_LOOK
            if blind or stream.now - doubted > _SECOND_LOOK:
                return np.median(hands, axis=0) if len(hands) >= _FRAMES else None
            yield stream.goal
