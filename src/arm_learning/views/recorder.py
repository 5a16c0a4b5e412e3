"""Turns the loop's events into scenes, in bounded memory and with little work at a time."""

import math
from collections import deque
from collections.abc import Iterable, Sequence

import numpy as np

from arm_learning.control.events import Event, Reach, Sample, Score
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector
from arm_learning.views import tiles
from arm_learning.views.scene import Pose, Scene, rows

_SURVEY_POSES = 2048
_STILL = 0.02  # rad
_POSES_UNTIL_HAND_IS_LOST = 5


class Recorder:
    """Holds at most `capacity` samples, spread over the workspace, and the last `reaches` reaches.

    Curves keep one point for each growth of the sample count by the factor `curve_step`.
    """

    def __init__(
        self, driver: str, capacity: int = 1500, reaches: int = 20, curve_step: float = 1.07
    ) -> None:
        self._driver = driver
        self._capacity = capacity
        self._curve_step = curve_step
        self._reaches: deque[Reach] = deque(maxlen=reaches)
        self._curves: dict[str, list[tuple[int, float, float]]] = {}
        self._last_hand: Vector | None = None
        self._poses_since_hand = 0
        self._survey = self._surveyed = np.zeros((0, 0))
        self._turn = 0
        self._previewing = True
        self.forget_places()

    def clear(self) -> None:
        """Start again, as the model has."""
        self._curves.clear()
        self._previewing = True
        self.forget_places()

    def forget_places(self) -> None:
        """The hand is no longer seen where it used to be: the camera or the tool has changed."""
        self._reaches.clear()
        self._count = 0
        self._table = np.zeros((0, 0))  # angles, directions, hand and error of each sample
        self._joints = 0
        self._surveyed = np.full_like(self._surveyed, np.nan)

    def add(self, event: Event) -> None:
        if isinstance(event, Sample):
            if self._previewing:
                self._count, self._previewing = 0, False
            self._add_sample(event)
            self._last_hand, self._poses_since_hand = event.hand, 0
        elif isinstance(event, Score):
            self._add_score(event)
        elif isinstance(event, Reach):
            self._reaches.append(event)

    def preview(self, recent: Iterable[Sample]) -> None:
        """Show these until the first sample is added: the loop holds that back for a while."""
        if self._previewing:
            self._count = 0
            for sample in recent:
                self._add_sample(sample)

    def check(self, model: Kinematics, ready: bool, poses: int | None = None) -> None:
        """Run `model` on about `poses` more samples and survey poses, in turn; None is all."""
        self._turn += 1
        if self._count:
            chosen = self._next_share(self._count, poses)
            unchecked = np.flatnonzero(np.isnan(self._table[: self._count, -1]))
            if poses is not None:
                chosen = np.union1d(chosen, unchecked[-poses:])
            table, joints = self._table[chosen], self._joints
            predicted = model.forward(table[:, :joints], direction=table[:, joints : 2 * joints])
            self._table[chosen, -1] = np.linalg.norm(predicted - self._hands[chosen], axis=1)
        if not len(self._survey):
            self._survey = _spread_poses(np.asarray(model.limits, dtype=float))
            self._surveyed = np.full((len(self._survey), model.dims), np.nan)
        if ready:  # before that, the model's idea of poses that it has not seen is a guess
            chosen = self._next_share(len(self._survey), poses)
            self._surveyed[chosen] = model.forward(self._survey[chosen])

    def pose(self, model: Kinematics, angles: Vector | None, target: Vector | None) -> Pose:
        self._poses_since_hand += 1
        seen = self._last_hand if self._poses_since_hand <= _POSES_UNTIL_HAND_IS_LOST else None
        skeleton = None if angles is None else model.learner.skeleton(angles)
        predicted = None if angles is None else model.forward(angles)
        parts = (rows(part, model.dims) for part in (skeleton, predicted, seen, target))
        return Pose(*(part if np.isfinite(part).all() else part[:0] for part in parts))

    def scene(self, dims: int, noise: float) -> Scene:
        """`noise` is the camera's, on each axis."""
        surveyed = self._surveyed.reshape(-1, dims)
        surveyed = surveyed[np.isfinite(surveyed).all(axis=1)]
        if len(surveyed):  # where the camera never sees the hand, a model may send it anywhere
            away = np.linalg.norm(surveyed - np.median(surveyed, axis=0), axis=1)
            surveyed = surveyed[away <= 4 * np.median(away)]
        count = self._count
        if count and not len(surveyed):
            moved = np.ptp(self._table[:count, : self._joints], axis=0).max() > _STILL
            count *= bool(moved)  # or the map would be a close-up of the camera's noise
        hands = self._hands[:count].reshape(-1, dims)
        errors = self._table[:count, -1:].reshape(-1)
        stray = tiles.are_strays(hands, errors)
        # A resumed learner has seen little in this run, but its model knows the workspace.
        size = tiles.tile_size(np.concatenate([hands[~stray], surveyed]))
        return Scene(
            driver=self._driver,
            curves={method: rows(curve, 3) for method, curve in self._curves.items()},
            noise=noise * math.sqrt(dims),
            covered=tiles.median_tiles(hands[~stray], errors[~stray], size),
            reachable=tiles.region(surveyed, size),
            strays=hands[stray][-100:],
            targets=rows([reach.target for reach in self._reaches], dims),
            ends=rows([reach.seen for reach in self._reaches], dims),
        )

    @property
    def _hands(self) -> Array:
        return self._table[:, 2 * self._joints : -1]

    def _next_share(self, count: int, poses: int | None) -> np.ndarray:
        stride = 1 if poses is None else -(-count // poses)
        return np.arange(self._turn % stride, count, stride)

    def _add_sample(self, sample: Sample) -> None:
        row: Sequence[float] = [*sample.angles, *sample.direction, *sample.hand, math.nan]
        if not self._count:
            self._joints = len(sample.angles)
            self._table = np.zeros((self._capacity, len(row)))
        elif self._count == self._capacity:
            self._thin()
        self._table[self._count] = row
        self._count += 1

    def _thin(self) -> None:
        """Free at least a quarter of the table, at the cost of the most crowded tiles."""
        room = self._capacity * 3 // 4
        size = tiles.tile_size(self._hands)
        for keep in (64, 16, 6, 3, 1):
            kept = tiles.latest_in_each_tile(self._hands, size, keep)
            if len(kept) <= room:
                break
        kept = kept[-room:]
        self._count = len(kept)
        self._table[: self._count] = self._table[kept]

    def _add_score(self, score: Score) -> None:
        curve = self._curves.setdefault(score.method, [])
        if curve and score.samples < curve[-1][0]:
            curve.clear()  # the model was reset
        # The last point is the newest score. It stays once it is a step past the one before.
        if len(curve) > 1 and curve[-1][0] <= curve[-2][0] * self._curve_step:
            curve.pop()
        curve.append((score.samples, score.forward_error, score.inverse_error))


def _spread_poses(limits: Array) -> Array:
    """Poses that fill the limits evenly: an additive recurrence on the generalised golden ratio."""
    ratio = 2.0
    for _ in range(30):
        ratio = (1 + ratio) ** (1 / (len(limits) + 1))
    steps = ratio ** -np.arange(1.0, len(limits) + 1)
    shares = (0.5 + np.outer(np.arange(_SURVEY_POSES), steps)) % 1
    return limits[:, 0] + shares * (limits[:, 1] - limits[:, 0])
