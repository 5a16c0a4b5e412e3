"""The colours of every view, RViz's included. It needs no matplotlib, so the learner can use it."""

import math

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.options import METHODS
from arm_learning.views.scene import Scene
from arm_learning.views.tiles import extent

INK = "#1f2933"
MUTED = "#66727f"
GRID = "#e4e7eb"
REACHABLE = "#edf0f3"
UNCHECKED = "#c3cad1"
ARM = "#33475b"
SEEN = "#f08c00"
PREDICTED = "#1c6dd0"
TARGET = "#c2185b"

STATES = {
    "waiting": MUTED,
    "exploring": "#1c6dd0",
    "ready": "#1b8a5a",
    "reaching": "#7b4bc4",
    "holding": "#c9500a",
}

#: From small errors to large. It darkens steadily, so it reads in grey and to the colour-blind.
ERRORS = ("#b5e6d3", "#e3d36f", "#ef9441", "#cf4446", "#6d1a56")

_LINES = ("#1c6dd0", "#009e73", "#e69f00", "#7f8790", "#cc79a7", "#8c564b", "#d53e00", "#56b4e9")


def method_colour(method: str) -> str:
    return _LINES[METHODS.index(method) % len(_LINES)] if method in METHODS else INK


def rgb(colour: str) -> tuple[float, ...]:
    return tuple(byte / 255 for byte in bytes.fromhex(colour[1:]))


def error_range(scene: Scene) -> tuple[float, float]:
    """The errors at the ends of the colour scale, in round numbers so that it seldom changes."""
    width, noise = extent(scene.places), scene.noise
    low = 0.003 * width
    known = scene.covered.errors[scene.covered.errors > 0]
    if len(known):
        low = min(low, max(2 * float(np.median(known)), 1e-6 * low))
    if noise > low:  # no model can do better, but a poor one takes its own error for noise
        low = min(noise, 0.02 * width)
    halves = round(2 * math.log10(low))
    low = (3.0 if halves % 2 else 1.0) * 10.0 ** (halves // 2)
    return low, 30 * low


def error_colours(errors: Array, low: float, high: float) -> Array:
    """Red, green and blue for each error, on a log scale from `low` to `high`."""
    stops = np.linspace(math.log(low), math.log(high), len(ERRORS))
    logs = np.log(np.maximum(errors, low))
    channels = zip(*map(rgb, ERRORS), strict=True)
    colours = np.column_stack([np.interp(logs, stops, channel) for channel in channels])
    colours[np.isnan(errors)] = rgb(UNCHECKED)
    return colours
