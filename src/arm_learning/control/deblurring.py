"""Keeps the estimate of a tracker's smoothing filter, and takes its blur out of the detections."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from arm_learning.control import smoothing
from arm_learning.control.detections import Detection, columns, paired_again, stretches
from arm_learning.control.pairing import Pairing
from arm_learning.models.learner import Array, Learner
from arm_learning.models.outliers import lengths, median
from arm_learning.models.physics.samples import spread_out

_FEWEST_PAIRS, _MOST_PAIRS = 25, 100  # of frames: twice the taps, and what delays no command
_MOVING = 0.05  # rad/s: more than a flickering encoder gives
_OFF_CENTRE = 0.03  # s: about half the spacing of the taps
_BLURRED = 3.0  # noises by which a ready model must miss, for a filter to be looked for


class Deblurrer:
    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self.filter: smoothing.Filter | None = None
        self._offset = 0.0  # of the clocks, when it was fitted

    def mend(self, detections: list[Detection], learner: Learner) -> None:
        for each in detections:
            each.hand = each.sample.hand
        if self.filter is None:
            return
        for part in stretches(detections):
            offsets = np.nan_to_num(self._path_offsets(part, learner, self._offset))
            for each, blur in zip(part, np.tensordot(self.filter.taps, offsets, 1), strict=True):
                each.hand = (each.hand - blur).tolist()

    def fit(
        self, detections: list[Detection], learner: Learner, noise: float, is_ready: bool
    ) -> Iterator[None]:
        """Estimate the filter anew. That may correct the clocks' offset too."""
        clock, pairs = self._pairing.clock, self._moving_pairs(detections)
        if len(pairs) < _FEWEST_PAIRS:
            return
        picked = [each for index in spread_out(len(pairs), _MOST_PAIRS) for each in pairs[index]]
        # A ready model misses after a change too, but then no filter explains all of it.
        most_noise = _BLURRED * noise if is_ready else math.inf
        if is_ready and self.filter is None:
            _, poses, hands, sides = columns(picked)
            if median(lengths(hands - learner.predict(poses, sides))) < most_noise:
                return
        for is_last in (False, True):  # The taps span a filter only from near its middle.
            offset, parts = clock.offset or 0.0, []
            for part in stretches(picked):
                parts.append(self._path_offsets(paired_again(part, self._pairing), learner, offset))
                yield
            _, poses, hands, sides = columns(picked)
            if (prior := learner.prior_hands(poses, sides)) is None:
                return
            expected, errors = prior
            if is_ready:  # Its error is known to be small, so one move is enough to go on.
                expected, errors = learner.predict(poses, sides), errors[:0]
            yield
            found = yield from smoothing.fit_filter(
                errors, np.concatenate(parts, axis=1), hands - expected, noise, most_noise
            )
            if found is None:
                self.filter = self.filter if is_ready else None  # slow moves show no filter
                return
            self.filter, self._offset = found, offset
            if abs(found.delay) < _OFF_CENTRE or is_last:
                return
            clock.correct(offset - found.delay)

    def _moving_pairs(self, detections: list[Detection]) -> list[tuple[Detection, Detection]]:
        """Frames in motion, each with the one just before it."""
        latest = self._pairing.joints.stamp - smoothing.LOOKS_AHEAD
        longest = 1.5 * self._pairing.camera.period
        return [
            (before, after)
            for before, after in pairwise(detections)
            if before.offset is not None
            and after.sample.time < min(before.sample.time + longest, latest)
            and max(map(abs, after.sample.velocity)) > _MOVING
        ]

    def _path_offsets(self, detections: list[Detection], learner: Learner, offset: float) -> Array:
        """With the frames paired by the clocks' `offset`."""
        times = [
            d.sample.time + (0.0 if d.offset is None else offset - d.offset) for d in detections
        ]
        return smoothing.path_offsets(learner, self._pairing.joints.arrays(), np.array(times))
