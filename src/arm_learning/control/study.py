"""The learning half of the loop: paired samples in; a model, its curves and its readiness out."""

import math
from collections import deque
from collections.abc import Callable

from arm_learning.control.events import Event, Sample
from arm_learning.control.following import SightWatch
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.pairing import Pairing
from arm_learning.control.readiness import Accuracy, Readiness
from arm_learning.control.scoring import Scorer
from arm_learning.control.visibility import Visibility
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Vector

_RETIME_ABOVE = 0.0005  # s
_MOST_JOINTS_ON_A_ROUGH_CLOCK = 12
_SETTLING_SAMPLES = 100
_SAME_POSE = 0.003  # rad
_WATCHED_FOR = 0.25  # s: with no encoders, how long a sample waits to be cleared of a block


class Study:
    def __init__(
        self,
        settings: LoopSettings,
        model: Kinematics,
        pairing: Pairing,
        space: FreeSpace,
        emit: Callable[[Event], None],
    ) -> None:
        self.model = model
        self.visibility = Visibility(space)
        self.recent: deque[Sample] = deque(maxlen=120)
        #: Set when the hand is seen not to follow an arm with no encoders.
        self.blocked: str | None = None
        self._settings, self._pairing, self._space, self._emit = settings, pairing, space, emit
        self._scorer = Scorer(model)
        self._sight = SightWatch(self._scorer.predict)
        self._watched: deque[Sample] = deque()
        self._knew_offset = False
        self._unreported: list[tuple[Sample, float]] = []
        self._young = 0
        self._last_pose: Vector | None = None
        self.doubt()

    def doubt(self) -> None:
        """Leave readiness, which must be earned again over the whole range."""
        self.readiness = Readiness(self._space, self.visibility, self._settings.tolerance)

    @property
    def accuracy(self) -> Accuracy | None:
        """None until the model is ready."""
        return self.readiness.accuracy

    @property
    def error(self) -> float:
        return self._scorer.error

    @property
    def awaits_clock(self) -> bool:
        """A long arm's first model comes too late to mend a rough offset, so its frames wait."""
        young = self.accuracy is None and len(self._space.span) > _MOST_JOINTS_ON_A_ROUGH_CLOCK
        return young and self._pairing.clock.refining

    def work(self) -> bool:
        """Do one short piece of work. Returns whether there was any."""
        pairing = self._pairing
        pairing.joints.directions.adapt(self.model.learner.travel)
        if self.accuracy is None and self.readiness.due:
            self.readiness.judge(self.model, pairing.camera.noise)
            return True
        if self._knew_offset != (pairing.clock.offset is not None):
            self._knew_offset = not self._knew_offset
            if self._knew_offset:
                self.model.learner.reopen_lag()
                self._young = _SETTLING_SAMPLES
        sample = None if self.awaits_clock else pairing.next_sample()
        if sample is None:
            return pairing.clock.search(pairing.camera.noise) or self.model.learner.refine()
        self.recent.append(sample)
        self.visibility.saw(sample.angles)
        if self._repeats_a_pose(sample) and self.accuracy is None:
            return True
        if self._settings.encoders:
            self._learn(sample)
        else:
            self._watch(sample)
        return True

    def _repeats_a_pose(self, sample: Sample) -> bool:
        """Such frames can check a ready model, but teach a young one nothing."""
        if self._last_pose and math.dist(sample.angles, self._last_pose) < _SAME_POSE:
            return True
        self._last_pose = sample.angles
        return False

    def _watch(self, sample: Sample) -> None:
        """A blocked arm's commanded angles are false labels: keep them from the model."""
        self._watched.append(sample)
        noise, clearly = self._pairing.camera.noise, 10 * self.error
        if self.accuracy:
            noise = self.accuracy.noise
            clearly = max(10 * noise, 0.03 * self.accuracy.size)
        if problem := self._sight.problem(sample, noise, clearly):
            self.blocked = problem
        if self.blocked:
            self._watched.clear()
        while self._watched and not 0 <= sample.time - self._watched[0].time < _WATCHED_FOR:
            self._learn(self._watched.popleft())

    def _learn(self, sample: Sample) -> None:
        self._unreported.append((sample, 0.0))
        if score := self._scorer.learn(sample):
            self._emit(score)
        if self.accuracy is None:
            self.readiness.add(sample)
        self._absorb_lag()
        self._young -= 1
        if self._young <= 0:
            self.report_samples()

    def report_samples(self) -> None:
        """Pass on the samples that waited while the clocks' offset settled, paired as it is now."""
        for sample, shift in self._unreported:
            moves = zip(sample.angles, sample.velocity, strict=True)
            self._emit(sample._replace(angles=[angle - shift * speed for angle, speed in moves]))
        self._unreported.clear()

    def _absorb_lag(self) -> None:
        """Move what the model has learned of the clocks' offset into the pairing."""
        clock, lag = self._pairing.clock, self.model.learner.lag
        if clock.offset is None or not lag:
            return
        clock.leave_to_model()
        if abs(lag) > _RETIME_ABOVE:
            lag = clock.shift(lag)
            self.model.learner.retime(lag)
            self.readiness.retime(lag)
            self._unreported = [(sample, shift + lag) for sample, shift in self._unreported]
