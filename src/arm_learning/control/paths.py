"""Times a hand path: an even speed, within the joints' limits, allowing for backlash."""

import math

import numpy as np
from numpy.typing import ArrayLike

from arm_learning.control.limits import ArmLimits
from arm_learning.control.path_poses import poses_along
from arm_learning.control.path_shape import Stations, moving_mean, stations_along
from arm_learning.errors import InputError
from arm_learning.models.checks import finite_rows
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array

MAX_SECONDS = 1800.0
_STEP = 0.01  # s
# Shares of the arm's limits. The guard needs a little room to absorb uneven ticks.
_SPEED, _ACCELERATION = 0.95, 0.85
_FOR_BENDS, _FOR_RAMPS, _FOR_BACKLASH = 0.4, 0.4, 0.4
# Unless a speed is asked for. Above it, a servo's lag cuts bends by over 0.1% of the reach.
_GENTLE_BEND = 1.2  # rad/s²
_SLOWEST_EVEN = 0.3  # of the usual top speed: a spot slower than this is not the pace for all
_WIDEST_BACKLASH = 0.2  # rad


class TimedPath:
    """A smooth joint trajectory from rest at `start` to rest at `end`.

    `points` are poses along it, close enough to be joined by straight lines. `hand_speed` is the
    even speed, in the hand's unit a second.
    """

    def __init__(self, poses: Array, step: float, points: Array, hand_speed: float) -> None:
        self._poses = np.concatenate([poses[:1], poses, poses[-1:]])
        self._step = step
        self.duration = len(poses) * step
        self.start: list[float] = poses[0].tolist()
        self.end: list[float] = poses[-1].tolist()
        self.points = points
        self.hand_speed = hand_speed

    def at(self, seconds: float) -> list[float]:
        """A quadratic B-spline, whose speed and acceleration never exceed those of its knots."""
        place = min(max(seconds, 0.0), self.duration) / self._step
        row = min(int(place), len(self._poses) - 3)
        u = place - row
        before, middle, after = self._poses[row : row + 3]
        return (
            middle + (before - middle) * (1 - u) ** 2 / 2 + (after - middle) * u * u / 2
        ).tolist()


def plan_path(
    model: Kinematics,
    points: ArrayLike,
    start: ArrayLike,
    arm: ArmLimits,
    hand_speed: float = 0.0,
    *,
    keep_branch: bool = False,
    direction: ArrayLike | None = None,
) -> TimedPath:
    """Follow the polyline `points` at `hand_speed`, or if that is 0 or more than the joints allow,
    at the fastest even speed. The hand stops at corners, and slows beside a singular pose.

    The arm is at `start`, on the side `direction` of its backlash, and is taken to move straight
    to the trajectory's start. With `keep_branch`, that must be on the same elbow branch. A path
    that cannot be followed whole raises `InputError`, which names the place.
    """
    if not 0 <= hand_speed < math.inf:
        raise InputError(f"hand_speed must be 0 or a finite, positive speed, not {hand_speed}")
    joints, reach = len(model.limits), model.search.atlas().scale
    here = finite_rows(start, joints, "start", 1)[0]
    side = (
        np.zeros(joints) if direction is None else finite_rows(direction, joints, "direction", 1)[0]
    )
    if not reach > 0:
        raise InputError("there is no model yet")
    stations = stations_along(finite_rows(points, model.dims, "a path"), reach)
    middles = poses_along(model, stations, here, keep_branch)
    speeds, even = _speeds(stations, middles, arm, hand_speed)
    places = _places_in_time(stations.along, speeds)
    poses = _across_backlash(model, _spline(stations, middles, places), here, side, arm)
    poses = np.clip(poses, *model.limits.T)
    poses = np.clip(moving_mean(np.pad(poses, ((2, 2), (0, 0)), "edge"), 1), *model.limits.T)
    # The plan is measured, and slowed as a whole if its parts add up to more than the limits.
    speed = np.abs(np.diff(poses, axis=0)).max() / _STEP / (_SPEED * arm.max_speed)
    push = np.abs(np.diff(poses, 2, axis=0)).max() / _STEP**2 / (_ACCELERATION * arm.acceleration)
    stretch = float(max(1.0, speed, math.sqrt(push)))
    travelled = np.r_[0, np.cumsum(np.abs(np.diff(poses, axis=0)).max(axis=1))]
    waypoints = np.r_[np.unique(travelled // 0.01, return_index=True)[1], len(poses) - 1]
    return TimedPath(poses, _STEP * stretch, poses[waypoints], even / stretch)


def _speeds(stations: Stations, poses: Array, arm: ArmLimits, asked: float) -> tuple[Array, float]:
    """The hand's speed at each station, and the even speed that it keeps to where it can."""
    if len(poses) == 1:
        return np.zeros(1), 0.0
    gaps = np.diff(stations.along)
    slopes = np.diff(poses, axis=0) / gaps[:, None]
    steepness = np.abs(slopes).max(axis=1) + 1e-300
    bends = np.abs(np.diff(slopes, axis=0)).max(axis=1) / ((gaps[1:] + gaps[:-1]) / 2) + 1e-300
    turning = min(_FOR_BENDS * arm.acceleration, math.inf if asked else _GENTLE_BEND)
    tops = np.zeros(len(poses))
    tops[1:-1] = np.minimum(
        0.99 * _SPEED * arm.max_speed / np.maximum(steepness[1:], steepness[:-1]),
        np.sqrt(turning / bends),
    )
    tops[stations.stops] = 0
    moving = tops[tops > 0]
    even = min(max(moving.min(), _SLOWEST_EVEN * np.median(moving)), asked or math.inf)
    # The square of the speed can change by only so much a gap, going either way.
    room = np.r_[0, np.cumsum(2 * _FOR_RAMPS * arm.acceleration * gaps / steepness)]
    squares = np.minimum(tops, even) ** 2
    squares = np.minimum.accumulate(squares - room) + room
    squares = np.minimum.accumulate((squares + room)[::-1])[::-1] - room
    return np.sqrt(np.maximum(squares, 0)), float(even)


def _places_in_time(along: Array, speeds: Array) -> Array:
    """How far along the hand is at each step of time."""
    if len(along) == 1:
        return along
    spans = 2 * np.diff(along) / np.maximum(speeds[1:] + speeds[:-1], 1e-300)
    times = np.r_[0, np.cumsum(spans)]
    if not times[-1] <= MAX_SECONDS:
        raise InputError(
            f"it would take {times[-1]:.4g} s, and the limit is {MAX_SECONDS:g} s: "
            "raise hand_speed or max_speed, or send it in parts"
        )
    now = np.minimum(np.arange(math.ceil(times[-1] / _STEP) + 1) * _STEP, times[-1])
    gap = np.minimum(np.searchsorted(times, now, side="right") - 1, len(spans) - 1)
    since = now - times[gap]
    return along[gap] + since * (speeds[gap] + np.diff(speeds)[gap] * since / spans[gap] / 2)


def _spline(stations: Stations, poses: Array, places: Array) -> Array:
    """Poses at `places`, on cubics that join smoothly except at the stops."""
    if len(poses) == 1:
        return poses
    gaps = np.diff(stations.along)[:, None]
    slopes = np.diff(poses, axis=0) / gaps
    turns = np.pad(np.diff(slopes, axis=0), ((1, 1), (0, 0))) / 2
    turns[stations.stops] = 0
    gap = np.clip(np.searchsorted(stations.along, places) - 1, 0, len(gaps) - 1)
    u = (places - stations.along[gap])[:, None] / gaps[gap]
    bow = (1 - u) * turns[gap] + u * turns[gap + 1]
    return poses[gap] + gaps[gap] * u * (slopes[gap] - (1 - u) * bow)


def _across_backlash(
    model: Kinematics, poses: Array, start: Array, side: Array, arm: ArmLimits
) -> Array:
    """Lead each joint by half its backlash, crossing the gap as the joint idles at a reversal."""
    half_gaps = _half_gaps(model, poses)
    if not half_gaps.any():
        return poses
    approach = poses[0] - (start - side * half_gaps)
    sides = np.sign(np.diff(poses, axis=0, prepend=poses[:1]))
    sides[0] = np.where(np.abs(approach) > np.abs(half_gaps) / 4, np.sign(approach), side)
    last_moved = np.maximum.accumulate(np.arange(len(sides))[:, None] * (sides != 0), axis=0)
    sides = np.take_along_axis(sides, last_moved, axis=0)
    seconds = math.sqrt(2 * np.abs(half_gaps).max() / (_FOR_BACKLASH * arm.acceleration))
    seconds = max(seconds, 4 * np.abs(half_gaps).max() / arm.max_speed)
    half = math.ceil(seconds / _STEP / 2)
    rests = (2 * half + 1, 2 * half + 1), (0, 0)
    sides = moving_mean(moving_mean(np.pad(sides, rests, "edge"), half), half)
    return np.pad(poses, rests, "edge") + sides * half_gaps


def _half_gaps(model: Kinematics, poses: Array) -> Array:
    """How far each joint must rise, after rising, to do what it does in mid-backlash."""
    some = poses[:: 1 + len(poses) // 8]
    joints, middle = some.shape[1], model.forward(some)
    columns = model.jacobian(some).transpose(2, 0, 1)
    shifts = np.array([middle - model.forward(some, side) for side in np.eye(joints)])
    gaps = np.sum(shifts * columns, axis=(1, 2)) / (np.sum(columns**2, axis=(1, 2)) + 1e-300)
    return np.clip(gaps, -_WIDEST_BACKLASH / 2, _WIDEST_BACKLASH / 2)
