"""Turns a target or a path into something that the arm can do, after checking all of it."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arm_learning.control.events import Event, Notice, Reach
from arm_learning.control.following import FollowWatch
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.motion import MinimumJerk
from arm_learning.control.pairing import Pairing
from arm_learning.control.paths import TimedPath, plan_path
from arm_learning.control.reaching import Outcome, Reacher
from arm_learning.control.readiness import Accuracy
from arm_learning.control.routes import Router, describe
from arm_learning.control.sensing import Senses
from arm_learning.control.stream import Stream, Task
from arm_learning.control.study import Study
from arm_learning.control.trial_and_error import TrialAndError
from arm_learning.control.visibility import nearest_distance
from arm_learning.errors import InputError
from arm_learning.models.learner import Array, Vector

_TRAIL_SPACING = 0.003  # rad
_CHECKED_POINTS = 100
_STRAY = 2.0  # tolerances: on the way, a servo's lag cuts the bends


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
        watch: FollowWatch,
        pairing: Pairing,
        study: Study,
        accuracy: Accuracy,
        space: FreeSpace,
        emit: Callable[[Event], None],
    ) -> None:
        self._settings, self._stream, self._space, self._emit = settings, stream, space, emit
        self._model, self._joints, self._accuracy = study.model, pairing.joints, accuracy
        self._senses = Senses(pairing, study, settings.encoders)
        self._recent = study.recent
        # An arm's own scatter excuses only so much of a miss, unless the user has allowed more.
        most = max(10 * pairing.camera.noise, 0.03 * accuracy.size, 2 * settings.tolerance)
        self._tolerance = min(max(6 * accuracy.noise, 2 * accuracy.error), most)
        known = study.model, accuracy, space, pairing.joints
        self._router = Router(*known, stream.servos)
        self._reacher = Reacher(*known, self._senses, self._router, watch, self._tolerance)

    def reach(self, target: Array) -> Errand:
        self._router.route(target, self._stream.pose)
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
        stream, settings = self._stream, self._settings
        yield from stream.stop()
        start = np.array(stream.pose)
        if settings.reach_by == "trial":
            trials = TrialAndError(stream, self._space, self._senses)
            outcome = yield from trials.reach(target, 2 * self._accuracy.noise)
        else:
            if settings.reach_by == "model":
                yield from stream.go(self._router.route(target, stream.pose), MinimumJerk)
            elif line := self._line_to(target):
                yield from stream.go([np.array(line.start)], MinimumJerk)
                yield from stream.play(line)
            outcome = yield from self._reacher.finish(stream, start, target, settings.corrections)
        self._report(target, outcome)
        if outcome.miss > self._tolerance:
            how = "by the encoders" if outcome.seen is None else "as seen"
            text = f"target {describe(target)} missed by {outcome.miss:.3g}, {how}"
            self._emit(Notice(stream.now, text, warning=True))

    def _follow(self, route: list[Array], path: TimedPath, end: Array) -> Task[None]:
        stream = self._stream
        yield from stream.stop()
        start = np.array(stream.pose)
        yield from stream.go(route, MinimumJerk)
        trail: list[Vector] = [(yield from self._senses.settle(stream)).tolist()]
        began = self._joints.stamp
        for goal in stream.play(path):
            if math.dist(pose := self._joints.pose or trail[-1], trail[-1]) > _TRAIL_SPACING:
                trail.append(pose)
            yield goal
        ended = self._joints.stamp
        outcome = yield from self._reacher.finish(stream, start, end, corrections=0)
        miss = self._report(end, outcome)
        trail.append(self._joints.pose or trail[-1])
        self._check_drawn(path.points, np.array(trail), began, ended)
        seen = f", seen {miss:.3g} from its end" if math.isfinite(miss) else ", unseen"
        self._emit(Notice(stream.now, f"path finished{seen}", warning=False))

    def _check_drawn(self, planned: Array, trail: Array, began: float, ended: float) -> None:
        """Raise `InputError` unless the encoders, and the camera, had the hand pass along it."""
        model = self._model
        places = model.forward(planned[:: len(planned) // _CHECKED_POINTS + 1])
        passed = model.forward(trail)
        # The readings are points on a line, so a place on that line may be half a step from them.
        step = np.linalg.norm(np.diff(passed, axis=0), axis=1).max()
        stray = nearest_distance(places, passed).max() - step / 2
        if frames := [sample for sample in self._recent if began <= sample.time <= ended]:
            misses = [math.dist(model.forward(s.angles, s.direction), s.hand) for s in frames]
            stray = max(stray, np.median(misses))
        usual, extent = self._tolerance, np.ptp(places, axis=0).max()
        if stray > np.clip(extent / 2, usual / 2, _STRAY * usual):
            raise InputError(f"the hand strayed {stray:.3g} from it; is something in its way?")

    def _start(self) -> Vector:
        return self._settings.clipped(self._stream.pose)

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
        self._router.check_way(path.points)
        return path

    def _report(self, target: Array, outcome: Outcome) -> float:
        seen = np.full(len(target), np.nan) if outcome.seen is None else outcome.seen
        miss = math.dist(seen, target)
        self._emit(Reach(self._stream.now, target.tolist(), seen.tolist(), miss, outcome.moves))
        return miss
