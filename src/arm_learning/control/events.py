"""What the loop reports. The node publishes and logs these; a replay collects them."""

from collections.abc import Sequence
from typing import NamedTuple


class Sample(NamedTuple):
    """A hand position, paired with the joint angles at its capture time."""

    time: float
    angles: Sequence[float]
    hand: Sequence[float]
    direction: Sequence[float]
    velocity: Sequence[float]


class Score(NamedTuple):
    """A point on one method's learning curves. Errors are in the hand's unit, NaN if unknown."""

    time: float
    method: str
    samples: int
    forward_error: float
    inverse_error: float


class Reach(NamedTuple):
    """A finished reach. `seen` and `miss` are NaN if the hand was not seen at its end."""

    time: float
    target: Sequence[float]
    seen: Sequence[float]
    miss: float
    corrections: int


class Notice(NamedTuple):
    """Something that the user should read."""

    time: float
    text: str
    warning: bool


Event = Sample | Score | Reach | Notice
