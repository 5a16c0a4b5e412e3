"""Trackers that err as real ones do. Each function wraps a rig's camera, from then on.

hops(rig, beside_the_marker(rig, (12, -9)), share=0.3)
look_alike(rig, still((500, 100)), seconds=0.5, every=5)
exponential_smoothing(rig, weight=0.3)
"""

import copy
import math
from collections import deque

import numpy as np


def still(pixel):
    """A blob in the scene. Every kind of blob is a function from the time to a pixel."""
    return lambda now: np.array(pixel, dtype=float)


def beside_the_marker(rig, offset):
    """A reflection, which keeps its `offset` in the image."""
    return lambda now: rig.arm.hand(now) + offset


def on_the_last_link(rig, offset):
    """A blob `offset` px along and across the built-in arm's last link, from the marker."""
    truth = copy.deepcopy(rig.arm.truth)
    truth.tool = truth.tool + np.multiply(offset, truth.reach / 200)
    return _carried(rig, truth)


def on_the_elbow(rig):
    """A blob on the built-in arm's last joint."""
    truth = copy.deepcopy(rig.arm.truth)
    truth.links[-1], truth.tool = 0.0, np.zeros(2)
    return _carried(rig, truth)


def _carried(rig, truth):
    def blob(now):
        hand, shafts = rig.arm.hand(now), rig.arm.shafts
        return hand + truth.hand(shafts) - rig.arm.truth.hand(shafts)

    return blob


def hops(rig, blob, share=0.3, burst=1, seed=0):
    """Report `blob` in a `share` of the frames: each by chance, or `burst` in a row on average."""
    draw, on_blob = np.random.default_rng([seed, 5]), False
    stays = share if burst == 1 else 1 - 1 / burst
    begins = share * (1 - stays) / (1 - share)

    def fooled(now):
        nonlocal on_blob
        on_blob = draw.random() < (stays if on_blob else begins)
        return on_blob

    rig.camera = _Fooled(rig, blob, fooled, seed)


def look_alike(rig, blob, seconds=0.5, every=math.inf, after=0.0, seed=0):
    """Report `blob` for `seconds`, first `after` seconds from now, and again `every` so often."""
    first = rig.now + after
    rig.camera = _Fooled(rig, blob, lambda t: t >= first and (t - first) % every < seconds, seed)


def exponential_smoothing(rig, weight=0.3):
    """Each report moves from the last one by `weight` of the way to the new detection."""
    last = None

    def smooth(hand):
        nonlocal last
        last = hand if last is None else last + weight * (hand - last)
        return last

    rig.camera = _Filtered(rig.camera, smooth)


def moving_average(rig, frames=5):
    """Each report is the mean of the last `frames` detections."""
    window = deque(maxlen=frames)

    def smooth(hand):
        window.append(hand)
        return np.mean(window, axis=0)

    rig.camera = _Filtered(rig.camera, smooth)


class _Fooled:
    def __init__(self, rig, blob, fooled, seed):
        self._rig, self._camera, self._blob, self._fooled = rig, rig.camera, blob, fooled
        self._draw = np.random.default_rng([seed, 6])
        self._instead = {}  # by stamp

    def capture(self, now):
        self._camera.capture(now)
        if self._fooled(now):
            settings, blob = self._rig.arm.settings, self._blob(now)
            seen = blob + self._draw.normal(0, settings.noise, len(blob))
            self._instead[now + settings.stamp_error] = seen.tolist()

    def arrivals(self, now):
        arrived = self._camera.arrivals(now)
        return [(stamp, self._instead.pop(stamp, hand)) for stamp, hand in arrived]


class _Filtered:
    def __init__(self, camera, smooth):
        self.capture, self._camera, self._smooth = camera.capture, camera, smooth

    def arrivals(self, now):
        arrived = self._camera.arrivals(now)
        return [(stamp, self._smooth(np.array(hand)).tolist()) for stamp, hand in arrived]
