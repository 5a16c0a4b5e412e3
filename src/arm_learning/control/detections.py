"""Samples that are kept as the tracker gave them, so that they can be judged again."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from arm_learning.control.events import Sample
from arm_learning.control.pairing import Pairing
from arm_learning.models.learner import Array, Vector

_SLICE_SECONDS = 2.0  # of frames, in one slice of work


@dataclass
class Detection:
    sample: Sample
    offset: float | None  # of the clocks, when it was paired
    hand: Vector  # with the smoothing undone
    passed: bool = False

    @property
    def mended(self) -> Sample:
        return self.sample._replace(hand=self.hand)


def paired_again(detections: list[Detection], pairing: Pairing) -> list[Detection]:
    """Bring their angles up to date, if the clocks' offset has been mended since."""
    if (offset := pairing.clock.offset) is None:
        return detections
    for each in detections:
        if each.offset is not None and (shift := offset - each.offset):
            time = each.sample.time + shift
            if found := pairing.joints.at(time):
                each.sample = Sample(time, found[0], each.sample.hand, found[1], found[2])
                each.offset = offset
    return detections


def columns(detections: list[Detection]) -> list[Array]:
    """The times, the poses, the hands as the tracker gave them, and the sides of the play."""
    return [np.array(column) for column in zip(*[d.sample[:4] for d in detections], strict=True)]


def stretches(detections: list[Detection]) -> list[list[Detection]]:
    """In order, in parts that are each one slice of work."""
    by_time = groupby(detections, lambda each: each.sample.time // _SLICE_SECONDS)
    return [list(part) for _, part in by_time]
