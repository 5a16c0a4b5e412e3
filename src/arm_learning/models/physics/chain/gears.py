"""Gear ripple: an error of a joint that repeats tens or hundreds of times a turn."""

import math

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Group

_BINS = 4096  # across a shaft's travel
_PADDING = 8
_FEWEST_CYCLES = 2.5  # across the travel; slower errors are the encoder's
_LOWEST_FREQUENCY = 10.0  # cycles a turn
_HIGHEST_FREQUENCY = 420.0  # twice a motor turn, through a gear of 200 to 1


class GearRipple:
    """shaft += a cos(f shaft) + b sin(f shaft). The values are all a and b, then changes to f."""

    def __init__(self, ripples: Array, spans: Array, spread: float) -> None:
        """`ripples` has a row for each: the shaft and its nominal f."""
        self._shafts, self._frequencies = ripples[:, 0].astype(int), ripples[:, 1]
        self._spans = spans[self._shafts]
        self._spread = np.eye(len(spans))[self._shafts]
        self.groups = (
            Group("gear ripple", 2 * len(ripples), spread, adapts=True),
            Group("gear ratio", len(ripples), 0.2),
        )

    def bend(self, values: Array, shafts: Array) -> tuple[Array, Array]:
        """Where the shafts (poses, shafts) really are, and what `derivatives` needs."""
        a, b, frequencies = self._split(values)
        own = shafts[:, self._shafts]
        errors = a * np.cos(frequencies * own) + b * np.sin(frequencies * own)
        return shafts + errors @ self._spread, own

    def derivatives(self, values: Array, own: Array, by_bent: Array) -> tuple[Array, Array]:
        """Derivatives of the hand by the values and the shafts, from those by the bent shafts."""
        a, b, frequencies = self._split(values)
        cos, sin = np.cos(frequencies * own), np.sin(frequencies * own)
        by_phase = b * cos - a * sin
        factors = np.array([cos.T, sin.T, (by_phase * own / self._spans).T])
        by_values = (factors[..., None] * by_bent[self._shafts]).reshape(-1, *by_bent.shape[1:])
        return by_values, by_bent * (1 + (by_phase * frequencies) @ self._spread).T[..., None]

    def _split(self, values: Array) -> tuple[Array, Array, Array]:
        a, b, changes = values.reshape(3, -1)
        return a, b, self._frequencies + changes / self._spans


def strongest_ripple(shaft: Array, by_shaft: Array, misses: Array) -> tuple[float, float]:
    """The frequency that best explains misses, which are in units of their noise, and the log of
    the odds that it is no accident."""
    travel = np.ptp(shaft)
    pulls = (by_shaft * misses).sum(axis=1)
    bins = np.round((shaft - shaft.min()) * (_BINS / travel)).astype(int)
    frequencies = np.arange(_BINS) * (math.tau / _PADDING / travel)
    powers = np.abs(np.fft.rfft(np.bincount(bins, pulls), _PADDING * _BINS)[:_BINS]) ** 2
    lowest = max(_LOWEST_FREQUENCY, _FEWEST_CYCLES * math.tau / travel)
    tried = np.flatnonzero((frequencies >= lowest) & (frequencies <= _HIGHEST_FREQUENCY))
    if not len(tried):
        return 0.0, -math.inf
    best = tried[np.argmax(powers[tried])]
    # Misses may be larger along one joint's motion than elsewhere, so their own size counts too.
    chance = max((by_shaft**2).sum(), pulls @ pulls, 1e-300)
    return float(frequencies[best]), float(powers[best] / chance - math.log(len(tried) / 3 + 1))
