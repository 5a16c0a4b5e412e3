"""A hidden arm and camera, drawn from a seed. Learners see only its noisy pixels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.float64]

REACH_PIXELS = 200.0
IMAGE_CENTRE = np.array([320.0, 240.0])
_CAMERA_DISTANCE = 4.0  # in reaches


def default_limits(joints: int) -> Array:
    """±1.5 and ±2.2 rad for two joints. Longer arms bend less at each, so as not to coil up."""
    half_ranges = np.array([1.5] + [2.2 / max(joints - 1, 1) ** 0.5] * (joints - 1))
    return np.column_stack([-half_ranges, half_ranges])


class TrueArm:
    """A planar arm with reversed, biased and mis-scaled joints, under a tilted, distorting camera.

    `wear` scales encoder error (about 0.5°), sag and backlash (0.5-1.2°): 0 is sound and 1 is worn.
    The attributes are plain arrays, and may be changed at any time.
    """

    def __init__(self, seed: int, joints: int = 2, wear: float = 0.0) -> None:
        draw = np.random.default_rng(seed)
        self.limits = default_limits(joints)
        self.links = draw.uniform(0.12, 0.35, joints)  # m
        self.reach = float(self.links.sum())
        self.signs = draw.choice([-1.0, 1.0], joints)
        self.gains = 1 + draw.uniform(-0.06, 0.06, joints)
        self.biases = draw.uniform(-0.3, 0.3, joints)
        # The first two harmonics of each encoder's error.
        self.ripples = wear * np.radians(draw.uniform(0.2, 0.5, (2, joints)))
        self.ripple_phases = draw.uniform(0, 2 * np.pi, (2, joints))
        self.backlash = wear * np.radians(draw.uniform(0.5, 1.2, joints))  # full width
        self.sag = wear * np.radians(draw.uniform(0.2, 0.5))
        self.tool = np.zeros(2)  # m, along and across the last link
        self.tilt = draw.uniform(0, np.radians(30))
        self.tilt_axis = draw.uniform(0, 2 * np.pi)
        self.roll = draw.uniform(0, 2 * np.pi)
        self.mirrored = bool(draw.integers(2))
        self.distortion = draw.uniform(0.03, 0.2)  # barrel, in normalised image coordinates
        self.aim = draw.uniform(-0.15, 0.15, 2) * self.reach  # m, where the optical axis lands

    def hand(self, angles: ArrayLike, direction: ArrayLike = 0.0) -> Array:
        """Noise-free pixels for one pose or many. `direction` is the side of the backlash."""
        return self.pixels(self.on_table(angles, direction))

    def on_table(self, angles: ArrayLike, direction: ArrayLike = 0.0) -> Array:
        """The hand on the table, in metres from the shoulder."""
        shafts = np.asarray(angles, dtype=float) - np.asarray(direction) * self.backlash / 2
        headings = self._headings(shafts)
        headings = headings - np.cumsum(self.sag * self._levers(headings), axis=-1)
        cos, sin = np.cos(headings), np.sin(headings)
        x = cos @ self.links + self.tool[0] * cos[..., -1] - self.tool[1] * sin[..., -1]
        y = sin @ self.links + self.tool[0] * sin[..., -1] + self.tool[1] * cos[..., -1]
        return np.stack([x, y], axis=-1)

    def loads(self, angles: Array) -> Array:
        """How hard each joint must push its reading up to carry a vertical arm; 1 at most."""
        return self.signs * self._levers(self._headings(angles))

    def _headings(self, shafts: Array) -> Array:
        ripple = sum(
            self.ripples[k] * np.sin((k + 1) * shafts + self.ripple_phases[k]) for k in range(2)
        )
        return np.cumsum(self.signs * self.gains * (shafts + ripple) + self.biases, axis=-1)

    def _levers(self, headings: Array) -> Array:
        """For each joint, how far to its side the hand is, in reaches."""
        across = self.links * np.cos(headings)
        return np.cumsum(across[..., ::-1], axis=-1)[..., ::-1] / self.reach

    def pixels(self, on_table: ArrayLike) -> Array:
        """Where the camera shows points of the table."""
        flat = (np.asarray(on_table) - self.aim) / self.reach @ _turn(self.tilt_axis)
        depth = _CAMERA_DISTANCE + flat[..., 1:] * np.sin(self.tilt)
        image = flat * [1, np.cos(self.tilt)] / depth
        image = image * (1 - self.distortion * np.sum(image**2, axis=-1, keepdims=True))
        image = image @ _turn(self.roll) * [-1 if self.mirrored else 1, 1]
        return IMAGE_CENTRE + REACH_PIXELS * _CAMERA_DISTANCE * image

    def change_tool(self, draw: np.random.Generator) -> None:
        """Move the marker on the hand by 5-15% of the reach."""
        self.tool = self.tool + self.reach * draw.uniform(0.05, 0.15) * _any_heading(draw)

    def bump_camera(self, draw: np.random.Generator) -> None:
        """Shift the camera by 3-10% of the reach, and turn it by a few degrees."""
        self.aim = self.aim + self.reach * draw.uniform(0.03, 0.1) * _any_heading(draw)
        self.roll += np.radians(draw.uniform(-4, 4))
        self.tilt += np.radians(draw.uniform(-2, 2))

    def slip_joint(self, draw: np.random.Generator) -> None:
        """Let one joint slip on its shaft by 3-10°."""
        slip = draw.choice([-1, 1]) * np.radians(draw.uniform(3, 10))
        self.biases[draw.integers(len(self.biases))] += slip


def _turn(angle: float) -> Array:
    return np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])


def _any_heading(draw: np.random.Generator) -> Array:
    return _turn(draw.uniform(0, 2 * np.pi))[0]
