"""The built-in camera and tracker: noisy, late, mis-stamped, blind or wrong."""

from collections import deque

import numpy as np

from arm_learning.sim.arm import SimArm
from arm_learning.sim.samples import detect


class SimCamera:
    def __init__(self, arm: SimArm) -> None:
        self._arm = arm
        self._draw = np.random.default_rng([arm.settings.seed, 2])
        self._on_the_way: deque[tuple[float, float, list[float]]] = deque()

    def capture(self, now: float) -> None:
        settings, hand = self._arm.settings, self._arm.hand(now)
        area = settings.hidden_area
        covered = area and np.all((area[:2] <= hand) & (hand <= area[2:]))
        if settings.lights and not covered:
            seen = detect(hand, self._draw, settings.noise, settings.outliers).tolist()
            self._on_the_way.append((now + settings.camera_delay, now + settings.stamp_error, seen))

    def arrivals(self, now: float) -> list[tuple[float, list[float]]]:
        """The stamps and positions of the detections that have arrived by `now`."""
        arrived = []
        while self._on_the_way and self._on_the_way[0][0] <= now:
            arrived.append(self._on_the_way.popleft()[1:])
        return arrived
