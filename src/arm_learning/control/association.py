"""Data association: which frames show the marker, when the tracker also hops to other blobs.

A model's error changes smoothly as the arm moves, and a hop is a jump. So the frames are cut into
runs at the jumps of their residuals, and of two runs that meet at a jump, one is not the marker.
"""

import math
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from arm_learning.control.free_space import Flags
from arm_learning.models.learner import Array
from arm_learning.models.outliers import lengths, median, noise_from

#: Noises that a step from one frame to the next exceeds by chance once in 3,000.
JUMP = 4.0 * math.sqrt(2)
#: Frames that are needed to tell a jump from motion.
FEWEST_FRAMES = 8
_NEIGHBOURS = np.array([-3, -2, -1, 1, 2, 3])  # steps whose median is the trend at a step
_BEND = 0.5  # share of the trend by which smooth motion may depart from it in one step
_FAST = 10.0  # noises a step: from here on, the jitter of the stamps shows
#: Usual misses, beyond which a frame after a jump is more likely of another blob.
FAR = 5.0
# s. Two long runs are both the marker: the jump between them is the arm's, or a glitch.
_LONG_RUN = 0.5
_LEAD, _LEAST_LEAD = 2.0, 0.2  # standard deviations, and share of the frames
_LONGEST_BURST = 30  # frames: a longer run is the arm before a change, and no matter of luck
_STRAY = 2.0  # frames' worth, for each frame of the shorter of two such runs


def find_jumps(
    times: Array, hands: Array, residuals: Sequence[Array], least_noise: float
) -> tuple[Flags, float]:
    """Whether each step is a jump in every one of the `residuals`, and the noise on each axis."""
    seconds = np.maximum(np.diff(times), 1e-6)[:, None]
    places = np.arange(len(seconds))[:, None]
    around = places + _NEIGHBOURS
    around = np.where((around < 0) | (around >= len(seconds)), places - _NEIGHBOURS, around)
    sizes = excess = np.full(len(seconds), np.inf)
    for path in residuals:
        steps = np.diff(path, axis=0)
        # Hops go out and come back, so they leave the median alone.
        trends = np.median((steps / seconds)[around], axis=1) * seconds
        plain, bent = lengths(steps), lengths(steps - trends)
        sizes = np.min([sizes, plain, bent], axis=0)
        excess = np.min([excess, plain, bent - _BEND * lengths(trends)], axis=0)
    seen, dims = lengths(np.diff(hands, axis=0)), hands.shape[1]
    travel = lengths(np.diff(hands - residuals[-1], axis=0))
    noise = max(_scale(sizes[seen > 0], dims), least_noise)  # one that rounds has none at rest
    fast = travel > max(_FAST * noise, median(travel))
    jitter = math.sqrt(max(_scale(sizes[fast], dims) ** 2 - 2 * noise**2, 0.0))
    noises = np.hypot(noise, jitter * travel / median(travel[fast])) if jitter else noise
    # A hand that stays put has not hopped, though the joints move: the arm may be blocked.
    return (excess > JUMP * noises) & (seen > noise), noise


def _scale(sizes: Array, dims: int) -> float:
    """The noise behind steps of these sizes, of which up to half may be jumps."""
    if len(sizes) < FEWEST_FRAMES - 1:
        return 0.0
    usual = median(sizes[sizes <= 4 * median(sizes[sizes <= median(sizes)])])
    return noise_from(usual, dims) / math.sqrt(2)


def on_marker(times: Array, jumps: Flags, misses: Array, usual_miss: float) -> Flags:
    """The runs that together hold the most frames near the model, by dynamic programming.

    `misses` are the distances from the model. With an infinite `usual_miss` the majority decides.
    """
    starts = np.append(0, np.flatnonzero(jumps) + 1)
    nearness = 1 - np.log1p((misses / usual_miss) ** 2) / math.log1p(FAR**2)
    penalty = _LONG_RUN / max(median(np.diff(times)), 1e-6)
    counts = np.diff(starts, append=len(times))
    # Two runs in a row of other blobs are unlikely too, unless one is a stray frame.
    strays = np.minimum(_STRAY * np.minimum(counts, np.append(0, counts[:-1])), penalty)
    # The best total with the last run left out and with it taken, and how each came about.
    left, taken, choices = 0.0, -math.inf, []
    for worth, stray in zip(
        np.add.reduceat(nearness, starts).tolist(), strays.tolist(), strict=True
    ):
        choices.append((taken > left - stray, taken - penalty > left))
        left, taken = max(left - stray, taken), max(left, taken - penalty) + worth
    chosen = [taken > left]
    for choice in choices[:0:-1]:
        chosen.append(choice[chosen[-1]])
    return np.repeat(chosen[::-1], counts)


def is_clear_majority(marker: Sequence[bool]) -> bool:
    """The marker is only known as the commoner blob, so its lead must be more than luck."""
    hops = np.array([len(list(run)) for flag, run in groupby(marker) if not flag])
    luck = math.sqrt(2 * np.sum(hops * np.minimum(hops, _LONGEST_BURST)))
    return len(marker) - 2 * int(hops.sum()) >= max(_LEAD * luck, _LEAST_LEAD * len(marker))


def longest_track(times: Array, hands: Array, noise: float) -> Flags:
    """`on_marker` with no model, which tells apart only blobs that lie well apart."""
    if len(times) < FEWEST_FRAMES:
        return np.ones(len(times), dtype=bool)
    jumps, _ = find_jumps(times, hands, [hands], noise)
    return on_marker(times, jumps, np.zeros(len(times)), math.inf)
