"""Worn arms with one more fault, for which the plain physical model has no term."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from arm_learning.sim.truth import IMAGE_CENTRE, REACH_PIXELS, Array, TrueArm


class FaultyArm(TrueArm):
    """Each fault bends the joints' angles, the table or the image."""

    def __init__(self, seed: int, fault: str) -> None:
        super().__init__(seed, wear=1.0)
        self.stage, make = FAULTS[fault]
        self.bend = make(np.random.default_rng([seed, 1]), self)

    def hand(self, angles: ArrayLike, direction: ArrayLike = 0.0) -> Array:
        angles = self._bent("joints", np.asarray(angles, dtype=float))
        points = self._bent("table", self.on_table(angles, direction) / self.reach)
        image = (self.pixels(points * self.reach) - IMAGE_CENTRE) / REACH_PIXELS
        return IMAGE_CENTRE + REACH_PIXELS * self._bent("image", image)

    def _bent(self, stage: str, values: Array) -> Array:
        return self.bend(values) if stage == self.stage else values


Bend = Callable[[Array], Array]


def _gear_teeth(draw: np.random.Generator, arm: TrueArm) -> Bend:
    teeth, phases = draw.uniform(7, 20, 2), draw.uniform(0, 7, 2)
    return lambda q: q + np.radians(0.3) * np.sin(teeth * q + phases)


def _hobby_servos(draw: np.random.Generator, arm: TrueArm) -> Bend:
    rates, phases = draw.uniform(1, 4, 2), draw.uniform(0, 7, 2)
    return lambda q: q + np.radians(3) * np.sin(rates * q + phases)


def _dragging_cable(draw: np.random.Generator, arm: TrueArm) -> Bend:
    phases = draw.uniform(0, 7, 2)
    return lambda q: q + np.radians(1) * np.sin(1.5 * q[..., ::-1] + phases) * np.cos(q)


def _kinked_encoder(draw: np.random.Generator, arm: TrueArm) -> Bend:
    kinks = draw.uniform(-0.8, 0.8, 2)
    return lambda q: q + 0.04 * np.abs(q - kinks)


def _stepped_encoder(draw: np.random.Generator, arm: TrueArm) -> Bend:
    places, steps = draw.uniform(-0.8, 0.8, 2), draw.choice([-0.02, 0.02], 2)
    return lambda q: q + steps * (q > places)


def _warped_table(draw: np.random.Generator, arm: TrueArm) -> Bend:
    top = arm.on_table(draw.uniform(-1, 1, 2)) / arm.reach
    push = draw.normal(0, 0.012, 2)
    return lambda p: p + push * np.exp(-np.sum((p - top) ** 2, axis=-1, keepdims=True) / 0.18)


def _fisheye(draw: np.random.Generator, arm: TrueArm) -> Bend:
    centre = draw.uniform(-0.4, 0.4, 2)

    def bend(image: Array) -> Array:
        radius = 0.7 * np.linalg.norm(image - centre, axis=-1, keepdims=True) + 1e-12
        return centre + (image - centre) * np.arctan(radius) / radius

    return bend


FAULTS: dict[str, tuple[str, Callable[[np.random.Generator, TrueArm], Bend]]] = {
    "gear teeth": ("joints", _gear_teeth),
    "hobby servos": ("joints", _hobby_servos),
    "dragging cable": ("joints", _dragging_cable),
    "kinked encoder": ("joints", _kinked_encoder),
    "stepped encoder": ("joints", _stepped_encoder),
    "warped table": ("table", _warped_table),
    "fisheye lens": ("image", _fisheye),
}
