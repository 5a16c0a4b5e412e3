"""The one control loop. The node, the simulator's rig, tests and benchmarks all run this."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from arm_learning.control.drive import Drive
from arm_learning.control.errands import Errand, Errands
from arm_learning.control.events import Event, Notice
from arm_learning.control.exploring import Explorer, LostSight
from arm_learning.control.following import HAND_STILL, NotFollowing
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.health import InputHealth, Topics
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.pairing import Pairing
from arm_learning.control.permission import LONGEST_HOLD, Permission
from arm_learning.control.readiness import Accuracy
from arm_learning.control.routes import describe
from arm_learning.control.sensing import Senses
from arm_learning.control.stamps import STALE_SECONDS
from arm_learning.control.stream import Stream, Task
from arm_learning.control.study import Study
from arm_learning.errors import InputError
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector

WAITING, EXPLORING, READY, REACHING, HOLDING = (
    "waiting",
    "exploring",
    "ready",
    "reaching",
    "holding",
)
_SHORTEST_TICK = 0.002  # s
_STRAGGLERS = 0.3  # s in which messages from before a freeze, or a reset of time, may still arrive
_LOOK_FIRST = 0.3  # s of both streams before anything moves
_TAKE_UP = 1.0  # s in which an unknown load is found and taken up


class Loop:
    """Call `on_*` as messages come, `tick` at 100 Hz, and `work` in the time that is left.

    A model that was ready when it was saved resumes with its `accuracy`.
    """

    def __init__(
        self,
        settings: LoopSettings,
        model: Kinematics,
        accuracy: Accuracy | None = None,
        topics: Topics | None = None,
    ) -> None:
        self.settings = settings
        self.drops: Counter[str] = Counter()
        self.pairing = Pairing(settings, settings.dims, self.drops)
        self.health = InputHealth(self.pairing, topics or Topics())
        self.drive = Drive(settings)
        #: The share of its speed that the arm's own controller allows just now.
        self.speed_scale = 1.0
        self.state, self.reason = WAITING, "starting"
        #: A reason, from outside the loop, why no command may be sent.
        self.obstacle: str | None = None
        #: Counts the detected changes of tool, camera or joint.
        self.changes = 0
        self._space = FreeSpace(settings.limits, settings.keep_out)
        self._events: list[Event] = []
        self._emit = self._events.append
        self._task: Task[None] | None = None
        self._errand: Errand | None = None
        self._permission = Permission(settings.autostart)
        self._backing_off = self._ending_sweep = False
        #: Why the arm holds until the user asks it to explore.
        self.halted: str | None = None
        self._account = ""  # of the last change; it sharpens as the arm moves
        self._now = self._deaf_until = -math.inf
        self._interruption = ""
        self._unhindered_since = math.inf
        self._begin_study(model)
        self.study.readiness.accuracy = accuracy

    def _begin_study(self, model: Kinematics) -> None:
        self.study = Study(self.settings, model, self.pairing, self._space, self._emit)
        self._explorer = Explorer(self._space, self.pairing, self.study, self.settings.encoders)

    @property
    def model(self) -> Kinematics:
        return self.study.model

    @property
    def stream(self) -> Stream | None:
        return self.drive.stream

    @property
    def _senses(self) -> Senses:
        return Senses(self.pairing, self.study, self.settings.encoders)

    @property
    def enabled(self) -> bool:
        return self._permission.enabled

    @property
    def angles(self) -> list[float] | None:
        return self.pairing.joints.pose

    @property
    def target(self) -> Array | None:
        return self._errand.target if self._errand else None

    def predicted_hand(self) -> list[float]:
        """Where the hand is now, by the model and the last joint state. NaN with no model."""
        joints = self.pairing.joints
        return self.model.forward(joints.pose or [], joints.direction).tolist()

    def take_events(self) -> list[Event]:
        events = self._events.copy()
        self._events.clear()
        return events

    def on_joints(self, now: float, stamp: float, names: Sequence[str], angles: Vector) -> bool:
        """Returns whether the message gave a new pose."""
        joints = self.pairing.joints
        if not self._advance(now) or not joints.add(now, stamp, names, angles):
            return False
        moving = self.state not in (WAITING, HOLDING)
        problem = self.drive.measured(now, joints, busy=moving and self._task is not None)
        if problem and moving:
            self._back_off(str(problem))
        return True

    def on_hand(self, now: float, stamp: float, position: Vector) -> None:
        if self._advance(now):
            self.pairing.add_hand(now, stamp, position)

    def on_target(self, now: float, target: Vector) -> str | None:
        """Start reaching. Returns why not, if the target is refused; nothing changes then."""
        point = np.array(target[: self.settings.dims], dtype=float)
        try:
            self._begin(now, self._errands(point, (READY, REACHING)).reach(point))
        except InputError as error:
            return self.warn(now, f"target {describe(point)} refused: {error}")
        return None

    def on_path(self, now: float, points: Sequence[Vector]) -> str | None:
        """Start following a hand path. Returns why not, if it is refused."""
        path = np.array([point[: self.settings.dims] for point in points], dtype=float)
        try:
            self._begin(now, self._errands(path, (READY,)).follow(path))
        except InputError as error:
            return self.warn(now, f"path refused: {error}")
        return None

    def _errands(self, points: Array, states: tuple[str, ...]) -> Errands:
        stream, study = self.stream, self.study
        if not points.size or not np.isfinite(points).all():
            raise InputError("it is not finite" if points.size else "it is empty")
        if self.state not in states or stream is None or study.accuracy is None:
            raise InputError(f"the arm is not ready but {self.state} ({self.reason})")
        known = self.pairing, study, study.accuracy, self._space
        return Errands(self.settings, stream, self.drive.watch, *known, self._emit)

    def _begin(self, now: float, errand: Errand) -> None:
        if self._errand and self._errand.kind == "path":
            self._stop(now, "a new target came")
        self._errand, self._task = errand, errand.task
        self._decide(now)

    def enable(self, now: float, on: bool) -> str | None:
        """Returns why not, if the arm cannot be enabled."""
        if not on:
            self._permission.withdraw()
        elif refusal := self._grant(now):
            return refusal
        elif self.study.accuracy:
            self.halted = self.study.blocked = None
        self._decide(now)
        return None

    def explore(self, now: float) -> str | None:
        """Clear a hold, and sweep until ready again. Returns why not, if it cannot."""
        if refusal := self._grant(now) if self.enabled else "not enabled: call ~/enable first":
            return refusal
        self.halted = self.study.blocked = None
        self.study.doubt()
        self._decide(now)
        return None

    def _grant(self, now: float) -> str | None:
        if not self._advance(now):
            return self.warn(now, f"refused, since the request may be old: {self._interruption}")
        if not (self.stream or self.health.joints(now)) and (problem := self._misplaced()):
            return self.warn(now, f"not enabled: {problem}")
        self._permission.grant(now)
        return None

    def reset(self, now: float, model: Kinematics) -> None:
        """Start again with a fresh `model`."""
        self._begin_study(model)
        self._stop(now, "the model was reset")
        if self.enabled and not self.settings.autostart:
            self._halt(now, "the model was reset")
        self._decide(now)

    def work(self) -> bool:
        """Do one short piece of learning. Returns whether there was any to do."""
        worked = not self.health.clocks() and self.study.work()
        if self.study.blocked and not self.halted:
            self._back_off(self.study.blocked)
        learner = self.model.learner
        if alarm := learner.alarm:
            learner.alarm, self._account = None, alarm.message
            self.changes += 1
            self.study.heed_alarm(self._now)
            if self.state != EXPLORING and self._senses.stuck_at():
                self._back_off(HAND_STILL)
            elif self.settings.autostart or self.state == EXPLORING:
                self.warn(self._now, alarm.message)
            else:
                self._halt(self._now, alarm.message)
        elif learner.change and self._account not in ("", learner.change.message):
            self._account = self.warn(self._now, learner.change.message)
        if self.state == EXPLORING and (dead_end := self.study.dead_end(self._now)):
            self._halt(self._now, dead_end)
        return worked

    def tick(self, now: float) -> list[float] | None:
        """The command to send now, if any."""
        self._advance(now)
        if not self.pairing.camera.sees(now):
            self.pairing.flush()
            self.study.report_samples()
        self._decide(now)
        stream, moving = self.stream, self.state not in (WAITING, HOLDING)
        if stream is None:
            if not moving or self.angles is None:
                return None
            stream = self.drive.start(now, self.angles)
            inside = self.settings.clipped(self.angles) == self.angles
            if self.state == READY and inside and not self.drive.setpoint.is_known:
                self._task = stream.hold(_TAKE_UP)
        elif now - stream.now < _SHORTEST_TICK:
            return None
        elif not (moving or self._backing_off) and stream.guard.at_rest:
            self.drive.stream = None
            return None
        else:
            self._step(stream, now)
        if moving:
            self._permission.use(now)
        return self.drive.commanded(stream)

    def _step(self, stream: Stream, now: float) -> None:
        if self._task is None and self.state == EXPLORING:
            self._task = self._explorer.explore(stream)
        try:
            if not stream.step(now, self._task, self.speed_scale):
                if self._ending_sweep:
                    self.state = READY
                self._errand = None
                self._stop(now, "")
                self._decide(now)
        except LostSight:
            self._task = None
        except NotFollowing as problem:
            self._back_off(str(problem))
        except InputError as error:
            self._stop(now, str(error))
            if self.state == EXPLORING:
                self._halt(now, str(error))

    def _back_off(self, why: str) -> None:
        self._halt(self._now, why)
        if self.stream:
            self._task = self.drive.back_off(self.stream, self._senses.pose)
            self._backing_off = True

    def _come_to_rest(self, stream: Stream) -> Task[None]:
        yield from stream.stop()
        yield from self._senses.settle(stream)

    def _advance(self, now: float) -> bool:
        """Note the time. Returns whether messages that arrive now belong to it."""
        stream, pause, self._now = self.stream, now - self._now, now
        if pause < -_SHORTEST_TICK:
            self.pairing.clear()
            self.study.recent.clear()
            self._interrupt(now, "time went backward")
        elif pause > STALE_SECONDS and self.angles:
            # The arm has stopped by itself, and what has queued up meanwhile is out of date.
            why = f"the learner was frozen for {pause:.1f} s; is the computer overloaded?"
            self._lapse(now, why)
            if pause > LONGEST_HOLD or (stream and not stream.guard.at_rest):
                self._interrupt(now, why)
        return now >= self._deaf_until

    def _interrupt(self, now: float, why: str) -> None:
        self._interruption = self.warn(now, why)
        self._stop(now, why)
        self.drive.stream = None  # with no braking, since the arm has stopped by itself
        self._unhindered_since, self._deaf_until = math.inf, now + _STRAGGLERS

    def _lapse(self, now: float, hindrance: str) -> None:
        if not self.halted and (why := self._permission.lapses(now, hindrance)):
            self.warn(now, why)

    def _decide(self, now: float) -> None:
        ready, stream = self.study.accuracy, self.stream
        hindrance = self._hindrance(now)
        # A stream that is braking runs out first, so that the next starts from an arm at rest.
        if hindrance or (stream and self.state in (WAITING, HOLDING)):
            self._unhindered_since = math.inf
        elif stream is None:
            self._unhindered_since = min(self._unhindered_since, now)
        if stream is None and not ready and now - self._unhindered_since < _LOOK_FIRST:
            hindrance = hindrance or "checking the inputs"
        if hindrance or self._unhindered_since > now:
            self._hold(now, hindrance or "coming to rest")
        elif not ready:
            if self.state != EXPLORING or self._ending_sweep:
                self._stop(now, "the model is no longer ready")
            found = self.pairing.clock.offset is not None
            self.state = EXPLORING
            self.reason = self.study.readiness.shortfall if found else "finding the camera's delay"
        elif self.state == EXPLORING and stream:
            if not self._ending_sweep:
                self._task, self._ending_sweep = self._come_to_rest(stream), True
            self.reason = "coming to rest"
        elif self._errand:
            self.state, self.reason = REACHING, "on the way"
        else:
            self.state, self.reason = READY, "waiting for a target"

    def _hold(self, now: float, why: str) -> None:
        self._lapse(now, why)
        permission = self._permission
        held = permission.enabled and (permission.used or self.halted)
        self.state, self.reason = HOLDING if held else WAITING, permission.lapsed or why
        if self.obstacle or not self._backing_off:
            self._stop(now, why)

    def _hindrance(self, now: float) -> str | None:
        """Why the arm may not move."""
        health, ready = self.health, self.study.accuracy
        if self._permission.lapsed or not self.enabled:
            return self._permission.lapsed or "not enabled: call ~/enable"
        if now < self._deaf_until:
            return self._interruption
        if problem := self.obstacle or self.halted or health.joints(now):
            return problem
        if self.stream is None and (problem := self._misplaced() or health.starting_pose(now)):
            return problem
        if ready:
            return None
        # A running sweep first goes back for the hand, in case it has only left the view.
        sweeping = self.state == EXPLORING and self._task is not None
        return health.clocks() if sweeping else health.everything(now)

    def _misplaced(self) -> str | None:
        pose = self.angles or []
        if box := self._space.box_around(pose):
            return f"the arm is inside keep_out box {box}: move it out by hand"
        return self.settings.outside(pose)

    def _stop(self, now: float, why: str) -> None:
        if self._errand:
            self.warn(now, f"{self._errand.kind} dropped: {why}")
        self._task = self._errand = None
        self._backing_off = self._ending_sweep = False

    def _halt(self, now: float, why: str) -> None:
        self.halted = f"{why}. Call ~/explore to go on"
        self.warn(now, self.halted)
        self._decide(now)

    def warn(self, now: float, text: str) -> str:
        self._emit(Notice(now, text, warning=True))
        return text
