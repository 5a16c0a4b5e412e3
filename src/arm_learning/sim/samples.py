"""Ready-made samples of a hidden arm, for tests, benchmarks and teaching."""

import numpy as np

from arm_learning.sim.truth import IMAGE_CENTRE, Array, TrueArm

NOISE_PIXELS = 0.5


def random_poses(arm: TrueArm, count: int, draw: np.random.Generator) -> Array:
    return draw.uniform(arm.limits[:, 0], arm.limits[:, 1], (count, len(arm.limits)))


def stroke_poses(arm: TrueArm, strokes: int, draw: np.random.Generator, frames: int = 30) -> Array:
    """Poses along smooth strokes between random ones, `frames` to a stroke."""
    ends = random_poses(arm, strokes + 1, draw)
    progress = (1 - np.cos(np.linspace(0, np.pi, frames, endpoint=False)))[:, None] / 2
    return np.concatenate([a + (b - a) * progress for a, b in zip(ends, ends[1:], strict=False)])


def observe(
    arm: TrueArm,
    poses: Array,
    draw: np.random.Generator,
    noise: float = NOISE_PIXELS,
    outliers: float = 0.0,
) -> Array:
    """What the camera reports as the arm visits `poses` in order, taking up its backlash."""
    sides = np.zeros_like(poses)
    if arm.backlash.any():
        side = sides[0]
        for row, step in enumerate(np.diff(poses, axis=0), start=1):
            sides[row] = side = take_up_backlash(arm, side, step)
    return detect(arm.hand(poses, sides), draw, noise, outliers)


def take_up_backlash(arm: TrueArm, side: Array, step: Array) -> Array:
    """Each joint's place in its backlash, from -1 to 1, after its motor has moved by `step`."""
    return np.clip(side + 2 * step / np.maximum(arm.backlash, 1e-12), -1, 1)


def detect(hands: Array, draw: np.random.Generator, noise: float, outliers: float) -> Array:
    """Add noise, and replace a share of the detections by anywhere in the image."""
    seen = hands + draw.normal(0, noise, hands.shape)
    wild = draw.random(hands.shape[:-1]) < outliers
    return np.where(wild[..., None], draw.uniform(0, 2 * IMAGE_CENTRE, hands.shape), seen)


def forward_rms(arm: TrueArm, poses: Array, predicted: Array) -> float:
    """RMS distance from the noise-free truth at the middle of the backlash."""
    return float(np.sqrt(np.mean(np.sum((predicted - arm.hand(poses)) ** 2, axis=1))))
