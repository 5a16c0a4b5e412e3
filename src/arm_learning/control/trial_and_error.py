"""Reaches with no model: try a move, look, and keep it if the hand got closer."""

import math

import numpy as np

from arm_learning.control.free_space import FreeSpace
from arm_learning.control.motion import MinimumJerk
from arm_learning.control.reaching import Outcome
from arm_learning.control.sensing import Senses
from arm_learning.control.stream import Stream, Task
from arm_learning.errors import InputError
from arm_learning.models.learner import Array

_MOST_TRIES = 60
_PROBE, _LONGEST_STEP, _SHORTEST_STEP = 0.12, 0.7, 0.004  # rad


class TrialAndError:
    """Wiggling each joint shows how it moves the hand here. Nothing is kept between reaches."""

    def __init__(self, stream: Stream, space: FreeSpace, senses: Senses) -> None:
        self._stream, self._space, self._senses = stream, space, senses
        self._tries = 0

    def reach(self, target: Array, close_enough: float) -> Task[Outcome]:
        space, random = self._space, np.random.default_rng(0)
        yield from self._stream.stop()
        pose, hand = yield from self._try(np.array(self._stream.pose))
        best_pose, best_hand = pose, hand
        slopes, stride, failures = None, _LONGEST_STEP, 0
        while math.dist(hand, target) > close_enough and self._tries < _MOST_TRIES:
            if slopes is None:
                pose, hand, slopes = yield from self._wiggle(pose, hand)
            step = self._step(slopes, target - hand, pose, stride)
            before = math.dist(hand, target)
            pose, new_hand = yield from self._try(pose + step)
            if np.abs(step).max() > _PROBE / 2:  # Broyden's update; shorter steps are all backlash
                slopes += np.outer(new_hand - hand - slopes @ step, step) / (step @ step)
            hand = new_hand
            if math.dist(hand, target) < math.dist(best_hand, target):
                best_pose, best_hand = pose, hand
            if math.dist(hand, target) < 0.95 * before or before < 10 * close_enough:
                continue
            failures, stride, slopes = failures + 1, max(stride / 2, _SHORTEST_STEP), None
            if failures % 3 == 0:  # cornered by a limit: start again from somewhere else
                pose, hand = yield from self._try(space.draw(20, random)[0])
                stride = _LONGEST_STEP
        if math.dist(best_hand, target) < math.dist(hand, target):
            pose, hand = yield from self._try(best_pose)
        return Outcome(hand, self._tries - 1, math.dist(hand, target))

    def _step(self, slopes: Array, gap: Array, pose: Array, stride: float) -> Array:
        """The move that would close `gap`, by the joints that have room for it."""
        low, high = self._space.low - pose, self._space.high - pose
        step = np.linalg.lstsq(slopes, gap, rcond=0.01)[0]
        free = np.where(step > 0, high, -low) > _SHORTEST_STEP
        step = np.linalg.lstsq(slopes * free, gap, rcond=0.01)[0]
        return np.clip(step * min(1, stride / max(np.abs(step).max(), 1e-12)), low, high)

    def _wiggle(self, pose: Array, hand: Array) -> Task[tuple[Array, Array, Array]]:
        columns = []
        inward = np.where(pose > (self._space.low + self._space.high) / 2, -1, 1)
        for joint, size in enumerate(np.minimum(_PROBE, self._space.span / 4) * inward):
            before = hand
            pose, hand = yield from self._try(pose + size * np.eye(len(pose))[joint])
            columns.append((hand - before) / size)
        return pose, hand, np.column_stack(columns)

    def _try(self, pose: Array) -> Task[tuple[Array, Array]]:
        stream = self._stream
        self._tries += 1
        yield from stream.go(self._space.route(stream.pose, pose) or [], MinimumJerk)
        yield from self._senses.settle(stream)
        hand = yield from self._senses.look(stream)
        if hand is None:
            raise InputError("trial and error cannot reach without seeing the hand")
        return np.array(stream.pose), hand
