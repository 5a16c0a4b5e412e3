"""The one control loop. The node, the simulator's rig, tests and benchmarks all run this."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from arm_learning.control.errands import Errand, Errands
from arm_learning.control.events import Event, Notice
from arm_learning.control.exploring import Explorer, LostSight
from arm_learning.control.following import FollowWatch
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.health import InputHealth, Topics
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.motion import Stream, Task
from arm_learning.control.pairing import Pairing
from arm_learning.control.reaching import describe
from arm_learning.control.readiness import Accuracy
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
_STRAGGLERS = 0.3  # s in which messages from before a reset of time may still arrive
_LOOK_FIRST = 0.3  # s of both streams before anything moves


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
        self.enabled = settings.autostart
        self.state, self.reason = WAITING, "starting"
        self.stream: Stream | None = None
        #: A reason, from outside the loop, why no command may be sent.
        self.obstacle: str | None = None
        #: Counts the detected changes of tool, camera or joint.
        self.changes = 0
        self._space = FreeSpace(settings.limits, settings.keep_out)
        self._events: list[Event] = []
        self._emit = self._events.append
        self._task: Task[None] | None = None
        self._errand: Errand | None = None
        self._watch = FollowWatch(settings.joints)
        #: Why the arm holds until the user asks it to explore.
        self.halted: str | None = None
        self._has_moved = False
        self._account = ""  # of the last change; it sharpens as the arm moves
        self._now = self._deaf_until = -math.inf
        self._unhindered_since = math.inf
        self._begin_study(model)
        self.study.readiness.accuracy = accuracy

    def _begin_study(self, model: Kinematics) -> None:
        self.study = Study(self.settings, model, self.pairing, self._space, self._emit)
        self._explorer = Explorer(self._space, self.pairing, self.study)

    @property
    def model(self) -> Kinematics:
        return self.study.model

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
        if not self._advance(now) or not self.pairing.joints.add(now, stamp, names, angles):
            return False
        watched = self.stream and self.settings.encoders and self.state != HOLDING
        if watched and (problem := self._watch.problem(now, self.pairing.joints.pose or angles)):
            self._halt(now, problem)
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
        return Errands(
            self.settings, stream, self.pairing, study, study.accuracy, self._space, self._emit
        )

    def _begin(self, now: float, errand: Errand) -> None:
        if self._errand and self._errand.kind == "path":
            self._stop(now, "a new target came")
        self._errand, self._task = errand, errand.task
        self._decide(now)

    def enable(self, now: float, on: bool) -> None:
        if on and not self.enabled:
            self._has_moved = False
        if on and self.study.accuracy:
            self.halted = self.study.blocked = None
        self.enabled = on
        self._decide(now)

    def explore(self, now: float) -> str | None:
        """Clear a hold, and sweep until ready again. Returns why not, if it cannot."""
        if not self.enabled:
            return "not enabled: call ~/enable first"
        self.halted = self.study.blocked = None
        self.study.doubt()
        self._decide(now)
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
            self._halt(self._now, self.study.blocked)
        learner = self.model.learner
        if alarm := learner.alarm:
            learner.alarm, self._account = None, alarm.message
            self.changes += 1
            self.study.doubt()
            if self.settings.autostart or self.state == EXPLORING:
                self.warn(self._now, alarm.message)
            else:
                self._halt(self._now, alarm.message)
        elif learner.change and self._account not in ("", learner.change.message):
            self._account = self.warn(self._now, learner.change.message)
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
            if not moving or self.pairing.joints.pose is None:
                return None
            self.stream = stream = Stream(self.settings, self.pairing.joints.pose, now)
            self._watch, self._has_moved = FollowWatch(self.settings.joints), True
        elif now - stream.now < _SHORTEST_TICK:
            return None
        elif not moving and stream.guard.at_rest:
            self.stream = None
            return None
        else:
            self._step(stream, now)
        self._watch.commanded(now, stream.guard.position)
        return stream.guard.position

    def _step(self, stream: Stream, now: float) -> None:
        if self._task is None and self.state == EXPLORING:
            self._task = self._explorer.explore(stream)
        try:
            if not stream.step(now, self._task):
                self._task = self._errand = None
        except LostSight:
            self._task = None
        except InputError as error:
            self._stop(now, str(error))
            if self.state == EXPLORING:
                self._halt(now, str(error))

    def _advance(self, now: float) -> bool:
        """Note the time. Returns whether messages that arrive now belong to it."""
        if now < self._now - _SHORTEST_TICK:
            self.warn(now, "time went backward: starting again from the measured pose")
            self.pairing.clear()
            self.study.recent.clear()
            self._stop(now, "time went backward")
            self.stream, self._unhindered_since = None, math.inf
            self._deaf_until = now + _STRAGGLERS
        self._now = now
        return now >= self._deaf_until

    def _decide(self, now: float) -> None:
        ready = self.study.accuracy
        hindrance = self._hindrance(now)
        # A stream that is braking runs out first, so that the next starts at the measured pose.
        if hindrance or (self.stream and self.state in (WAITING, HOLDING)):
            self._unhindered_since = math.inf
        elif self.stream is None:
            self._unhindered_since = min(self._unhindered_since, now)
        if self.stream is None and not ready and now - self._unhindered_since < _LOOK_FIRST:
            hindrance = hindrance or "checking the inputs"
        if hindrance or self._unhindered_since > now:
            held = self.enabled and (self._has_moved or self.halted)
            self.state, self.reason = HOLDING if held else WAITING, hindrance or "coming to rest"
            self._stop(now, self.reason)
        elif not ready:
            if self.state != EXPLORING:
                self._stop(now, "the model is no longer ready")
            found = self.pairing.clock.offset is not None
            self.state = EXPLORING
            self.reason = self.study.readiness.shortfall if found else "finding the camera's delay"
        elif self._errand:
            self.state, self.reason = REACHING, "on the way"
        else:
            self.state, self.reason, self._task = READY, "waiting for a target", None

    def _hindrance(self, now: float) -> str | None:
        """Why the arm may not move."""
        health, ready = self.health, self.study.accuracy
        if not self.enabled:
            return "not enabled: call ~/enable"
        if problem := self.obstacle or self.halted or health.joints(now):
            return problem
        if self.stream is None:
            if box := self._space.box_around(self.angles or []):
                return f"the arm is inside keep_out box {box}: move it out by hand"
            if problem := health.starting_pose(now):
                return problem
        if ready:
            return None
        # A running sweep first goes back for the hand, in case it has only left the view.
        sweeping = self.state == EXPLORING and self._task is not None
        return health.clocks() if sweeping else health.everything(now)

    def _stop(self, now: float, why: str) -> None:
        if self._errand:
            self.warn(now, f"{self._errand.kind} dropped: {why}")
        self._task = self._errand = None

    def _halt(self, now: float, why: str) -> None:
        self.halted = f"{why}. Call ~/explore to go on"
        self.warn(now, self.halted)
        self._decide(now)

    def warn(self, now: float, text: str) -> str:
        self._emit(Notice(now, text, warning=True))
        return text
