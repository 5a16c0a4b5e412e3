"""Judges whether the error on poses not yet learned from is near the noise, everywhere."""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

from arm_learning.control.events import Sample
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.headings import unseen_turn
from arm_learning.control.visibility import Visibility, nearest_distance
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector

_PROBES, _MOST_POSES = 160, 1200
# Travel is counted in ranges of the joint that moved most.
_BLOCK = 0.15
_TESTED_TRAVEL, _TESTED_TRAVEL_UNAIDED = 0.6, 3.0
_COVERED, _COVERED_UNAIDED = 0.6, 0.95
_PATIENCE, _HOPELESS = 6.0, 20.0
_UNSEEN_TURN = 0.2  # rad: play takes about this much to cross over
# Errors, in noises.
_HELD_OUT, _DOUBT, _EVEN_DOUBT = 2.0, 1.6, 1.1
# Noise, as a share of the arm's size: finer is not worth waiting for, coarser is a bad model.
_FINEST, _COARSEST = 0.0015, 0.01
_JUMP = 2 * _COARSEST  # of the arm's size: more than any ready model may be wrong by


class Accuracy(NamedTuple):
    """What a ready model can be trusted for. All in the hand's unit."""

    error: float
    noise: float
    size: float  # about the arm's reach


class TrackerQuality(NamedTuple):
    noise: float  # on each axis, in the hand's unit
    damping: float  # the factor by which its smoothing has lowered that
    objection: str | None  # a reason not to trust the samples, however well they are predicted


class Readiness:
    """Each block of travel is predicted by a copy of the model from before the block began.

    A method that states its own uncertainty vouches for the poses not visited. One that does not is
    tested for longer, over nearly all of the range.
    """

    def __init__(self, space: FreeSpace, visibility: Visibility, tolerance: float) -> None:
        self._span = space.span
        self._visibility = visibility
        self._tolerance = tolerance
        # With two joints the doubt peaks in a few corners; with more, it is spread everywhere.
        self._allowed_doubt = _DOUBT if len(space.span) <= 2 else _EVEN_DOUBT
        self._probes = space.draw(_PROBES, np.random.default_rng(0), outward=0.1)
        # A reach ends on one side of the backlash, so that must be known too.
        self._sides = np.random.default_rng(0).choice([-1.0, 1.0], self._probes.shape)
        self._corners = space.draw(_PROBES, np.random.default_rng(0), outward=2.0)
        self._gaps = np.full(len(self._probes), np.inf)
        self._poses: deque[Vector] = deque(maxlen=_MOST_POSES)
        self._block: list[Sample] = []
        self._earlier: Kinematics | None = None
        self._misses: deque[list[float]] = deque(maxlen=round(_TESTED_TRAVEL_UNAIDED / _BLOCK))
        self._hands: deque[list[float]] = deque(maxlen=300)
        self._block_travel = self._travel = self._size = 0.0
        self.accuracy: Accuracy | None = None
        self.shortfall = "no motion has been seen yet"
        #: Why more exploring will not help, if so.
        self.dead_end: str | None = None

    @property
    def least_noise(self) -> float:
        """In the hand's unit: finer noise than this is not worth waiting for."""
        return _FINEST * (self.accuracy.size if self.accuracy else self._size)

    @property
    def is_overdue(self) -> bool:
        """Whether the next block would take the model's misfit for the arm's own scatter."""
        return self._travel + self._block_travel > _PATIENCE

    @property
    def poses(self) -> Array:
        """Those that the model has lately learned from."""
        return np.reshape(self._poses, (-1, len(self._span)))

    @property
    def due(self) -> bool:
        return self._block_travel >= _BLOCK

    def add(self, sample: Sample) -> None:
        if self._block:
            step = np.abs(np.subtract(sample.angles, self._block[-1].angles) / self._span).max()
            if step < _BLOCK / 30:
                return
            self._block_travel += min(step, _BLOCK / 3)
        self._block.append(sample)
        self._poses.append(sample.angles)

    def judge(self, model: Kinematics, tracker: TrackerQuality) -> None:
        """Close a block. Sets `accuracy` if the model is ready, and `shortfall` if not."""
        block, self._block = self._block, []
        self._travel += self._block_travel
        self._block_travel = 0.0
        poses = np.array([sample.angles for sample in block])
        hands = np.array([sample.hand for sample in block])
        self._hands.extend(hands[:: max(len(hands) // 3, 1)].tolist())
        centred = np.array(self._hands) - np.median(self._hands, axis=0)
        self._size = 1.5 * float(np.median(np.linalg.norm(centred, axis=1)))
        gaps = nearest_distance(self._probes / self._span, poses / self._span)
        self._gaps = np.minimum(self._gaps, gaps / math.sqrt(len(self._span)))
        if self._earlier:
            lagged = poses - self._earlier.learner.lag * np.array([s.velocity for s in block])
            predicted = self._earlier.forward(lagged, [sample.direction for sample in block])
            misses = np.nan_to_num(np.linalg.norm(predicted - hands, axis=1), nan=np.inf)
            self._misses.append(misses.tolist())
        self._earlier = Kinematics.from_state(model.state())
        if self._misses:
            self.shortfall = self._shortfall(model, tracker)
        if self.accuracy and tracker.objection:
            self.accuracy, self.shortfall = None, tracker.objection

    def has_jumped(self, model: Kinematics) -> bool:
        """Whether `model` is no longer the one that was tested, but has been revised wholesale."""
        if self._earlier is None:
            return False
        shifts = model.forward(self._probes) - self._earlier.forward(self._probes)
        return float(np.sqrt(np.mean(shifts**2) * model.dims)) > _JUMP * self._size

    def retime(self, seconds: float) -> None:
        if self._earlier:
            self._earlier.learner.retime(seconds)

    def _shortfall(self, model: Kinematics, tracker: TrackerQuality) -> str:
        visible = self._visibility.visible(self._probes, model)
        if not visible.any():
            return "the hand is out of view nearly everywhere"
        doubts = np.linalg.norm(model.uncertainty(self._probes, self._sides)[visible], axis=1)
        own = np.linalg.norm(model.repeatability(self._probes, self._sides)[visible], axis=1)
        aided = bool(np.isfinite(doubts).all())
        blocks = round((_TESTED_TRAVEL if aided else _TESTED_TRAVEL_UNAIDED) / _BLOCK)
        error = _trimmed_rms([miss for block in list(self._misses)[-blocks:] for miss in block])
        size = self._size
        noise = self._noise(model, tracker, size, float(np.median(own)))
        # A miss holds the camera's noise as well as the model's error.
        allowed = self._tolerance or _HELD_OUT * noise
        allowed = math.hypot(allowed, math.sqrt(model.dims) * noise)
        radius = 0.5 * 0.1 ** (1 / len(self._span))
        covered = float(np.mean(self._gaps[visible] < radius))
        # Where play may be either way, no more is asked than to know the pose as well as that.
        doubts = np.sqrt(np.maximum(doubts**2 - 2 * own**2, 0))
        doubt = float(max(np.quantile(doubts, 0.98), np.median(own))) if aided else 0.0
        if covered < (_COVERED if aided else _COVERED_UNAIDED) or len(self._misses) < blocks:
            shortfall = f"{covered:.0%} of the range is covered"
        elif self._may_hide_play(model):
            shortfall = "the last link has not yet been seen at both ends of its turn"
        elif not error <= allowed:
            shortfall = f"the error on new poses is {error:.3g}, and {allowed:.3g} would do"
        elif doubt > max(self._tolerance, self._allowed_doubt * noise):
            shortfall = f"some poses are uncertain by {doubt:.3g}, against noise of {noise:.3g}"
        else:
            self.accuracy = Accuracy(error, self._noise(model, tracker, size, 0.0), size)
            return ""
        misfit = model.learner.noise > max(3 * _COARSEST * size, 3 * noise, self._tolerance)
        if misfit and self._travel > _HOPELESS * max(len(self._span), 2) / 2:
            self.dead_end = self.cannot_learn(model.method)
        return shortfall

    def _may_hide_play(self, model: Kinematics) -> bool:
        """Not for ever, since a load or a keep_out box may bar the way to the very end."""
        if self._travel > _PATIENCE:
            return False
        corners = self._corners[self._visibility.visible(self._corners, model)]
        return bool((unseen_turn(model, self.poses, corners) > _UNSEEN_TURN).any())

    def cannot_learn(self, method: str) -> str:
        return (
            f"{method} cannot learn this arm: {self.shortfall}. Check the marker and the "
            "camera, try another method, or accept the error by setting tolerance"
        )

    def _noise(self, model: Kinematics, tracker: TrackerQuality, size: float, own: float) -> float:
        """The camera's noise; after long enough, also the arm's own, as the model has found it."""
        stated = model.learner.noise
        # In a coarse stream motion passes for noise, and the model's residuals bound it better.
        noise = min(tracker.damping * min(tracker.noise, 1.5 * stated), 5 * _COARSEST * size)
        if self._travel > _PATIENCE:
            noise = max(noise, min(max(own, stated), _COARSEST * size))
        return max(_FINEST * size, noise)


def _trimmed_rms(misses: list[float]) -> float:
    """Leaves out the few wild detections that look smooth enough to have got this far."""
    ordered = np.sort(misses)
    wild = min(int(np.sum(ordered > 5 * np.median(ordered))), len(ordered) // 20 + 1)
    return float(np.sqrt(np.mean(ordered[: len(ordered) - wild] ** 2)))
