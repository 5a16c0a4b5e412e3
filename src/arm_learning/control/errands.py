"""Turns a target or a path into a task, after checking all of it."""

import math
from collections.abc import Callable

import numpy as np

from arm_learning.control.events import Event, Reach
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.motion import MinimumJerk, Stream, Task
from arm_learning.control.pairing import Pairing
from arm_learning.control.reaching import Outcome, Reacher, describe
from arm_learning.control.sensing import Senses
from arm_learning.control.study import Study
from arm_learning.control.trial_and_error import TrialAndError
from arm_learning.errors import InputError
from arm_learning.models.learner import Array, Vector

Errand = Callable[[Stream], Task[None]]


class Errands:
    """Each method raises `InputError`, before anything moves, for what cannot be done."""

    def __init__(
        self, pairing: Pairing, study: Study, space: FreeSpace, emit: Callable[[Event], None]
    ) -> None:
        self._pairing, self._study, self._space, self._emit = pairing, study, space, emit

    def reach(self, target: Array, start: Vector, settings: LoopSettings) -> Errand:
        accuracy = self._study.accuracy
        if accuracy is None:
            raise InputError("the model is no longer ready")
        senses = Senses(self._pairing, self._study, settings.encoders)
        reacher = Reacher(self._study.model, accuracy, self._space, self._pairing.joints, senses)
        reacher.plan(target, start)

        def errand(stream: Stream) -> Task[None]:
            if settings.reach_by == "trial":
                trials = TrialAndError(stream, self._space, senses)
                outcome = yield from trials.reach(target, 2 * accuracy.noise)
            else:
                outcome = yield from reacher.reach(stream, target, settings.corrections)
            self._report(stream, target, outcome)

        return errand

    def follow(self, path: Array, start: Vector, settings: LoopSettings) -> Errand:
        raise InputError("paths are not in yet")

    def _report(self, stream: Stream, target: Array, outcome: Outcome) -> None:
        seen = np.full(len(target), np.nan) if outcome.seen is None else outcome.seen
        miss = math.dist(seen, target)
        self._emit(Reach(stream.now, target.tolist(), seen.tolist(), miss, outcome.corrections))
