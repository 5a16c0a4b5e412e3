"""Closes the last of a reach's gap, by encoder and by sight, and finds out what is left of it."""

import math
from typing import NamedTuple

import numpy as np

from arm_learning.control.following import HAND_STILL, STICTION, FollowWatch, NotFollowing
from arm_learning.control.free_space import Flags, FreeSpace
from arm_learning.control.joint_history import JointHistory
from arm_learning.control.motion import MinimumJerk
from arm_learning.control.readiness import Accuracy
from arm_learning.control.routes import Router
from arm_learning.control.sensing import Senses
from arm_learning.control.stream import Stream, Task
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array

_SHORT_OF_GOAL = 0.002  # rad: a servo that stops further off than this is nudged
_STUCK = 0.008  # rad: five encoder steps, asked for and not made
_RUN_UP = 1.5 * STICTION
_LARGEST_NUDGE = 0.25  # rad
_FARTHEST_SIGHTING = 0.05  # of the arm's size, from where the model has the hand


class Outcome(NamedTuple):
    seen: Array | None
    moves: int  # after the first
    miss: float  # as seen, or else by the encoders and the model


class Reacher:
    def __init__(
        self,
        model: Kinematics,
        accuracy: Accuracy,
        space: FreeSpace,
        joints: JointHistory,
        senses: Senses,
        router: Router,
        watch: FollowWatch,
        tolerance: float,
    ) -> None:
        self._model, self._accuracy, self._space = model, accuracy, space
        self._joints, self._senses, self._router, self._watch = joints, senses, router, watch
        self._tolerance = tolerance

    def finish(
        self, stream: Stream, start: Array, target: Array, corrections: int
    ) -> Task[Outcome]:
        """Settle after a move from `start`, and make up to `corrections` small moves.

        Raises `NotFollowing` if the target is missed because a joint does not move.
        """
        model, accuracy = self._model, self._accuracy
        wanted, made = np.array(stream.goal), 0
        credible = max(_FARTHEST_SIGHTING * accuracy.size, 3 * accuracy.error)
        # A joint that does not answer is pushed no harder than stiction or the move calls for.
        hardest = min(2 * max(np.abs(wanted - start).max(), _STUCK), STICTION)
        shoved, gain, error = np.zeros(len(wanted), dtype=bool), 1.0, np.zeros(len(target))
        while True:
            measured = yield from self._senses.settle(stream)
            believed = model.forward(measured, self._joints.direction)
            seen = yield from self._senses.look(stream, believed, credible)
            miss = math.dist(believed if seen is None else seen, target)
            if seen is not None and math.dist(seen, believed) <= credible:
                there = miss < math.sqrt(model.dims) * accuracy.noise
                # A correction overshoots if the play flips on the way, and so would the next.
                gain, error = gain / 2 if (target - seen) @ error < 0 else gain, target - seen
                gain = 1.0 if shoved.any() else gain  # a shove overshoots on purpose
                aim = believed + gain * error
            else:
                there, aim = np.abs(wanted - measured).max() < _SHORT_OF_GOAL, target
            if there or made == corrections:
                break
            # A shove needs another move after it, and is not worth it for a small miss.
            may_shove = miss > self._tolerance and made + 1 < corrections
            here = np.array(stream.pose)
            wanted, route, shoved = self._correction(
                aim, here, measured, hardest, may_shove, shoved
            )
            if not self._is_nudge(here, route):
                break
            yield from stream.go(route, MinimumJerk)
            made += 1
        missed = miss > self._tolerance
        unmoved = seen is not None and math.dist(seen, model.forward(start)) < miss / 2
        if missed and unmoved and not self._senses.has_encoders:
            raise NotFollowing(HAND_STILL)
        pushed = self._watch.unanswered
        stuck = _stuck(pushed, wanted - measured)
        if missed and (blocked := stuck & (abs(pushed) > hardest - _STUCK)).any():
            joint = int(np.argmax(blocked))
            raise NotFollowing.joint(stream.arm.joints[joint], measured[joint], wanted[joint])
        if stuck.any():
            yield from stream.go([stream.pose - pushed * stuck], MinimumJerk)
        return Outcome(seen, made, miss)

    def _correction(
        self,
        aim: Array,
        here: Array,
        measured: Array,
        hardest: float,
        may_shove: bool,
        shoved: Flags,
    ) -> tuple[Array, list[Array], Flags]:
        """The pose for `aim`, a route that should bring the arm to it, and the joints it shoves."""
        wanted, pushed = self._router.aim(aim, measured, measured), self._watch.unanswered
        gap = wanted - measured
        stuck, room = _stuck(pushed, gap), np.maximum(hardest - abs(pushed), 0)
        step = np.where(stuck, room if may_shove else np.minimum(abs(gap), room), abs(gap))
        route = [here + np.sign(gap) * step]
        # A joint that broke loose has jumped too far. It can stop on the spot only from a run-up.
        if (slipped := shoved & ~stuck & (abs(gap) > _STUCK)).any():
            run_up = slipped * np.sign(gap) * _RUN_UP
            wanted = self._router.aim(aim, measured, np.where(slipped, wanted + run_up, measured))
            goal = np.where(slipped, wanted, route[0])
            route = [goal + run_up, goal]
        route = [np.clip(pose, self._space.low, self._space.high) for pose in route]
        return wanted, route, stuck & may_shove

    def _is_nudge(self, here: Array, route: list[Array]) -> bool:
        poses = np.array([here, *route])
        small = 1e-6 < np.abs(poses - here).max() <= _LARGEST_NUDGE
        return small and bool(self._space.clear(poses[:-1], poses[1:]).all())


def _stuck(pushed: Array, gap: Array) -> Flags:
    """Which joints have been asked to close their gap, and have not moved."""
    return (abs(pushed) > _STUCK) & (gap * np.sign(pushed) > _STUCK)
