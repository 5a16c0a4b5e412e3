"""The learning half of the loop: paired samples in; a model, its curves and its readiness out."""

import math
from collections import deque
from collections.abc import Callable, Iterator

from arm_learning.control.agreement import Agreement
from arm_learning.control.budget import ExplorationBudget
from arm_learning.control.events import Event, Notice, Sample
from arm_learning.control.following import STICTION, SightWatch
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.pairing import Pairing
from arm_learning.control.readiness import Accuracy, Readiness
from arm_learning.control.scoring import Scorer
from arm_learning.control.screening import Models, Screen
from arm_learning.control.visibility import Visibility
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Alarm, State, Vector

_RETIME_ABOVE = 0.0005  # s
_MOST_JOINTS_ON_A_ROUGH_CLOCK = 12
_SETTLING_SAMPLES = 100
_SCREENED_AT_ONCE = 60  # frames: one slice of work
# Frames of motion before the first look back, which is about the first model, and between the last.
_FIRST_REVIEW, _RAREST_REVIEW = 40, 200
_ANYTHING = "the tool, the camera or a joint may have changed"
_BLENDED = 2.0  # times the noise that a model stated when it was ready
_MOST_RESTARTS = 2  # more alarms than this in one series are no coincidence
_SAME_PLACE = 0.05  # rad: what a resting arm may sag or be nudged by
_SAME_POSE = 0.003  # rad
_SURELY_MOVED = 30.0  # noises: even a young model is seldom that wrong about a short way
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
        self._last_time = -math.inf
        self._screen, self._models = Screen(pairing), Models.around(model)
        #: What a model is learned again from. None once it has been ready: it is then worth more.
        self._first_state: State | None = model.state()
        self._job: Iterator[None] | None = None
        self._moved, self._next_review = 0, _FIRST_REVIEW
        self._agreement: Agreement | None = None
        self._change = model.learner.change
        self._alarmed_at: Vector | None = None  # the pose, for as long as the arm stays there
        self._ready_noise = math.inf  # as the model stated it, when it was last ready
        self.doubt()

    def doubt(self) -> None:
        """Leave readiness, which must be earned again over the whole range."""
        self.readiness = self._new_readiness()
        self._budget = ExplorationBudget(self._space.span)
        self._alarmed_at, self._expected_noise = None, self._ready_noise

    def heed_alarm(self, now: float) -> None:
        """As `doubt`, but with no more motion granted. Until the arm moves, it may prove false."""
        if self.accuracy and self.recent:
            self._alarmed_at = self.recent[-1].angles
            self._screen.forget_frames()
        self.readiness = self._new_readiness()
        self._budget.restart(now)
        self._expected_noise = self._ready_noise

    def _new_readiness(self) -> Readiness:
        return Readiness(self._space, self.visibility, self._settings.tolerance)

    def dead_end(self, now: float) -> str | None:
        """Call it while the arm explores. Returns why that must end, if it must."""
        self._budget.spend(now, self._pairing.joints.pose or [])
        readiness, restarts = self.readiness, self._budget.restarts
        if self.accuracy or not (readiness.dead_end or self._budget.is_spent):
            return None
        cause = self._screen.fault
        if cause is None and restarts > _MOST_RESTARTS:
            cause = (
                f"the hand has jumped away from the model {restarts} times: the tracker may "
                "follow a look-alike, or the marker, the camera or a joint may be loose"
            )
        if cause is None:
            return readiness.cannot_learn(self.model.method)
        return f"exploring is given up, since {cause}"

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
        reviewing, worked = self._job, self._work()
        learner = self.model.learner
        if learner.change is not self._change:
            # A second change, soon after the first, comes as a new account of it and with no alarm.
            self._change = learner.change
            if learner.change and not learner.alarm and self.readiness.has_jumped(self.model):
                if self.accuracy:
                    learner.alarm = learner.change
                else:
                    self.readiness = self._new_readiness()
        if learner.alarm and self._first_state and self._knew_offset and not reviewing:
            # A young model may only have been misled by the tracker.
            self._job, learner.alarm = self._review(learner.alarm), None
        return worked

    def _work(self) -> bool:
        pairing, screen = self._pairing, self._screen
        pairing.joints.directions.adapt(self.model.learner.travel)
        busy = self._job or screen.has_passed or self._is_recovering
        if pairing.clock.offset is None:
            self._job = None  # a review ends with the clock that it began on
        elif self._moved >= self._next_review and not busy:
            self._job = self._review()
        if self._job:
            if next(self._job, True):
                self._job = None
            return True
        if self.accuracy is None and self.readiness.due:
            self._judge()
            return True
        if self._knew_offset != (pairing.clock.offset is not None):
            self._knew_offset = not self._knew_offset
            if self._knew_offset:
                self.model.learner.reopen_lag()
                self._young = _SETTLING_SAMPLES
            else:
                screen.forget_clock()
            if self._knew_offset and self.accuracy:  # It would take a filter's blur for a change.
                self._screen_more()
                self._job = self._review()
                return True
        if screen.has_passed:
            self._take(screen.take())
            return True
        return (
            self._screen_more()
            or pairing.clock.search(pairing.camera.noise)
            or self.model.learner.refine()
        )

    def _judge(self) -> None:
        """A model that was once better may now be a blend of two arms: reopen it, once."""
        tracker, learner, earlier = self._screen.quality, self.model.learner, self._expected_noise
        blended = learner.noise > _BLENDED * max(earlier, tracker.noise)
        if blended and self.readiness.is_overdue:
            learner.reopen()
            self.readiness, self._expected_noise = self._new_readiness(), math.inf
        else:
            self.readiness.judge(self.model, tracker)

    @property
    def _is_recovering(self) -> bool:
        """The arm has changed, not the tracker. A model in flux would blame its delay or filter."""
        return self._budget.restarts > 0 and self._first_state is None and self.accuracy is None

    @property
    def _least_noise(self) -> float:
        return self.readiness.least_noise or self._pairing.camera.noise

    def _screen_more(self) -> bool:
        samples: list[Sample] = []
        while len(samples) < _SCREENED_AT_ONCE and not self.awaits_clock:
            if not (sample := self._pairing.next_sample(self._screen.wait)):
                break
            samples.append(sample)
            if not self._settings.encoders:
                self._look_for_block(sample)
        if samples:
            self._screen.add(samples, self._models, self._least_noise)
        return bool(samples)

    def _take(self, sample: Sample) -> None:
        self.recent.append(sample)
        self.visibility.saw(sample.angles)
        checks_model = self._check(sample)
        repeats = self._repeats_a_pose(sample)
        self._moved += not repeats
        if (repeats and not checks_model) or self._repeats_noise(sample):
            return
        if self._settings.encoders:
            self._learn(sample)
        else:
            self._watch(sample)

    def _check(self, sample: Sample) -> bool:
        """Test a ready model, or one that an alarm has put in doubt. True if it should see this."""
        accuracy, learner = self.accuracy, self.model.learner
        if accuracy and not (self._agreement and self._agreement.accuracy is accuracy):
            self._agreement, self._first_state = Agreement(accuracy, self._space.span), None
            self._alarmed_at, self._ready_noise = None, learner.noise
        if self._alarmed_at and math.dist(sample.angles, self._alarmed_at) > _SAME_PLACE:
            self._alarmed_at = None
        agreement = self._agreement
        if agreement is None or self.blocked or not (accuracy or self._alarmed_at):
            return False
        miss = math.dist(self._scorer.predict(sample), sample.hand)
        if accuracy:
            if agreement.is_lost(sample.time, miss):
                text = f"the hand is seen {miss:.3g} from where the model has it"
                learner.alarm = Alarm("unknown", f"{text}: {_ANYTHING}")
            elif agreement.has_drifted(sample.angles, miss):
                learner.reopen()
                text = "the hand is a little off wherever it goes"
                learner.alarm = learner.change = Alarm("unknown", f"{text}: {_ANYTHING}")
            # Only a physical learner waits for a second pose before it believes a miss.
            return self._models.physical is self.model or not agreement.is_clear(miss)
        if agreement.is_back(sample.time, miss) and learner.change is None:
            self.readiness.accuracy, self._agreement = agreement.accuracy, None
            text = "the hand is back where the model has it, so the model is ready again"
            self._emit(Notice(sample.time, text, warning=False))
        return not agreement.is_clear(miss)

    def _review(self, alarm: Alarm | None = None) -> Iterator[None]:
        """Look back over the samples. If they misled a young model, learn the right ones afresh.

        If they did not, its `alarm` stands.
        """
        pause = min(max(self._moved // 3, _FIRST_REVIEW // 2), _RAREST_REVIEW)
        self._next_review = self._moved + pause
        samples = yield from self._screen.review(
            self._models, self._least_noise, bool(self.accuracy)
        )
        if samples is None or self._first_state is None or self.accuracy:
            self.model.learner.alarm = alarm or self.model.learner.alarm
            return
        model, readiness = type(self.model).from_state(self._first_state), self._new_readiness()
        model.learner.reopen_lag()
        models = Models.around(model)
        for sample in samples:
            if not (self._repeats_a_pose(sample) or self._repeats_noise(sample)):
                model.learn(sample.angles, sample.hand, sample.direction, sample.velocity)
                models.teach_physical(sample)
                readiness.add(sample)
                yield
            if readiness.due:
                readiness.judge(model, self._screen.quality._replace(objection="learning again"))
                yield
        while model.learner.refine():
            yield
        model.samples, model.learner.alarm = self.model.samples, None
        self.model = self._scorer.model = model
        self._models, self.readiness = models, readiness
        # A better model judges the samples better in turn.
        self._next_review = self._moved + pause // 3

    def _repeats_a_pose(self, sample: Sample) -> bool:
        """Such frames can check a ready model, but teach a young one nothing."""
        if self._last_pose and math.dist(sample.angles, self._last_pose) < _SAME_POSE:
            return True
        self._last_pose = sample.angles
        return False

    def _repeats_noise(self, sample: Sample) -> bool:
        """Smoothed frames share their noise, and all of them would make the model too sure."""
        if 0 < sample.time - self._last_time < self._screen.spacing:
            return True
        self._last_time = sample.time
        return False

    def _look_for_block(self, sample: Sample) -> None:
        """Before the screening, which would hold these very frames back."""
        noise, stiction = self._pairing.camera.noise, STICTION
        clearly = _SURELY_MOVED * noise
        if self.accuracy:
            noise, stiction = self.accuracy.noise, STICTION / 2
            clearly = max(10 * noise, 0.03 * self.accuracy.size)
        if problem := self._sight.problem(sample, noise, clearly, stiction):
            self.blocked = problem

    def _watch(self, sample: Sample) -> None:
        """A blocked arm's commanded angles are false labels: keep them from the model."""
        self._watched.append(sample)
        if self.blocked:
            self._watched.clear()
        wait = max(_WATCHED_FOR, 0.0 if self.accuracy else sample.time - self._sight.still_since)
        while self._watched and not 0 <= sample.time - self._watched[0].time <= wait:
            self._learn(self._watched.popleft())

    def _learn(self, sample: Sample) -> None:
        self._unreported.append((sample, 0.0))
        if score := self._scorer.learn(sample):
            self._emit(score)
        self._models.teach_physical(sample)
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
        if clock.offset is None or not lag or self._is_recovering:
            return
        clock.leave_to_model()
        if abs(lag) > _RETIME_ABOVE:
            lag = clock.shift(lag)
            self.model.learner.retime(lag)
            self.readiness.retime(lag)
            self._unreported = [(sample, shift + lag) for sample, shift in self._unreported]
