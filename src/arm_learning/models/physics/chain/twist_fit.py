"""Fitting free twists to hands, and telling from the result what kind each joint is."""

import dataclasses
from enum import IntEnum
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics import camera
from arm_learning.models.physics.camera import Camera, as_complex, as_pairs
from arm_learning.models.physics.chain import plane, space
from arm_learning.models.physics.chain.descent import Fit, Problem, descend
from arm_learning.models.physics.chain.space import Indices, Mask
from arm_learning.models.physics.geometry import Work

_VIEW = slice(4, 9)  # the camera's skew, tilt and barrel; the twists hold the rest
_VIEW_SPREADS = np.array([0.04, 0.04, 0.04, 0.04, 0.01])
_GAIN_SPREAD = 0.05
_PITCH_SPREAD = 0.05
_ANCHOR_SPREAD = 0.02
_HELD = 1e-5


class Kind(IntEnum):
    UNKNOWN = 0  # the poses do not tell, or it is geared
    REVOLUTE = 1
    PRISMATIC = 2
    LOAD = 3  # it does not carry the hand, but shifts a weight that bends the arm


def kernel(dims: int) -> ModuleType:
    return plane if dims == plane.DIMS else space


class Found(NamedTuple):
    problem: "TwistProblem"
    fit: Fit

    @property
    def twists(self) -> Array:
        return self.problem.split(self.fit.values)[0]

    @property
    def home(self) -> Array:
        return self.problem.split(self.fit.values)[1]


@dataclasses.dataclass
class TwistProblem(Problem):
    """The values are the twists, the hand at q = 0 and, in a plane, the camera's view."""

    shafts: Array  # (poses, shafts), about the reference pose
    spans: Array  # how far each shaft typically is from it
    hands: Array
    kinds: Array
    #: The v at which to hold some shafts, where the poses leave the place of an axis open.
    anchors: dict[int, Array] = dataclasses.field(default_factory=dict, kw_only=True)

    def __post_init__(self) -> None:
        self.poses, self.dims = self.hands.shape
        self.kernel = kernel(self.dims)
        self.planar = self.kernel is plane
        count, width = len(self.spans), self.kernel.WIDTH
        self.turns = width - self.dims  # how many of a twist's values are w
        self.pose_milliseconds = count * (1e-4 if self.planar else 1e-3)
        spreads = np.repeat(2 / self.spans[:, None], width, axis=1)
        spreads[:, : self.turns] = np.minimum(spreads[:, : self.turns], 1.5)
        spreads[self.kinds == Kind.PRISMATIC, : self.turns] *= _HELD
        spreads[self.kinds == Kind.LOAD] *= _HELD
        centres = np.zeros_like(spreads)
        for shaft, v in self.anchors.items():
            centres[shaft, self.turns :], spreads[shaft, self.turns :] = v, _ANCHOR_SPREAD
        views = _VIEW_SPREADS if self.planar else np.empty(0)
        self.spreads = np.concatenate([spreads.ravel(), np.full(self.dims, 10.0), views])
        self.centres = np.pad(centres.ravel(), (0, self.dims + len(views)))
        self.leverage = np.ones(len(self.spreads))
        self.leverage[: count * width] = np.repeat(self.spans, width)

    def split(self, values: Array) -> tuple[Array, Array, Array]:
        end = len(self.spans) * self.kernel.WIDTH
        twists = values[:end].reshape(-1, self.kernel.WIDTH)
        return twists, values[end : end + self.dims], values[end + self.dims :]

    def on(self, rows: Indices) -> "TwistProblem":
        """The same problem for some of the poses."""
        return dataclasses.replace(self, **self._picked(rows))

    def _picked(self, rows: Indices) -> dict[str, Any]:
        return {"shafts": self.shafts[rows], "hands": self.hands[rows]}

    def solve(
        self, twists: Array, like: Found | None, rounds: int, damping: float = 0.1
    ) -> Work[Found]:
        """Fit from `twists`, and from the home and the view of `like`."""
        values = np.zeros(len(self.spreads))
        values[: twists.size] = twists.ravel()
        if like:
            values[twists.size :] = like.fit.values[like.twists.size :]
        return Found(self, (yield from descend(self, values, rounds, damping)))

    def misses(self, values: Array) -> Array:
        twists, home, view = self.split(values)
        points = home + self.kernel.points(twists, self.shafts)
        if self.planar:
            points = as_pairs(_camera(view).project(as_complex(points)))
        return self.hands - points

    def slopes(self, values: Array, rows: slice) -> Array:
        twists, home, view = self.split(values)
        points, by_twists, _ = self.kernel.linearise(twists, self.shafts[rows])
        slopes = np.empty((len(values), *points.shape))
        end = twists.size + self.dims
        slopes[: twists.size].reshape(by_twists.shape)[:] = by_twists
        slopes[twists.size : end] = np.eye(self.dims)[:, None]
        if self.planar:
            by_camera = _camera(view).linearise(as_complex(home + points))[1]
            seen = slopes[:end, :, 0] * by_camera[0] + slopes[:end, :, 1] * by_camera[1]
            slopes[:end], slopes[end:] = as_pairs(seen), as_pairs(by_camera[2:][_VIEW])
        return slopes

    def prior(self, values: Array) -> tuple[Array, Array]:
        twists = self.split(values)[0]
        count, width = twists.shape
        w, v = twists[:, : self.turns], twists[:, self.turns :]
        departures, by_twist = np.zeros((2, count)), np.zeros((2, count, width))
        gains = np.sqrt((w * w).sum(axis=1)) + 1e-12
        sure = (self.kinds == Kind.REVOLUTE) / _GAIN_SPREAD
        departures[0], by_twist[0, :, : self.turns] = (
            sure * (gains - 1),
            (sure / gains)[:, None] * w,
        )
        if not self.planar:  # a joint is not a screw: it does not advance along its own axis
            weights = np.minimum(self.spans, self.spans**2) / _PITCH_SPREAD
            departures[1] = weights * (w * v).sum(axis=1)
            by_twist[1] = weights[:, None] * np.hstack([v, w])
        by_values = np.zeros((2, count, len(values)))
        columns = np.arange(twists.size).reshape(count, width)
        by_values[:, np.arange(count)[:, None], columns] = by_twist
        return (
            np.concatenate([(values - self.centres) / self.spreads, departures.ravel()]),
            np.vstack([np.diag(1 / self.spreads), by_values.reshape(2 * count, -1)]),
        )


def _camera(view: Array) -> Camera:
    values = camera.IDENTITY.copy()
    values[_VIEW] = view
    return Camera.of(values)


class Verdict(NamedTuple):
    """What a fit says about each shaft."""

    kinds: Array
    weak: Mask  # it moves the hand by little more than the misfit
    odd: Mask  # it moves the hand, but not as a revolute joint could


def judge(found: Found) -> Verdict:
    problem, twists = found.problem, found.twists
    count, width = twists.shape
    turns, spans = problem.turns, problem.spans
    gains = np.linalg.norm(twists[:, :turns], axis=1)
    places = np.arange(count)[:, None] * width + np.arange(turns)
    covariances = np.linalg.inv(found.fit.information)[places[..., None], places[:, None]]
    variances = np.abs(np.linalg.eigvalsh(covariances))
    doubts = np.sqrt(variances.mean(axis=1))
    by_shafts = problem.kernel.linearise(twists, problem.shafts[:: 1 + problem.poses // 30])[2]
    effects = spans * np.sqrt((by_shafts**2).sum(axis=2).mean(axis=1))
    weak = effects < 2 * found.fit.misfit
    # A last slide could spin about its own line unseen, so the vaguest direction is left out.
    could_turn = np.abs(gains - 1) < 0.15 + 3 * np.sqrt(variances[:, turns // 2])
    # The second term is the log of the odds of a gain of 1 against one of 0.
    turning = could_turn & ((2 * gains - 1) / (2 * doubts**2) > 5)
    sliding = ~could_turn & ~weak & (gains * spans < 0.02) & (gains < 0.2)
    kinds = np.select([turning, sliding], [Kind.REVOLUTE, Kind.PRISMATIC], Kind.UNKNOWN)
    settled = problem.kinds != Kind.UNKNOWN
    return Verdict(np.where(settled, problem.kinds, kinds), weak, ~could_turn & ~weak & ~settled)
