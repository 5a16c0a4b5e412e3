"""How an arm in space bends under its own weight.

Frame k carries the first moment M_k of all the mass beyond it, and so the torque M_k × gravity. It
gives way by a small twist, linear in that torque, and the hand moves by the sum of these twists:

    shift = sum over k of R_k [lever_k × | I] K_k R_kᵀ (M_k × gravity)

Compliances K_k (6 × 3), masses and the direction of gravity are all learned. Joints that do not
carry the hand, such as a second arm on the same torso, may shift a load on the frames below their
branch. The centre of mass of a chain moves as the tip of a chain does, so that load is one more
set of twists. Frames and levers are the nominal ones: their errors are of second order here.
"""

import copy

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.chain import space
from arm_learning.models.physics.chain.space import Mask, Motion, skew, times
from arm_learning.models.physics.geometry import Group

MOST_SHAFTS = 15  # that carry the hand: each costs 21 values


def _from_the_tip(terms: Array) -> Array:
    return np.cumsum(terms[::-1], axis=0)[::-1]


class Elasticity:
    """The values are gravity, the links' moments, the load's twists and the compliances."""

    def __init__(
        self, twists: Array, turning: Mask, loads: Mask, branch: int, spread: float
    ) -> None:
        self.carrying = np.flatnonzero(twists.any(axis=1))
        self.loads = np.flatnonzero(loads)
        self.spread = spread  # of the compliances
        self.branch = branch  # the frame from which the loads hang
        self.twists = twists[self.carrying]
        self.frames = len(self.carrying) + 1
        turning = turning[self.carrying]
        pivots = space.pivots(self.twists, turning)
        self.pivots = np.vstack([pivots[:1], pivots[:-1]])
        shares = np.linspace(1, 0.1, len(self.carrying))[:, None]  # of the mass, beyond each link
        self.nominal_moments = np.diff(pivots, axis=0) * shares
        self.slides = self.twists[:, 3:] * shares * ~turning[:, None]
        groups = [Group("gravity", 3, 0.2), Group("masses", self.nominal_moments.size, 0.12)]
        if len(self.loads):
            groups.append(Group("load", 6 * len(self.loads), 0.2))
        groups += [
            Group(f"compliance {frame}", 18, spread, adapts=True) for frame in range(self.frames)
        ]
        self.groups = tuple(groups)

    def hung_from(self, branch: int) -> "Elasticity":
        other = copy.copy(self)
        other.branch = branch
        return other

    def pack(
        self, gravity: Array, load: Array, compliances: Array, moments: Array | None = None
    ) -> Array:
        parts = (gravity, self.nominal_moments if moments is None else moments, load, compliances)
        return np.concatenate([part.ravel() for part in parts])

    def split(self, values: Array) -> tuple[Array, Array, Array, Array]:
        load_at = 3 * self.frames
        compliances_at = load_at + 6 * len(self.loads)
        return (
            values[:3],
            values[3:load_at].reshape(-1, 3),
            values[load_at:compliances_at].reshape(-1, 6),
            values[compliances_at:].reshape(-1, 6, 3),
        )


class Bending:
    """`Elasticity` at some poses. Arrays are (frames, poses, ...), in the base frame."""

    def __init__(self, arm: Elasticity, values: Array, shafts: Array) -> None:
        self._arm, self._count = arm, shafts.shape[1]
        gravity, moments, load, self._compliances = arm.split(values)
        self._gravity_size = float(np.linalg.norm(gravity)) or 1.0
        self._gravity = gravity / self._gravity_size  # its size is the compliances' to learn
        carrying = shafts[:, arm.carrying]
        self._motion = Motion(arm.twists, carrying)
        self.rotations = rotations = np.ascontiguousarray(self._motion.rotations)
        own = np.zeros((arm.frames, len(shafts), 3))
        own[1:] = times(
            rotations[1:], moments[:, None] + carrying.T[..., None] * arm.slides[:, None]
        )
        if len(arm.loads):
            self._load = Motion(load, shafts[:, arm.loads])
            own[arm.branch] += times(rotations[arm.branch], self._load.hands)
        self.moments = _from_the_tip(own)
        self._torques = times(rotations.swapaxes(2, 3), self.moments @ skew(self._gravity))
        self._levers = self._motion.local_hands() - arm.pivots[:, None]
        yields = self._torques @ self._compliances.swapaxes(1, 2)
        self._turns = yields[..., :3]
        self._each = times(rotations, times(skew(self._turns), self._levers) + yields[..., 3:])
        self.shifts = self._each.sum(axis=0)

    def by_compliances(self) -> Array:
        """(frames, 6, 3, poses, 3)"""
        by_yields = self._by_yields().transpose(0, 3, 1, 2)
        return by_yields[:, :, None] * self._torques.swapaxes(1, 2)[:, None, :, :, None]

    def by_torques(self) -> Array:
        return self._by_yields() @ self._compliances[:, None] @ self.rotations.swapaxes(2, 3)

    def by_moments(self, by_torques: Array) -> Array:
        """By a moment added at each frame, which all the frames below it feel too."""
        return -np.cumsum(by_torques, axis=0) @ skew(self._gravity)

    def derivatives(self) -> tuple[Array, Array]:
        """Of `shifts`: by the values (values, poses, 3) and by the shafts (shafts, poses, 3)."""
        arm, poses = self._arm, len(self.shifts)
        by_torques = self.by_torques()
        by_moments = self.by_moments(by_torques)
        by_local_moments = by_moments @ self.rotations
        by_gravity = _from_the_tip(by_torques @ skew(self.moments))
        across = (np.eye(3) - np.outer(self._gravity, self._gravity)) / self._gravity_size
        parts = [
            (by_gravity[0] @ across).transpose(2, 0, 1),
            by_local_moments[1:].transpose(0, 3, 1, 2),
        ]
        # The frames beyond a shaft turn with it, except that gravity does not. Those before it
        # feel the hand and the moment move.
        spins = skew(self._motion.axes())
        turns_before = np.cumsum(times(self.rotations, self._turns), axis=0)[:-1]
        by_shafts = np.zeros((self._count, poses, 3))
        by_shafts[arm.carrying] = (
            times(spins, _from_the_tip(self._each)[1:])
            - times(by_gravity[1:], spins @ self._gravity)
            + times(skew(turns_before), self._motion.by_shafts())
            + times(by_moments[:-1], times(spins, self.moments[1:]))
            + times(by_local_moments[1:], arm.slides[:, None])
        )
        if len(arm.loads):
            by_twists, by_loads = self._load.derivatives()
            parts.append(times(by_local_moments[arm.branch], by_twists))
            by_shafts[arm.loads] = times(by_local_moments[arm.branch], by_loads)
        parts.append(self.by_compliances())
        return np.concatenate([part.reshape(-1, poses, 3) for part in parts]), by_shafts

    def _by_yields(self) -> Array:
        return np.concatenate([-self.rotations @ skew(self._levers), self.rotations], axis=3)
