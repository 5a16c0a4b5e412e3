"""Learned forward and inverse kinematics, behind checked input. `ArmModel` adds files to it."""

import dataclasses
from collections.abc import Callable
from math import hypot
from typing import Any, TypeVar

import numpy as np
from numpy import ndarray
from numpy.typing import ArrayLike

from arm_learning.errors import InputError
from arm_learning.models.checks import LARGEST, as_limits, as_rows, finite_row, finite_rows
from arm_learning.models.coupling import Coupling
from arm_learning.models.direction import DirectionTracker
from arm_learning.models.inverse.search import Search, Solution
from arm_learning.models.learner import Array, State
from arm_learning.models.options import ModelOptions
from arm_learning.models.registry import make_learner
from arm_learning.models.table_units import TableUnits, check_known_length

__all__ = ["Kinematics", "Solution"]

K = TypeVar("K", bound="Kinematics")

_FLOAT = np.dtype(float)
_CHUNK = 4096  # poses at a time: this bounds memory, and stays in the cache


def _plain_row(values: Any, width: int) -> list[float] | None:
    """One finite row as a new list, without the cost of NumPy. None for anything else."""
    try:
        if type(values) is ndarray and values.dtype is _FLOAT and values.ndim == 1:
            row = values.tolist()
        elif type(values) is list or type(values) is tuple:
            row = [*map(float, values)]
        else:
            return None
        if len(row) == width and hypot(*row) < LARGEST:
            return row
    except (TypeError, ValueError, OverflowError):
        pass
    return None


class Kinematics:
    """An arm's kinematics, learned from its joint `limits` (rad) and from samples.

    `options` are the fields of `ModelOptions`. A `direction` is each joint's side of its backlash:
    +1 after rising, -1 after falling and 0 for the middle.
    """

    def __init__(
        self, limits: ArrayLike, dims: int = 2, method: str = "auto", **options: Any
    ) -> None:
        self.limits = as_limits(limits)
        self.options = ModelOptions.from_mapping({**options, "dims": dims, "method": method})
        self.method = self.options.method
        self.dims = self.options.dims
        self.samples = 0
        self._joints = len(self.limits)
        if max(self.options.prismatic, default=0) > self._joints:
            raise InputError(
                f"prismatic names joint {max(self.options.prismatic)}, "
                f"but there are only {self._joints}"
            )
        Coupling.parse(self.options.coupled, self._joints)
        if self.options.known_length:
            check_known_length(self.options, self._joints)
        self.learner = make_learner(self.limits, self.options)
        self._travel = DirectionTracker(self.limits)
        self._middle = [0.0] * self._joints
        self.search = Search(self.learner)
        self._direct = None
        if self.options.inverse_by != "search":
            from arm_learning.models.inverse.direct import DirectInverse  # it loads scipy.spatial

            self._direct = DirectInverse(self.search)
        self._inverse = self._direct or self.search

    def learn(
        self,
        angles: ArrayLike,
        hand: ArrayLike,
        direction: ArrayLike | None = None,
        velocity: ArrayLike | None = None,
    ) -> None:
        """Take one sample. Without `direction`, it follows from the order of the calls."""
        joints = self._joints
        pose = _plain_row(angles, joints) or finite_row(angles, joints, "angles")
        seen = _plain_row(hand, self.dims) or finite_row(hand, self.dims, "hand")
        speeds = None
        if velocity is not None:
            speeds = _plain_row(velocity, joints) or finite_row(velocity, joints, "velocity")
        if direction is not None:
            side = _plain_row(direction, joints) or finite_row(direction, joints, "direction")
        elif self.learner.uses_direction:
            if self.learner.travel is not self._travel.travel:
                self._travel.adapt(self.learner.travel)
            side = self._travel.update(pose)
        else:
            side = self._middle
        self.learner.learn(pose, seen, side, speeds)
        if self._direct:
            self._direct.memory.add(pose, seen)
        self.samples += 1
        self.search.stale = True

    def fit(
        self,
        angles: ArrayLike,
        hands: ArrayLike,
        directions: ArrayLike | None = None,
        velocities: ArrayLike | None = None,
    ) -> None:
        """Take many samples, one a row and in the order seen, in addition to those learned."""
        poses = finite_rows(angles, self._joints, "angles")
        seen = finite_rows(hands, self.dims, "hands")
        if len(poses) != len(seen):
            raise InputError(f"there are {len(poses)} rows of angles but {len(seen)} of hands")
        speeds = self._per_joint(velocities, "velocities", len(poses))
        sides = self._per_joint(directions, "directions", len(poses))
        if not len(poses):
            return
        if sides is None:
            tracked = self.learner.uses_direction
            self._travel.adapt(self.learner.travel)
            sides = self._travel.update_many(poses) if tracked else np.zeros_like(poses)
        self.learner.fit(poses, seen, sides, speeds)
        if self._direct:
            self._direct.memory.add_many(poses, seen)
        self.samples += len(poses)
        self.search.stale = True

    def forward(self, angles: ArrayLike, direction: ArrayLike | None = None) -> Array:
        """The hand for one pose or many, by default mid-backlash. NaN while unknown."""
        pose = _plain_row(angles, self._joints)
        side = None if direction is None else _plain_row(direction, self._joints)
        if pose and (side or direction is None):
            return np.array(self.learner.predict_one(pose, side))
        return self._at_poses(self.learner.predict, angles, direction, (self.dims,))

    def jacobian(self, angles: ArrayLike, direction: ArrayLike | None = None) -> Array:
        """d hand / d angles, of shape (dims, joints), for one pose or many."""
        return self._at_poses(self.learner.jacobian, angles, direction, (self.dims, self._joints))

    def uncertainty(self, angles: ArrayLike, direction: ArrayLike | None = None) -> Array:
        """Standard deviation of `forward` on each axis; NaN if the method does not estimate it."""
        return self._at_poses(self.learner.uncertainty, angles, direction, (self.dims,))

    def repeatability(self, angles: ArrayLike, direction: ArrayLike | None = None) -> Array:
        """The part of `uncertainty` that is the arm's own, such as play that may be either way."""
        return self._at_poses(self.learner.repeatability, angles, direction, (self.dims,))

    def inverse(
        self, target: ArrayLike, near: ArrayLike | None = None, direction: ArrayLike | None = None
    ) -> Solution:
        """The pose within the limits, and nearest `near`, that puts the hand on `target`.

        It takes one target or many; `near` is by default the middle of the limits. Out of reach,
        the pose is the one that comes closest. A target that is not finite leaves it at `near`.
        """
        joints = self._joints
        point = _plain_row(target, self.dims)
        start = self.search.centre if near is None else _plain_row(near, joints)
        side = None if direction is None else _plain_row(direction, joints)
        if point and start and (side or direction is None):
            return self._inverse.solve_one(point, start, side)
        targets, bare = as_rows(target, self.dims, "target")
        starts = finite_rows(start or near, joints, "near", len(targets))
        found = self._inverse.solve(
            targets, starts, self._per_joint(direction, "direction", len(targets))
        )
        return found.first() if bare else found

    def parameters(self) -> dict[str, Any]:
        """What was learned, for people, as JSON values."""
        return self.learner.parameters()

    def table_units(
        self, known_length: float | None = None, known_link: int | None = None
    ) -> TableUnits | None:
        """Hands to millimetres on the table and back, by the model as it is now; None with none.

        The length (mm) and its link are by default those of the options.
        """
        given = {"known_length": known_length, "known_link": known_link}
        changes: dict[str, Any] = {k: value for k, value in given.items() if value is not None}
        options = dataclasses.replace(self.options, **changes)
        if not options.known_length:
            raise InputError("millimetres need known_length: the true length of one link")
        check_known_length(options, self._joints)
        return TableUnits.of(self.learner, options.known_length, options.known_link)

    def state(self) -> State:
        """A copy of all that `from_state` needs to go on learning."""
        self._travel.adapt(self.learner.travel)
        options = dataclasses.asdict(self.options)
        return {
            "limits": self.limits.copy(),
            "options": {k: list(v) if isinstance(v, tuple) else v for k, v in options.items()},
            "samples": self.samples,
            "learner": self.learner.state(),
            "travel": self._travel.state(),
            "direct": self._direct.memory.state() if self._direct else None,
        }

    @classmethod
    def from_state(cls: type[K], state: State) -> K:
        model = cls(state["limits"], **state["options"])
        model.samples = int(state["samples"])
        model.learner.restore(state["learner"])
        model._travel.adapt(model.learner.travel)
        model._travel.restore(state["travel"])
        if model._direct:
            model._direct.memory.restore(state["direct"])
        return model

    def _per_joint(self, values: ArrayLike | None, name: str, count: int) -> Array | None:
        return None if values is None else finite_rows(values, self._joints, name, count)

    def _at_poses(
        self,
        function: Callable[[Array, Array | None], Array],
        angles: ArrayLike,
        direction: ArrayLike | None,
        shape: tuple[int, ...],
    ) -> Array:
        """`function` of each pose; NaN for a pose that is not finite."""
        poses, bare = as_rows(angles, self._joints, "angles")
        sides = self._per_joint(direction, "direction", len(poses))
        result = np.full((len(poses), *shape), np.nan)
        usable = np.flatnonzero((np.abs(poses) < LARGEST).all(axis=1))
        for first in range(0, len(usable), _CHUNK):
            rows = usable[first : first + _CHUNK]
            result[rows] = function(poses[rows], None if sides is None else sides[rows])
        return result[0] if bare else result
