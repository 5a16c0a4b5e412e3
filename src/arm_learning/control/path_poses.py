"""A pose for each station of a path, all on one branch, or the place where that fails."""

import numpy as np

from arm_learning.control.path_shape import Stations, interpolate, moving_mean
from arm_learning.errors import InputError
from arm_learning.models.inverse.refine import joint_units
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array
from arm_learning.models.outliers import lengths

_STRIDE = 0.06  # of the reach, between the poses that are found one after another
_LEAP = 0.35  # rad between neighbouring stations
_STRAY = 0.005  # of the reach, halfway between them
_OTHER_STARTS = 4


def poses_along(model: Kinematics, stations: Stations, start: Array, keep_branch: bool) -> Array:
    """On the branch nearest `start`, or unless `keep_branch`, on another that holds it all."""
    first = model.search.solve_one(stations.hands[0].tolist(), start.tolist(), None)
    if not first.reachable:
        raise _out_of_reach(stations, 0, first.miss)
    if keep_branch:
        if _sides_differ(model, start, first.angles):
            raise InputError(f"it begins on the other elbow branch, at {_place(stations, 0)}")
        return _track(model, stations, first.angles)
    try:
        return _track(model, stations, first.angles)
    except _BranchChange as refusal:
        tried = [first.angles]
        for near in model.search.atlas().starts(stations.hands[:1])[:, 0]:
            if np.isnan(near[0]) or len(tried) > _OTHER_STARTS:
                continue
            other = model.search.solve_one(stations.hands[0].tolist(), near.tolist(), None).angles
            if np.abs(np.array(tried) - other).max(axis=1).min() > _LEAP:
                tried.append(other)
                try:
                    return _track(model, stations, other)
                except _BranchChange:
                    pass
        raise refusal


class _BranchChange(InputError):
    pass


def _track(model: Kinematics, stations: Stations, first: Array) -> Array:
    search, (hands, along, _) = model.search, stations
    reach, units = search.atlas().scale, joint_units(model.learner)
    rows = np.unique(
        np.r_[np.searchsorted(along, np.arange(0, along[-1], _STRIDE * reach)), 0, len(along) - 1]
    )
    rough = [first]
    for before, row in zip(rows, rows[1:], strict=False):
        found = search.solve_one(hands[row].tolist(), rough[-1].tolist(), None)
        if not found.reachable:
            raise _first_miss(model, stations, before, row, rough[-1])
        rough.append(found.angles)
    near = interpolate(along, along[rows], np.array(rough))
    for leap in np.flatnonzero(np.abs(np.diff(rough, axis=0) / units).max(axis=1) > 2 * _LEAP):
        near[rows[leap] : rows[leap + 1]] = rough[leap]  # so that the true place is found
    if len(first) > model.dims:
        near = moving_mean(near, len(along) // len(rows))
    poses, reachable, misses = search.solve(hands, near, None)
    if not reachable.all():
        raise _out_of_reach(stations, int(reachable.argmin()), misses[reachable.argmin()])
    halfway = model.forward((poses[1:] + poses[:-1]) / 2) - (hands[1:] + hands[:-1]) / 2
    steps = np.abs(np.diff(poses, axis=0) / units)
    broken = (steps.max(axis=1) > _LEAP) | (lengths(halfway) > _STRAY * reach + search.tolerance())
    if broken.any():
        row = int(broken.argmax())
        joint = int(steps[row].argmax())
        raise _BranchChange(
            f"it needs a change of branch at {_place(stations, row)}, where joint {joint + 1} "
            f"would leap from {poses[row, joint]:.2f} to {poses[row + 1, joint]:.2f}"
        )
    return poses


def _sides_differ(model: Kinematics, one: Array, other: Array) -> bool:
    if len(one) != model.dims or np.abs((one - other) / joint_units(model.learner)).max() < _LEAP:
        return False
    return bool(np.prod(np.sign(np.linalg.det(model.jacobian(np.array([one, other]))))) < 0)


def _first_miss(
    model: Kinematics, stations: Stations, inside: int, outside: int, near: Array
) -> InputError:
    hands = stations.hands[inside : outside + 1]
    _, reachable, misses = model.search.solve(hands, np.tile(near, (len(hands), 1)), None)
    return _out_of_reach(stations, inside + int(reachable.argmin()), misses.max())


def _out_of_reach(stations: Stations, row: int, miss: float) -> InputError:
    by = f"by at least {miss:.3g}" if np.isfinite(miss) else "for want of a model"
    return InputError(f"it is out of reach from {_place(stations, row)}, {by}")


def _place(stations: Stations, row: int) -> str:
    point = ", ".join(f"{x:.5g}" for x in stations.hands[row])
    return f"({point}), {stations.along[row] / (stations.along[-1] or 1):.0%} of the way along"
