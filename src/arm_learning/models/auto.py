"""The default method: a worn physical arm under an unknown camera, and a residual if it is needed.

`learn` itself only scores a sample and queues it. The rest is done a slice at a time.
"""

import dataclasses
import math
from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Alarm, Array, State, Vector
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics import changes, report, saving
from arm_learning.models.physics.estimator import Estimator, Schedule
from arm_learning.models.physics.geometry import Work, finish
from arm_learning.models.physics.predictor import Predictor
from arm_learning.models.physics.samples import RestFilter, without_repeats
from arm_learning.models.physics.watch import Watch
from arm_learning.models.physics.wear import Detail

_SLICE_MS = 2.0
# A cumulative sum of squared misses, each in units of its expected value.
_MISS_ALLOWANCE = 2.5
_MISS_CAP = 7.5
_SUSPICIOUS = 16.0  # four clear misses in a row
_MOST_SUSPECTS = 16


class AutoLearner(Predictor):
    """Learns any serial arm from its joint limits and samples alone."""

    most_detail = Detail.RICH
    #: The latest account of the last change. Unlike `alarm`, it sharpens as more samples come.
    change: Alarm | None = None

    def __init__(self, limits: Array, options: ModelOptions) -> None:
        super().__init__(limits, options)
        if options.dims < 2:
            raise InputError(
                f"{options.method} needs hands of 2 or 3 coordinates; for one, use polynomial"
            )
        Coupling.parse(options.coupled, len(limits))
        self._estimator = Estimator(limits, options, self.most_detail)
        self._watch = Watch(self._estimator, self._report)
        self._rest = RestFilter(limits)
        self._still = [0.0] * len(limits)
        self._job: Work[None] | None = None
        self._queue: list[list[float]] = []
        self._suspects: list[list[float]] = []
        self._suspicion = 0.0
        self._block = 1
        self._per_squared_miss = 0.0
        # Samples are stored as if `retime` had never been called, which leaves a job undisturbed.
        self._retimed = 0.0

    def learn(
        self, angles: Vector, hand: Vector, direction: Vector, velocity: Vector | None
    ) -> None:
        pose = angles
        if velocity is None:
            row = [*angles, *direction, *self._still, *hand]
        else:
            lag, retimed = self.lag, self._retimed
            pose = [angle - lag * speed for angle, speed in zip(angles, velocity, strict=True)]
            stored = [
                angle + retimed * speed for angle, speed in zip(angles, velocity, strict=True)
            ]
            row = [*stored, *direction, *velocity, *hand]
        if self._rest.admits(angles):
            self._queue.append(row)
        if self.fitted is not None:
            miss = math.dist(hand, self.predict_one(pose, direction))
            excess = miss * miss * self._per_squared_miss - _MISS_ALLOWANCE
            if excess > 0 or self._suspicion:
                self._suspect(row, excess)
        if self._job or len(self._queue) >= self._block or self._suspicion > _SUSPICIOUS:
            self.refine()

    def refine(self) -> bool:
        """Do one slice of the work in hand, or learn what is queued. False if there was none."""
        if self._job is None:
            if 4 * len(self._queue) < self._block and self._suspicion <= _SUSPICIOUS:
                return False
            self._job = self._learn_queue()
        spent = 0.0
        job, self._job = self._job, None
        for milliseconds in job:
            spent += milliseconds
            if spent > _SLICE_MS:
                self._job = job
                break
        return True

    def fit(self, angles: Array, hands: Array, directions: Array, velocities: Array | None) -> None:
        self._catch_up()
        # An arm that is already known may have changed since, which the first rows will show.
        checked = 48 if self._estimator.schedule.established else 0
        for row in range(min(checked, len(angles))):
            velocity = None if velocities is None else velocities[row].tolist()
            self.learn(
                angles[row].tolist(), hands[row].tolist(), directions[row].tolist(), velocity
            )
            self._catch_up()
        if len(angles) > checked:
            speeds = np.zeros_like(angles) if velocities is None else velocities
            rows = np.hstack([angles + self._retimed * speeds, directions, speeds, hands])[checked:]
            self._watch.forget()
            rows = without_repeats(rows, len(self.limits))
            rows = rows[self._rest.admits_many(rows[:, : len(self.limits)])]
            finish(self._estimator.update_many(rows))
            self._publish()

    def retime(self, seconds: float) -> None:
        self._retimed += seconds
        self._estimator.first_lag = self._retimed
        self.lag -= seconds

    def reopen_lag(self) -> None:
        """The hands are paired by a new clock offset, so the lag is unknown again."""
        self._catch_up()
        self._watch.forget()
        if self._estimator.fit is not None:
            self._estimator.fit = finish(changes.with_new_lag(self._estimator.fit))
            self._retimed = self._estimator.first_lag = 0.0
            self._suspects, self._suspicion = [], 0.0
            self._publish()

    def parameters(self) -> dict[str, Any]:
        return {} if self.fitted is None else {**report.describe(self.fitted), "lag": self.lag}

    def state(self) -> State:
        width = self._estimator.unfitted.shape[1]
        return {
            "fit": None if self.fitted is None else saving.fit_state(self.fitted),
            "schedule": dataclasses.asdict(self._estimator.schedule),
            "unfitted": self._estimator.unfitted,
            "queue": np.reshape(self._queue, (-1, width)),
            "suspects": np.reshape(self._suspects, (-1, width)),
            "suspicion": self._suspicion,
            "rest": self._rest.state(),
            "retimed": self._retimed,
        }

    def restore(self, state: State) -> None:
        estimator = self._estimator
        width = estimator.unfitted.shape[1]
        if state["fit"] is not None:
            estimator.fit = saving.fit_from_state(self.limits, self.options, state["fit"])
        estimator.schedule = Schedule(**{k: int(v) for k, v in state["schedule"].items()})  # type: ignore[arg-type]
        estimator.unfitted = saving.checked(state["unfitted"], -1, width)
        self._queue = saving.checked(state["queue"], -1, width).tolist()
        self._suspects = saving.checked(state["suspects"], -1, width).tolist()
        numbers = saving.checked([state["suspicion"], state["retimed"]], 2).tolist()
        self._suspicion, self._retimed = numbers[0] * bool(self._suspects), numbers[1]
        estimator.first_lag = self._retimed
        self._rest.restore(state["rest"])
        self._publish()

    def _suspect(self, row: list[float], excess: float) -> None:
        self._suspicion += min(excess, _MISS_CAP - _MISS_ALLOWANCE)
        if self._suspicion > 0:
            self._suspects = [*self._suspects[1 - _MOST_SUSPECTS :], row]
            self._suspicion = min(self._suspicion, 2 * _SUSPICIOUS)
        else:
            self._suspects, self._suspicion = [], 0.0
        if not self._suspicion:
            self._watch.all_is_well()

    def _learn_queue(self) -> Work[None]:
        estimator, queue, surprised = self._estimator, self._queue, self._suspicion > _SUSPICIOUS
        self._queue = []
        if surprised:
            suspects, self._suspects, self._suspicion = (
                self._suspects,
                [],
                _SUSPICIOUS * self._watch.wariness,
            )
            if estimator.schedule.established and (
                yield from self._watch.investigate(np.array(suspects))
            ):
                queue, self._suspects, self._suspicion = [], [], 0.0
                self._rest.renew()
        if queue or (surprised and not estimator.schedule.established):
            rows = np.array(queue).reshape(-1, estimator.unfitted.shape[1])
            yield from estimator.update(rows, surprised)
            self._publish()
            yield from self._watch.review()
        self._publish()

    def _catch_up(self) -> None:
        if self._job:
            finish(self._job)
        self._job = None
        finish(self._learn_queue())

    def _publish(self) -> None:
        fit, self._block = self._estimator.fit, self._estimator.block
        if fit is not None and (self.fitted is None or self.fitted.values is not fit.values):
            self.publish(fit)
            self.lag = float(fit.values[0]) - self._retimed
            noise = max(fit.scatter, changes.LEAST_MISS) * fit.model.scale
            self._per_squared_miss = 1 / (self.options.dims * noise * noise)

    def _report(self, alarm: Alarm, is_new: bool) -> None:
        self.change = alarm
        if is_new or self.alarm is not None:
            self.alarm = alarm
