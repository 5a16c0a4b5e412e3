"""The default method: a worn physical arm under an unknown camera, and a residual if it is needed.

`learn` itself only scores a sample and queues it. The rest is done a slice at a time.
"""

import copy
import dataclasses
import math
from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import restored, restored_size
from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Alarm, Array, State, Vector
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import changes, report, rivals, saving, wear
from arm_learning.models.physics.estimator import Estimator, Schedule
from arm_learning.models.physics.geometry import Work, finish
from arm_learning.models.physics.predictor import Predictor
from arm_learning.models.physics.samples import RestFilter, Rows, spread_out, without_repeats
from arm_learning.models.physics.suspicion import Suspicion
from arm_learning.models.physics.watch import Watch
from arm_learning.models.physics.wear import Detail

_SLICE_MS = 2.0
_FIRST_ROWS = 48
_MOST_ROWS_FOLLOWED = 20_000


class AutoLearner(Predictor):
    """Learns any serial arm from its joint limits and samples alone."""

    #: The latest account of the last change. Unlike `alarm`, it sharpens as more samples come.
    change: Alarm | None = None

    def __init__(self, limits: Array, options: ModelOptions) -> None:
        super().__init__(limits, options)
        if options.dims < 2:
            raise InputError(
                f"{options.method} needs hands of 2 or 3 coordinates; for one, use polynomial"
            )
        Coupling.parse(options.coupled, len(limits))
        self._estimator = self._make_estimator()
        self._watch = Watch(self._estimator, self._report)
        self._rest = RestFilter(limits)
        self._still = [0.0] * len(limits)
        self._job: Work[None] | None = None
        self._queue: list[list[float]] = []
        # What a save must hold in place of the job in hand: the state from before it.
        self._before_job: tuple[Schedule, Rows, list[list[float]]] | None = None
        self._suspicion = Suspicion(self._excess)
        self._width = 3 * len(limits) + options.dims
        self._block = self._estimator.block
        self._usual_miss = math.inf
        # Samples are stored as if `retime` had never been called, which leaves a job undisturbed.
        self._retimed = 0.0

    def learn(
        self, angles: Vector, hand: Vector, direction: Vector, velocity: Vector | None
    ) -> None:
        if velocity is None:
            row = [*angles, *direction, *self._still, *hand]
        else:
            retimed = self._retimed
            stored = [
                angle + retimed * speed for angle, speed in zip(angles, velocity, strict=True)
            ]
            row = [*stored, *direction, *velocity, *hand]
        if self._rest.admits(angles):
            self._queue.append(row)
        if self._suspicion.add(row) or self._job or len(self._queue) >= self._block:
            self._work()
        elif self._watch.unanswered:
            self._dismiss_if_calm()

    def refine(self) -> bool:
        """Use an idle moment for one slice of work. False if there was none worth doing."""
        if self._job or self._suspicion.aroused or 4 * len(self._queue) >= self._block:
            self._work()
            return True
        return False

    def fit(self, angles: Array, hands: Array, directions: Array, velocities: Array | None) -> None:
        joints, sliding = len(self.limits), self.options.prismatic
        speeds = np.zeros_like(angles) if velocities is None else velocities
        spans = wear.working_spans(self.limits, sliding, angles)
        if (spans != self.limits).any():
            directions = wear.across_seams(
                wear.Wear(spans, sliding, Detail.IDEAL), angles, directions
            )
        rows = np.hstack([angles + self._retimed * speeds, directions, speeds, hands])
        self._catch_up()
        before = self.state()
        if (
            self._estimator.schedule.established
        ):  # The first rows show if the arm has changed since.
            self._stream(rows[:_FIRST_ROWS])
            rows = rows[_FIRST_ROWS:]
        if not len(rows):
            return
        rows = without_repeats(rows, joints)
        rows = rows[self._rest.admits_many(rows[:, :joints])]
        self._watch.forget()
        with np.errstate(all="ignore"):
            finish(self._estimator.update_many(rows))
        self._publish()
        if self.fitted and joints <= 3 and rivals.may_span_a_change(self.fitted, rows):
            self._follow_change(before, rows)

    def _stream(self, rows: Array) -> None:
        for row in rows.tolist():
            if self._rest.admits(row[: len(self.limits)]):
                self._queue.append(row)
            if self._suspicion.add(row) or len(self._queue) >= self._block:
                self._work(math.inf)
        self._catch_up()

    def _follow_change(self, before: State, rows: Array) -> None:
        """Go through the rows in order instead, and keep that model if it finds a real change."""
        follower = type(self)(self.limits, self.options)
        follower.restore(before)
        follower._stream(rows[spread_out(len(rows), _MOST_ROWS_FOLLOWED)])
        newest = rows[-_FIRST_ROWS // 2 :]
        if follower.change and follower.fitted and self.fitted:
            ours, theirs = (
                rivals.typical_miss(fit, newest) for fit in (self.fitted, follower.fitted)
            )
            if theirs < ours / 2:
                self.restore(follower.state())
                self.alarm = self.change = follower.change

    def retime(self, seconds: float) -> None:
        self._retimed += seconds
        self._estimator.first_lag = self._retimed
        self.lag -= seconds

    def reopen(self) -> None:
        self._catch_up()
        self._watch.forget()
        if (fit := self._estimator.fit) is not None:
            self._estimator.adopt(finish(changes.after_drift(fit)), established=False)
            self._suspicion.clear()
            self._publish()

    def reopen_lag(self) -> None:
        """The hands are paired by a new clock offset, so the lag is unknown again."""
        self._catch_up()
        self._watch.forget()
        if self._estimator.fit is not None:
            self._estimator.fit = finish(changes.with_new_lag(self._estimator.fit))
            self._retimed = self._estimator.first_lag = 0.0
            if not self._watch.unanswered:
                self._suspicion.clear()
            self._publish()

    def uncertainty(self, angles: Array, directions: Array | None = None) -> Array:
        unanswered = self._watch.unanswered * self.fitted.model.scale if self.fitted else 0.0
        return np.hypot(super().uncertainty(angles, directions), unanswered)

    def prior_hands(self, angles: Array, directions: Array) -> tuple[Array, Array] | None:
        if (fit := self.fitted) is None:
            return None
        model, prior = fit.model, fit.prior
        images, slopes = model.by_values(fit.values, angles, directions, None)
        images = images + np.tensordot((prior.centre - fit.values) * (prior.usual > 0), slopes, 1)
        departures = model.scale * np.maximum(prior.spreads, prior.usual)[:, None, None] * slopes
        departures[model.parts[3]] = 0.0  # the residual would explain anything
        return model.origin + model.scale * images, departures

    def parameters(self) -> dict[str, Any]:
        if self.fitted is None:
            poses = len(self._estimator.unfitted) + len(self._queue)
            return report.too_few_poses(poses, len(self.limits), self.options.dims)
        described = {**report.describe(self.fitted, self.limits), "lag": self.lag}
        return {**described, "last_change": self.change.message} if self.change else described

    def state(self) -> State:
        estimator = self._estimator
        schedule, unfitted, taken = self._before_job or (estimator.schedule, estimator.unfitted, [])
        state = {
            "fit": None if self.fitted is None else saving.fit_state(self.fitted),
            "schedule": dataclasses.asdict(schedule),
            "unfitted": unfitted,
            "queue": np.reshape(taken + self._queue, (-1, self._width)),
            "suspicion": self._suspicion.state(self._width),
            "rest": self._rest.state(),
            "retimed": self._retimed,
        }
        return copy.deepcopy(state)

    def restore(self, state: State) -> None:
        estimator, width = self._estimator, self._width
        if state["fit"] is not None:
            estimator.fit = saving.fit_from_state(self.limits, self.options, state["fit"])
        counts = {name: int(restored_size(count)) for name, count in state["schedule"].items()}
        established = bool(counts.pop("established") and estimator.fit)
        estimator.schedule = Schedule(established=established, **counts)
        estimator.unfitted = restored(state["unfitted"], (-1, width))
        self._queue = restored(state["queue"], (-1, width)).tolist()
        self._retimed = estimator.first_lag = float(restored(state["retimed"], ()))
        self._suspicion.restore(state["suspicion"], width)
        self._rest.restore(state["rest"])
        self._publish()

    def _make_estimator(self) -> Estimator:
        return Estimator(self.limits, self.options, Detail.RICH)

    def _excess(self, row: list[float]) -> float:
        """A sample's squared miss, over its expected value."""
        if self.fitted is None:
            return 0.0
        joints, lag = len(self._still), self.lag + self._retimed
        pose, speeds = row[:joints], row[2 * joints : 3 * joints]
        if lag:
            pose = [angle - lag * speed for angle, speed in zip(pose, speeds, strict=True)]
        miss = math.dist(row[3 * joints :], self.predict_one(pose, row[joints : 2 * joints]))
        miss /= self._usual_miss
        return miss * miss

    def _work(self, milliseconds: float = _SLICE_MS) -> None:
        job, self._job = self._job or self._learn_queue(), None
        try:
            with np.errstate(all="ignore"):  # A trial step may overflow; it is then not taken.
                for spent in job:
                    milliseconds -= spent
                    if milliseconds < 0:
                        self._job = job
                        return
        except np.linalg.LinAlgError:  # An arm may be moving on this model: keep the last good one.
            self._estimator.fit = self.fitted and self.fitted.copy()
        self._before_job = None

    def _dismiss_if_calm(self) -> None:
        if self._watch.unanswered and self._suspicion.is_calm:
            self._watch.withdraw()

    def _learn_queue(self) -> Work[None]:
        estimator, queue, suspicion = self._estimator, self._queue, self._suspicion
        self._dismiss_if_calm()
        self._before_job = dataclasses.replace(estimator.schedule), estimator.unfitted, queue
        self._queue, surprised = [], suspicion.aroused
        if surprised:
            suspects, is_new_run = suspicion.hand_over()
            if estimator.schedule.established and (
                yield from self._watch.investigate(np.array(suspects), is_new_run)
            ):
                self._publish()
                suspicion.clear()
                self._rest.renew()
                return
        if self._watch.awaits_motion:
            return
        if queue or (surprised and not estimator.schedule.established):
            yield from estimator.update(np.array(queue).reshape(-1, self._width), surprised)
            self._publish()
            yield from self._watch.review()
            self._publish()

    def _catch_up(self) -> None:
        self._work(math.inf)  # the job in hand,
        self._work(math.inf)  # and what was queued meanwhile

    def _publish(self) -> None:
        fit, self._block = self._estimator.fit, self._estimator.block
        self._before_job = None
        schedule = self._estimator.schedule
        self._suspicion.is_hasty = not schedule.established and schedule.seen > 12
        if fit is None or (self.fitted and self.fitted.values is fit.values):
            return
        if not math.isfinite(fit.values.sum() + fit.root.sum() + fit.scatter):
            self._estimator.fit = self.fitted and self.fitted.copy()
            return
        self.publish(fit)
        self.lag = float(fit.values[0]) - self._retimed
        noise = max(fit.scatter, changes.LEAST_MISS) * fit.model.scale
        self._usual_miss = math.sqrt(self.options.dims) * noise

    def _report(self, alarm: Alarm | None, is_new: bool) -> None:
        self.change = alarm
        if alarm and (is_new or self.alarm is not None):
            self.alarm = alarm
