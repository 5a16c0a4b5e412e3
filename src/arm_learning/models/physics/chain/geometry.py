"""The chain as the estimator sees it: a structure, small changes to its twists, and bending."""

from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array, State
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics.chain import plane, space, start
from arm_learning.models.physics.chain.elasticity import Bending
from arm_learning.models.physics.chain.gears import GearRipple
from arm_learning.models.physics.chain.sag import Sag
from arm_learning.models.physics.chain.structure import Structure
from arm_learning.models.physics.chain.twist_fit import Kind, kernel
from arm_learning.models.physics.geometry import Geometry, Start, Work


class Chain(Geometry):
    """The base and the tool are two more twists, at the ends, whose shafts stay at 1."""

    def __init__(self, structure: Structure, bends: bool) -> None:
        self.structure, self.bends = structure, bends
        self.planar = len(structure.home) == plane.DIMS
        self._kernel = kernel(len(structure.home))
        self._nominal = np.pad(structure.twists, ((1, 1), (0, 0)))
        self.groups, self._basis = structure.freedoms()
        self._rigid = len(self._basis)
        # What turns the shafts from where they should be, and what then moves the hand.
        self._slack: Sag | GearRipple | None = structure.gear_ripple()
        if bends and self.planar:
            self._slack = Sag(structure.twists, structure.kinds == Kind.REVOLUTE)
        self.groups += self._slack.groups if self._slack else ()
        self._slack_part = slice(self._rigid, sum(group.size for group in self.groups))
        self._elastic_part = slice(self._slack_part.stop, None)
        self._elasticity = structure.elasticity() if bends else None
        self.groups += self._elasticity.groups if self._elasticity else ()

    @classmethod
    def starts(
        cls, limits: Array, options: ModelOptions, angles: Array, hands: Array
    ) -> Work[list[Start]]:
        if options.dims < plane.DIMS:
            raise InputError(
                f"method {options.method} needs hand positions of 2 or 3 coordinates; "
                "polynomial, trig, table and local fit a single one"
            )
        guess = yield from start.guess(limits, options, angles, hands)
        if guess is None:
            return []
        chain = cls(guess.structure, options.method != "physical")
        values = np.zeros(sum(group.size for group in chain.groups))
        values[len(values) - len(guess.bending) :] = guess.bending
        return [Start(chain, values, guess.origin, guess.scale, guess.misfit)]

    def twists(self, values: Array) -> Array:
        """Those of the base, the shafts and the tool."""
        return self._nominal + (values[: self._rigid] @ self._basis).reshape(self._nominal.shape)

    def points(self, values: Array, angles: Array) -> Array:
        bent = shafts = self.structure.shafts(angles)
        slack, elastic = values[self._slack_part], values[self._elastic_part]
        if self._slack:
            bent, _ = self._slack.bend(slack, shafts)
        points = self.structure.home + self._kernel.points(self.twists(values), _with_ends(bent))
        if self._elasticity:
            points += Bending(self._elasticity, elastic, shafts).shifts
        return points

    def linearise(self, values: Array, angles: Array) -> tuple[Array, Array, Array]:
        bent = shafts = self.structure.shafts(angles)
        slack, elastic = values[self._slack_part], values[self._elastic_part]
        if self._slack:
            bent, cache = self._slack.bend(slack, shafts)
        points, by_twists, by_shafts = self._kernel.linearise(self.twists(values), _with_ends(bent))
        points, by_shafts = self.structure.home + points, by_shafts[1:-1]
        by_values = np.empty((len(values), *points.shape))
        by_values[: self._rigid] = _mix(self._basis, by_twists, points.shape)
        if self._slack:
            by_values[self._slack_part], by_shafts = self._slack.derivatives(
                slack, cache, by_shafts
            )
        if self._elasticity:
            state = Bending(self._elasticity, elastic, shafts)
            by_values[self._elastic_part], more = state.derivatives()
            points, by_shafts = points + state.shifts, by_shafts + more
        return points, by_values, _mix(self.structure.coupling.matrix.T, by_shafts, points.shape)

    def pivots(self, values: Array, angles: Array) -> tuple[Array, Array]:
        """For one pose of the unbent arm, in space: a point on each shaft and the hand, and each
        shaft's twist about the hand."""
        twists = space.lift(self.twists(values))
        motion = space.Motion(twists, _with_ends(self.structure.shafts(angles[None])))
        now = np.hstack([motion.axes()[1:-1, 0], motion.by_shafts()[1:-1, 0]])
        hand = motion.hands[0] + np.pad(self.structure.home, (0, int(self.planar)))
        return hand + space.pivots(now, self.structure.turning()), now

    def skeleton(self, values: Array, angles: Array) -> Array:
        """Joints that slide are drawn at the start of their travel."""
        places, twists = self.pivots(values, angles)
        structure = self.structure
        travel = structure.shafts(angles[None])[0] + 2 * structure.spans
        slid = np.where(structure.kinds == Kind.PRISMATIC, travel, 0.0)[:, None] * twists[:, 3:]
        places[:-1] -= slid
        return places[np.append(structure.kinds != Kind.LOAD, True), : len(structure.home)]

    def describe(self, values: Array, covariance: Array, scale: float) -> dict[str, Any]:
        structure = self.structure
        places, twists = self.pivots(values, structure.reference)
        shafts = np.flatnonzero(np.array(structure.coupling.joint_of) >= 0)
        described: dict[str, Any] = {
            "joint_kinds": [Kind(kind).name.lower() for kind in structure.kinds[shafts]],
            "coupled": structure.coupling.rules(),
        }
        lengths = np.linalg.norm(np.diff(places, axis=0), axis=1)
        if self.planar:
            described["link_shares"] = (lengths / (lengths.sum() or 1.0)).tolist()
            described["joint_signs"] = np.sign(twists[:, 2] * structure.turning()).tolist()
        else:
            described["link_lengths"] = (scale * lengths).tolist()
            axes = np.where(structure.turning()[:, None], twists[:, :3], twists[:, 3:])
            sizes = np.linalg.norm(axes, axis=1, keepdims=True)
            described["axes"] = (axes / np.maximum(sizes, 1e-300)).tolist()
            described["gear_ripple"] = [
                {"joint": structure.coupling.joint_of[int(shaft)] + 1, "cycles_a_turn": frequency}
                for shaft, frequency in structure.ripples.tolist()
            ]
        return described

    def state(self) -> State:
        return {**self.structure.state(), "bends": self.bends}

    @classmethod
    def from_state(cls, limits: Array, options: ModelOptions, state: State) -> "Chain":
        return cls(Structure.from_state(len(limits), options.dims, state), bool(state["bends"]))

    def same_structure(self, other: Geometry) -> bool:
        if not isinstance(other, Chain):
            return False
        ours, theirs = self.structure, other.structure
        if ours.coupling.rules() != theirs.coupling.rules() or (ours.kinds != theirs.kinds).any():
            return False
        if ours.branch != theirs.branch or len(ours.ripples) < len(theirs.ripples):
            return False
        now = self.pivots(np.zeros(self._rigid), theirs.reference)[1]
        apart = np.abs(now - space.lift(theirs.twists)).max(axis=1) * np.minimum(theirs.spans, 1)
        return bool(apart.max() < 0.1)


def _with_ends(shafts: Array) -> Array:
    padded = np.ones((len(shafts), shafts.shape[1] + 2))
    padded[:, 1:-1] = shafts
    return padded


def _mix(matrix: Array, slopes: Array, shape: tuple[int, ...]) -> Array:
    return (matrix @ slopes.reshape(matrix.shape[1], -1)).reshape(len(matrix), *shape)
