"""Finds the offset between the camera's and the joints' clocks from motion, with no arm model.

At the right offset the hand is a smooth function of the joint angles. Each candidate is scored by
the marginal likelihood of a Gaussian process, which holds for any number of joints and any unit.
"""

import math
from collections.abc import Generator, Iterable, Sequence

import numpy as np

from arm_learning.control.association import longest_track
from arm_learning.control.sightings import Frame
from arm_learning.models.learner import Array

_MOST_FRAMES = 90
_FEWEST_FRAMES = 25
_CLEANING_ROUNDS = 3
_COARSE, _FINE = 0.04, 0.01  # s
_SMOOTH_OVER = 1.5  # rad
_BACKLASH = 0.01  # rad: how far apart the two sides of a joint's play may be
_CLEAR_PEAK = 25.0  # nats over every candidate outside the peak
_PEAK_HALF_WIDTH = 0.1  # s
_EXPLAINED = 0.1  # largest unexplained share of the hand's spread

Tracks = Sequence[tuple[Array, Array, Array]]


def search_offset(
    frames: Sequence[Frame], tracks: Tracks, earliest: float, latest: float, noise: float
) -> Generator[None, None, float | None]:
    """Seconds to add to a frame's stamp, or None with no clear peak. Yields between slices."""
    stamps, hands = _around_motion(frames, noise)
    if len(stamps) < _FEWEST_FRAMES:
        return None
    fit = _SmoothFit(stamps, hands, tracks, noise, latest)
    coarse = np.arange(math.floor(earliest / _COARSE), math.ceil(latest / _COARSE) + 1.0) * _COARSE
    for _ in range(_CLEANING_ROUNDS):  # one wild frame can hide the peak
        costs, count = (yield from fit.costs(coarse)), fit.count
        best = int(np.argmin(costs))
        explained = fit.drop_misfits(coarse[best])
        if fit.count == count:
            break
    if best in (0, len(coarse) - 1) or not explained:
        return None
    away = np.abs(coarse - coarse[best]) > _PEAK_HALF_WIDTH
    if costs[away].min() - costs[best] < _CLEAR_PEAK:
        return None
    return (yield from fit.peak_near(coarse[best]))


def refine_offset(
    frames: Sequence[Frame], tracks: Tracks, offset: float, noise: float
) -> Generator[None, None, float | None]:
    """A better `offset`, from more motion than it was found with."""
    stamps, hands = _around_motion(frames, noise)
    if len(stamps) < _MOST_FRAMES:
        return None
    fit = _SmoothFit(stamps, hands, tracks, noise, offset)
    return (yield from fit.peak_near(offset)) if fit.drop_misfits(offset) else None


def _around_motion(frames: Sequence[Frame], noise: float) -> tuple[Array, Array]:
    """An even choice of the frames in or beside motion. Long rests say nothing about time."""
    stamps = np.array([frame.stamp for frame in frames])
    hands = np.array([frame.hand for frame in frames])
    marker = longest_track(stamps, hands, noise)
    stamps, hands = stamps[marker], hands[marker]
    later = np.minimum(np.searchsorted(stamps, stamps + 0.3), len(stamps) - 1)
    earlier = np.searchsorted(stamps, stamps - 0.3)
    near = np.flatnonzero(np.linalg.norm(hands[later] - hands[earlier], axis=1) > 7 * noise)
    if len(near) < _FEWEST_FRAMES:  # so coarse a stream that its motion passed for noise
        near = np.arange(len(stamps) if hands.std(axis=0).max() > 0 else 0)
    chosen = near[np.linspace(0, len(near) - 1, min(len(near), _MOST_FRAMES)).astype(int)]
    return stamps[chosen], hands[chosen]


class _SmoothFit:
    def __init__(self, stamps: Array, hands: Array, tracks: Tracks, noise: float, offset: float):
        self._stamps, self._tracks = stamps, tracks
        spread = float(np.linalg.norm(hands.std(axis=0))) or 1.0
        self._hands = (hands - hands.mean(axis=0)) / spread
        travel = float(np.linalg.norm(self._poses(offset).std(axis=0)))
        noise_share = min(noise / spread, 0.02) * min(travel / _SMOOTH_OVER, 1)
        self._nugget = max(noise_share**2, 1e-6)

    @property
    def count(self) -> int:
        return len(self._stamps)

    def _poses(self, offset: float) -> Array:
        times = self._stamps + offset
        columns = [np.interp(times, at, angles) for at, angles, _ in self._tracks]
        columns += [np.interp(times, at, sides) * _BACKLASH for at, _, sides in self._tracks]
        return np.column_stack(columns)

    def _kernel(self, offset: float) -> Array:
        poses = self._poses(offset) / _SMOOTH_OVER
        products = poses @ poses.T
        half = products.diagonal() / 2
        return np.exp(products - half - half[:, None]) + self._nugget * np.eye(len(poses))

    def costs(self, offsets: Iterable[float]) -> Generator[None, None, Array]:
        """Negative log likelihoods, with the function's scale at its best."""
        count, dims = self._hands.shape
        # Bordering the kernel with the hands makes one factorisation whiten them too.
        bordered = np.eye(count + dims) * 1e15
        bordered[count:, :count] = self._hands.T
        costs = []
        for offset in offsets:
            bordered[:count, :count] = self._kernel(offset)
            factor = np.linalg.cholesky(bordered)
            misfit = np.sum(factor[count:, :count] ** 2) + 1e-12
            volume = np.log(factor.diagonal()[:count]).sum()
            costs.append(dims * (count / 2 * math.log(misfit) + volume))
            if len(costs) % 4 == 0:
                yield
        return np.array(costs)

    def peak_near(self, offset: float) -> Generator[None, None, float]:
        offsets = offset + np.arange(-5, 6) * _FINE
        costs = yield from self.costs(offsets)
        peak = int(np.clip(np.argmin(costs), 1, len(offsets) - 2))
        left, middle, right = costs[peak - 1 : peak + 2]
        shift = (left - right) / (2 * max(left - 2 * middle + right, 1e-9))
        return float(offsets[peak] + _FINE * np.clip(shift, -1, 1))

    def drop_misfits(self, offset: float) -> bool:
        """Leave out frames that the others cannot predict. Returns whether the rest can be."""
        inverse = np.linalg.inv(self._kernel(offset))
        misses = np.linalg.norm(inverse @ self._hands, axis=1) / inverse.diagonal()
        typical = float(np.median(misses))
        surprise = misses * np.sqrt(inverse.diagonal())
        kept = surprise <= 6 * np.median(surprise)
        self._stamps, self._hands = self._stamps[kept], self._hands[kept]
        return typical < _EXPLAINED
