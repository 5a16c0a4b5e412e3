"""What the estimator needs from the geometry of an arm.

The whole model is

    hand = origin + scale * camera(geometry(wear(angles)) + residual(angles))

so a geometry works in units of about one reach. It is given joint values with their gain, encoder
error, backlash and lag already corrected.
"""

from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import Any, NamedTuple, TypeVar

from arm_learning.models.learner import Array, State
from arm_learning.models.options import ModelOptions

Result = TypeVar("Result")
#: Long work, cut into slices. It yields the estimated milliseconds of each, at most about 3.
Work = Generator[float, None, Result]


class Group(NamedTuple):
    """Consecutive parameters that share a Gaussian prior."""

    name: str  # unique in the model
    size: int
    spread: float  # the prior's standard deviation
    #: If set, the prior is centred on zero and its spread is learned, starting from `spread`.
    #: Otherwise it is centred on the starting values.
    adapts: bool = False
    #: "tool" or "camera" if that change moves these parameters, by about `jump`.
    moved_by: str = ""
    jump: float = 0.1
    #: How many spreads are learned. Consecutive values take turns among them.
    spreads: int = 1


class Start(NamedTuple):
    """A first guess: hand is near origin + scale * geometry.points(values, angles)."""

    geometry: "Geometry"
    values: Array
    origin: Array  # (dims,), in the hand's unit
    scale: float  # about one reach, in the hand's unit
    misfit: float  # robust error on each axis, in units of `scale`


class Geometry(ABC):
    """The structure of an arm. It never changes: what is learned is passed in as `values`."""

    #: The layout of `values`.
    groups: tuple[Group, ...]
    #: Whether points are on a plane seen by a camera, which starts as the identity. It learns
    #: shift, turn and zoom, so the geometry needs none; a mirror image is the geometry's job.
    planar: bool

    @classmethod
    @abstractmethod
    def starts(
        cls, limits: Array, options: ModelOptions, angles: Array, hands: Array
    ) -> Work[list[Start]]:
        """Guesses from scratch that are worth refining, best first; none if samples are too few.

        Some of the hands may be wild. It is asked again as samples grow, until a fit is trusted.
        """

    @abstractmethod
    def points(self, values: Array, angles: Array) -> Array:
        """The hand (poses, dims) for angles (poses, joints)."""

    @abstractmethod
    def linearise(self, values: Array, angles: Array) -> tuple[Array, Array, Array]:
        """`points`, and its derivatives (values, poses, dims) and (joints, poses, dims)."""

    @abstractmethod
    def skeleton(self, values: Array, angles: Array) -> Array:
        """Base, joints and hand (points, dims) for one pose (joints,)."""

    @abstractmethod
    def describe(self, values: Array, covariance: Array, scale: float) -> dict[str, Any]:
        """What was learned, for people, as JSON values."""

    @abstractmethod
    def state(self) -> State:
        """All that `from_state` needs."""

    @classmethod
    @abstractmethod
    def from_state(cls, limits: Array, options: ModelOptions, state: State) -> "Geometry":
        """Rebuild a geometry from `state()`."""

    def same_structure(self, other: "Geometry") -> bool:
        """Whether refining a start with `other` would only find this geometry's fit again."""
        return False


def finish(work: Work[Result]) -> Result:
    """Do all of `work` now."""
    while True:
        try:
            next(work)
        except StopIteration as stop:
            return stop.value
