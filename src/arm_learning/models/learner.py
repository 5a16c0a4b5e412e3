"""The protocol that every method implements."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.options import ModelOptions

Array = NDArray[np.float64]
Rows = NDArray[np.intp]
Vector = Sequence[float]
# Nested dictionaries with text keys, whose leaves are numeric arrays or JSON values.
State = dict[str, Any]


class Alarm(NamedTuple):
    """The model no longer matches the arm."""

    kind: str  # "tool", "camera", "joint", "unknown" or "diverged"
    message: str


class Travel(NamedTuple):
    """What has been learned of each joint that bears on its side of the backlash."""

    spans: list[list[float]]  # the readings that it works between, with no jump of a turn
    gaps: list[float]  # its travel after a reversal, to reach the other side; 0 if as usual


class Learner(ABC):
    """Learns hand = f(angles). Its inputs have been checked: finite and of the right length.

    A `direction` is each joint's side of its backlash: +1 after rising, -1 after falling and 0 for
    the middle. A `velocity` is in rad/s, and is None where the samples have no times.
    """

    #: Estimated noise of the camera on each axis, in the hand's unit; NaN while unknown.
    noise = float("nan")
    #: Seconds by which the hands trail their angles: hand = f(angles - lag * velocity).
    lag = 0.0
    #: Set on a detected change or a diverged step. Whoever reports it sets it back to None.
    alarm: Alarm | None = None
    #: The latest account of the last change, which sharpens after the alarm as samples come.
    change: Alarm | None = None
    #: False where backlash is not modelled, which spares working out each joint's direction.
    uses_direction = True
    #: For whoever tracks the directions. None while the limits say it all.
    travel: Travel | None = None

    def __init__(self, limits: Array, options: ModelOptions) -> None:
        self.limits = limits  # (joints, 2)
        self.options = options

    @abstractmethod
    def learn(
        self, angles: Vector, hand: Vector, direction: Vector, velocity: Vector | None
    ) -> None:
        """Take one sample, as plain lists of floats."""

    @abstractmethod
    def fit(self, angles: Array, hands: Array, directions: Array, velocities: Array | None) -> None:
        """Take many samples, one a row, in addition to those already learned."""

    @abstractmethod
    def predict(self, angles: Array, directions: Array | None = None) -> Array:
        """Hands (poses, dims) for angles (poses, joints); NaN while there is no model."""

    @abstractmethod
    def jacobian(self, angles: Array, directions: Array | None = None) -> Array:
        """d hand / d angles, of shape (poses, dims, joints)."""

    @abstractmethod
    def parameters(self) -> dict[str, Any]:
        """What was learned, for people, as JSON values."""

    @abstractmethod
    def state(self) -> State:
        """A copy of all that `restore` needs to go on learning."""

    @abstractmethod
    def restore(self, state: State) -> None:
        """Resume from `state()`."""

    def predict_one(self, angles: Vector, direction: Vector | None = None) -> Vector:
        """`predict` for one pose. Override it where scalars are faster."""
        directions = None if direction is None else np.array([direction], dtype=float)
        return self.predict(np.array([angles], dtype=float), directions)[0].tolist()

    def linearise(self, angles: Array, directions: Array | None = None) -> tuple[Array, Array]:
        """`predict` and `jacobian` together. Override it where they share work."""
        return self.predict(angles, directions), self.jacobian(angles, directions)

    def linearise_pair(self, a: float, b: float, direction: Vector | None = None) -> Vector:
        """For two joints in a plane: x, y, dx/da, dx/db, dy/da, dy/db. Override it for speed."""
        directions = None if direction is None else np.array([direction], dtype=float)
        hands, jacobians = self.linearise(np.array([[a, b]]), directions)
        return hands[0].tolist() + jacobians.ravel().tolist()

    def guess(self, targets: Array) -> Array | None:
        """For two joints in a plane: rough poses (branches, targets, 2), if there is a closed form.

        Every branch is given, within the limits or not; the search refines and checks them.
        """
        return None

    def guess_pair(self, x: float, y: float) -> Sequence[Vector] | None:
        """`guess` for one target."""
        return None

    def sharpen_pair(self, a: float, b: float, direction: Vector | None) -> Vector:
        """A better guess from the one that was chosen, if that is cheaper than a Newton step."""
        return a, b

    def uncertainty(self, angles: Array, directions: Array | None = None) -> Array:
        """Standard deviation (poses, dims) of `predict` about the truth; NaN if not estimated."""
        return np.full((len(angles), self.options.dims), np.nan)

    def repeatability(self, angles: Array, directions: Array | None = None) -> Array:
        """The part of `uncertainty` that is the arm's own, which no more samples would remove."""
        return np.zeros((len(angles), self.options.dims))

    def prior_hands(self, angles: Array, directions: Array) -> tuple[Array, Array] | None:
        """What the method expects of any arm near this one, if it can say, as a Gaussian.

        That is the mean (poses, dims), and independent departures from it (any, poses, dims).
        """
        return None

    def skeleton(self, angles: Vector) -> Array | None:
        """Base, joints and hand (points, dims) in the hand's frame, if the method knows them."""
        return None

    def retime(self, seconds: float) -> None:  # noqa: B027 - most methods keep no `lag`
        """From now on, hands are paired with angles `seconds` earlier: take that off `lag`."""

    def reopen(self) -> None:  # noqa: B027
        """The arm has changed a little, at some time: let new samples outweigh those so far."""

    def reopen_lag(self) -> None:  # noqa: B027
        """The camera's clock may have changed, as it does at each start: learn `lag` anew."""

    def refine(self) -> bool:
        """Do one short slice of work that `learn` put off. Returns whether there was any."""
        return False
