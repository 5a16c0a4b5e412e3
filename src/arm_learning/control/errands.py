"""Turns a target or a path into something that the arm can do, after checking all of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arm_learning.control.events import Event, Notice, Reach
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.motion import MinimumJerk, Stream, Task
from arm_learning.control.pairing import Pairing
from arm_learning.control.paths import TimedPath, plan_path
from arm_learning.control.reaching import Outcome, Reacher
from arm_learning.control.readiness import Accuracy
from arm_learning.control.sensing import Senses
from arm_learning.control.study import Study
from arm_learning.control.trial_and_error import TrialAndError
from arm_learning.errors import InputError
from arm_learning.models.learner import Array, Vector


class Errand(NamedTuple):
    kind: str  # "reach" or "path"
    target: Array  # where the hand is to end
    task: Task[None]


class Errands:
    """`reach` and `follow` raise `InputError`, before anything moves, for what cannot be done."""

    def __init__(
        self,
        settings: LoopSettings,
        stream: Stream,
        pairing: Pairing,
        study: Study,
        accuracy: Accuracy,
        space: FreeSpace,
        emit: Callable[[Event], None],
    ) -> None:
        self._settings, self._stream, self._space, self._emit = settings, stream, space, emit
        self._model, self._joints, self._accuracy = study.model, pairing.joints, accuracy
        self._senses = Senses(pairing, study, settings.encoders)
        self._reacher = Reacher(study.model, accuracy, space, pairing.joints, self._senses)

    def reach(self, target: Array) -> Errand:
        self._reacher.plan(target, self._stream.guard.position)
        if self._settings.reach_by == "line":
            self._line_to(target)
        return Errand("reach", target, self._reach(target))

    def follow(self, points: Array) -> Errand:
        path = self._timed(points, keep_branch=False)
        route = self._space.route(self._start(), path.start)
        if route is None:
            raise InputError("every way to its start crosses a keep_out box")
        text = f"path accepted: {path.duration:.1f} s at {path.hand_speed:.3g} a second"
        self._emit(Notice(self._stream.now, text, warning=False))
        return Errand("path", points[-1], self._follow(route, path, points[-1]))

    def _reach(self, target: Array) -> Task[None]:
        stream, reacher, how = self._stream, self._reacher, self._settings.reach_by
        yield from stream.stop()
        if how == "trial":
            trials = TrialAndError(stream, self._space, self._senses)
            outcome = yield from trials.reach(target, 2 * self._accuracy.noise)
        else:
            if how == "model":
                yield from stream.go(reacher.plan(target, stream.guard.position), MinimumJerk)
            elif line := self._line_to(target):
                yield from stream.go([np.array(line.start)], MinimumJerk)
                yield from stream.play(line)
            outcome = yield from reacher.finish(stream, target, self._settings.corrections)
        self._report(target, outcome)

    def _follow(self, route: list[Array], path: TimedPath, end: Array) -> Task[None]:
        stream = self._stream
        yield from stream.stop()
        yield from stream.go(route, MinimumJerk)
        yield from self._senses.settle(stream)
        yield from stream.play(path)
        miss = self._report(end, (yield from self._reacher.finish(stream, end, corrections=0)))
        seen = f", seen {miss:.3g} from its end" if math.isfinite(miss) else ", unseen"
        self._emit(Notice(stream.now, f"path finished{seen}", warning=False))

    def _start(self) -> Vector:
        return self._settings.clipped(self._stream.guard.position)

    def _line_to(self, target: Array) -> TimedPath | None:
        """None if the hand is as good as there."""
        hand = self._model.forward(self._start(), self._joints.direction)
        if math.dist(hand, target) <= 3 * self._accuracy.noise:
            return None
        return self._timed(np.array([hand, target]), keep_branch=True)

    def _timed(self, points: Array, keep_branch: bool) -> TimedPath:
        settings, model = self._settings, self._model
        path = plan_path(
            model,
            points,
            self._start(),
            settings,
            settings.hand_speed,
            keep_branch=keep_branch,
            direction=self._joints.direction,
        )
        self._reacher.check_way(path.points)
        return path

    def _report(self, target: Array, outcome: Outcome) -> float:
        seen = np.full(len(target), np.nan) if outcome.seen is None else outcome.seen
        miss = math.dist(seen, target)
        self._emit(Reach(self._stream.now, target.tolist(), seen.tolist(), miss, outcome.moves))
        return miss
