"""What a start settles about a chain, and the ways in which its twists may then be refined."""

from typing import NamedTuple

import numpy as np

from arm_learning.models.coupling import Coupling
from arm_learning.models.learner import Array, State
from arm_learning.models.physics.chain import space
from arm_learning.models.physics.chain.elasticity import MOST_SHAFTS, Elasticity
from arm_learning.models.physics.chain.gears import GearRipple
from arm_learning.models.physics.chain.twist_fit import Kind, kernel
from arm_learning.models.physics.geometry import Group

_SLOWEST_TURN = 0.05  # rad over a shaft's span: a slower one has no axis worth drawing


class Structure(NamedTuple):
    """Lengths are in reaches."""

    coupling: Coupling
    reference: Array  # the joint values at which every shaft is at zero
    home: Array  # the hand there
    twists: Array  # nominal
    kinds: Array
    spans: Array  # how far each shaft typically is from zero
    misfit: float  # of the rigid chain, which bounds how much it can bend
    branch: int = 0  # see `Elasticity`
    ripples: Array = np.empty((0, 2))  # see `GearRipple`

    def shafts(self, angles: Array) -> Array:
        return (angles - self.reference) @ self.coupling.matrix.T

    def turning(self) -> space.Mask:
        """Which shafts have an axis."""
        gains = np.linalg.norm(space.lift(self.twists)[:, :3], axis=1)
        geared = (self.kinds == Kind.UNKNOWN) & (gains * self.spans > _SLOWEST_TURN)
        return geared | (self.kinds == Kind.REVOLUTE)

    def elasticity(self) -> Elasticity | None:
        if len(self.home) != space.DIMS or not 0 < self.twists.any(axis=1).sum() <= MOST_SHAFTS:
            return None
        loads = self.kinds == Kind.LOAD
        return Elasticity(self.twists, self.turning(), loads, self.branch, 0.7 * self.misfit)

    def gear_ripple(self) -> GearRipple | None:
        return GearRipple(self.ripples, self.spans, 2 * self.misfit) if len(self.ripples) else None

    def freedoms(self) -> tuple[tuple[Group, ...], Array]:
        """Groups of values, and what each value adds to the base's, shafts' and tool's twists."""
        dims, (count, width) = len(self.home), self.twists.shape
        moves = np.eye(width)[-dims:]
        axes, flaws = [], []
        for shaft in range(count):
            own = shaft_freedoms(self.twists[shaft], self.kinds[shaft], self.spans[shaft], dims)
            axes += [(shaft + 1, row) for row in own[0]]
            flaws += [(shaft + 1, row) for row in own[1]]
        base = [(0, row) for row in np.eye(width)] if dims == space.DIMS else []
        tool = [(count + 1, row) for row in moves]
        basis = np.zeros((len(axes + flaws + base + tool), count + 2, width))
        for value, (twist, row) in enumerate(axes + flaws + base + tool):
            basis[value, twist] = row
        groups = (
            Group("axes", len(axes), 0.2),
            Group("axis flaws", len(flaws), self.misfit / 2, adapts=True),
            Group("base", len(base), 0.2, moved_by="camera", jump=0.05),
            Group("tool", dims, 0.001, moved_by="tool", jump=0.08),
        )
        return tuple(group for group in groups if group.size), basis.reshape(len(basis), -1)

    def state(self) -> State:
        arrays = ("reference", "home", "twists", "kinds", "spans", "ripples")
        return {
            "coupled": self.coupling.rules(),
            "misfit": self.misfit,
            "branch": self.branch,
            **{name: getattr(self, name).copy() for name in arrays},
        }

    @classmethod
    def from_state(cls, joints: int, dims: int, state: State) -> "Structure":
        coupling = Coupling.parse(state["coupled"], joints)
        count = len(coupling.joint_of)

        def array(name: str, *shape: int) -> Array:
            return np.asarray_chkfinite(state[name], dtype=float).reshape(shape)

        return cls(
            coupling,
            array("reference", joints),
            array("home", dims),
            array("twists", count, kernel(dims).WIDTH),
            np.array([Kind(kind) for kind in array("kinds", count)]),
            array("spans", count),
            array("misfit").item(),
            int(state["branch"]),
            array("ripples", -1, 2),
        )


def exact_twists(twists: Array, kinds: Array) -> Array:
    """The nearest twists that are exactly of their kinds, and move the hand as fast."""
    exact = space.lift(twists).copy()
    w, v = exact[:, :3], exact[:, 3:]
    revolute = kinds == Kind.REVOLUTE
    w[revolute] /= np.linalg.norm(w[revolute], axis=1, keepdims=True)
    v[revolute] -= (w * (w * v).sum(axis=1, keepdims=True))[revolute]
    w[kinds == Kind.PRISMATIC] = 0.0
    exact[kinds == Kind.LOAD] = 0.0
    return exact if twists.shape[1] == space.WIDTH else space.lower(exact, 2)


def shaft_freedoms(twist: Array, kind: Kind, span: float, dims: int) -> tuple[Array, Array]:
    """Changes to a twist that keep its kind, and those that only a flawed joint would show."""
    eye, none = np.eye(len(twist)), np.empty((0, len(twist)))
    spins, moves = eye[:-dims], eye[-dims:]
    if kind == Kind.LOAD:
        return none, none
    if kind == Kind.PRISMATIC:
        return moves / span, spins / span
    if kind == Kind.UNKNOWN:
        return np.vstack([4 * spins / max(span, 1.0), moves / min(span, max(span / 2, 1.0))]), none
    if dims != space.DIMS:
        return moves, none
    w, v = twist[:3], twist[3:]
    across = np.linalg.svd(w[None])[2][1:]
    tilts = np.hstack([across, -np.outer(across @ v, w)])
    return np.vstack([tilts, across @ moves]), w[None] @ moves
