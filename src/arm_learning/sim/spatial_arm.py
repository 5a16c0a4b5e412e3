"""A hidden serial arm in space, drawn from a seed, with Denavit-Hartenberg frames of its own."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from arm_learning.sim.truth import Array


class SpatialArm:
    """Lengths are in metres, and the tracker's frame is anywhere. Joints are counted from 1.

    Like most real arms it has parallel, crossing and meeting axes, each a little askew. `give` is
    how far a joint yields to the arm's own weight, in radians for a level arm.
    """

    def __init__(
        self,
        seed: int,
        joints: int = 6,
        prismatic: Sequence[int] = (),
        half_range: float = 2.0,
        give: float = 0.0,
    ) -> None:
        draw = np.random.default_rng(seed)
        self.slides = np.isin(np.arange(1, joints + 1), prismatic)
        halves = np.where(self.slides, 0.15, half_range * draw.uniform(0.6, 1, joints))
        middles = np.where(self.slides, 0.2, draw.uniform(-0.5, 0.5, joints))
        self.limits = np.column_stack([middles - halves, middles + halves])
        self.twists = draw.choice([0, np.pi / 2, -np.pi / 2], joints) + draw.normal(0, 0.01, joints)
        self.lengths = draw.uniform(0.1, 0.3, joints)
        self.lengths *= (np.abs(self.twists) < 1) | (draw.random(joints) < 0.5)
        self.heights = draw.uniform(0.05, 0.3, joints) * (draw.random(joints) < 0.5)
        self.biases = draw.uniform(-np.pi, np.pi, joints)
        self.marker = draw.uniform(0.03, 0.1, 3)
        self.give = give
        rotation = np.linalg.qr(draw.normal(size=(3, 3)))[0]
        self.tracker = rotation * np.linalg.det(rotation), draw.uniform(-2, 2, 3)

    def poses(self, count: int, draw: np.random.Generator) -> Array:
        return draw.uniform(self.limits[:, 0], self.limits[:, 1], (count, len(self.limits)))

    def hand(self, angles: ArrayLike) -> Array:
        """Noise-free positions (poses, 3) in the tracker's frame."""
        angles = np.atleast_2d(np.asarray(angles, dtype=float))
        axes, points = self._frames(angles)
        if self.give:
            # Equal masses at the far end of each link, under gravity along the base's -z.
            beyond = np.cumsum(points[:0:-1], axis=0)[::-1]
            counts = np.arange(len(axes), 0, -1)[:, None, None]
            torques = np.cross(beyond - counts * points[:-1], [0, 0, -1])
            level = len(axes) * np.hypot(self.lengths, self.heights).sum() / 2
            yields = self.give * (torques * axes).sum(axis=2).T / level
            _, points = self._frames(angles + yields * ~self.slides)
        return points[-1] @ self.tracker[0].T + self.tracker[1]

    def _frames(self, angles: Array) -> tuple[Array, Array]:
        """Each joint's axis, and a point on each followed by the marker."""
        x, y, z = np.broadcast_to(np.eye(3)[:, None], (3, len(angles), 3))
        axes, points = [], [np.zeros((len(angles), 3))]
        for k, value in enumerate(angles.T[..., None]):
            axes.append(z)
            turn = self.biases[k] + (0 if self.slides[k] else value)
            rise = self.heights[k] + (value if self.slides[k] else 0)
            x, y = np.cos(turn) * x + np.sin(turn) * y, np.cos(turn) * y - np.sin(turn) * x
            points.append(points[-1] + rise * z + self.lengths[k] * x)
            cos, sin = np.cos(self.twists[k]), np.sin(self.twists[k])
            y, z = cos * y + sin * z, cos * z - sin * y
        points[-1] = points[-1] + self.marker[0] * x + self.marker[1] * y + self.marker[2] * z
        return np.array(axes), np.array(points)
