"""A serial chain in space, as a product of exponentials.

    hand = exp(twist_1 q_1) exp(twist_2 q_2) ... exp(twist_n q_n) 0

The origin is the hand at q = 0. A twist is (w, v): the angular velocity that its shaft gives the
rest of the arm there, and the velocity that it gives the hand. A revolute joint has |w| = 1, a
prismatic one w = 0, and one that does not move the hand is all zero. Every kind of joint thus lies
in one smooth family, and a fit can pass from one kind to another.
"""

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

DIMS = 3
WIDTH = 6  # of a twist, whose last DIMS values are v

_EYE = np.eye(3)
_GENERATORS = np.cross(_EYE[None], _EYE[:, None]).reshape(3, 9)
_SMALL_ANGLE = 1e-3  # below it, the ratios in `Motion` are constant to within rounding


def skew(vectors: Array) -> Array:
    """The matrices (..., 3, 3) that take the cross product with each vector, from the left."""
    return (vectors.reshape(-1, 3) @ _GENERATORS).reshape(*vectors.shape, 3)


def times(matrices: Array, vectors: Array) -> Array:
    return np.einsum("...ab,...b->...a", matrices, vectors)


class Motion:
    """The chain at some poses. Frame 0 is the base, and frame k lies beyond the first k shafts."""

    def __init__(self, twists: Array, shafts: Array) -> None:
        self._w, self._v = twists[:, None, :3], twists[:, None, 3:]
        self._q = q = shafts.T
        count, poses = q.shape
        self._spin = spin = skew(twists[:, :3])
        angle = np.maximum(np.abs(q) * np.sqrt((self._w**2).sum(axis=2)), _SMALL_ANGLE)
        self._square = square = angle * angle
        a = np.sin(angle) / angle
        b = 2 * np.sin(angle / 2) ** 2 / square
        c = (1 - a) / square
        self._ratios = a, b, c
        # With W = skew(w), a shaft turns by I + a q W + b q² W², and moves the origin by
        # (q I + b q² W + c q³ W²) v. Both are sums of constant matrices, so one product gives all.
        self._weights = weights = np.ones((count, poses, 5))
        weights[..., 1], weights[..., 2] = q, a * q
        weights[..., 3], weights[..., 4] = b * q * q, c * q * q * q
        terms = np.zeros((count, 5, 4, 4))
        terms[:, 0] = np.eye(4)
        terms[:, 2, :3, :3], terms[:, 3, :3, :3] = spin, spin @ spin
        terms[:, 1, :3, 3] = twists[:, 3:]
        terms[:, 3:, :3, 3] = times(terms[:, 2:4, :3, :3], self._v)
        steps = (weights @ terms.reshape(count, 5, 16)).reshape(count, poses, 4, 4)
        frames = np.empty((count + 1, poses, 4, 4))
        frames[0] = terms[0, 0]
        for k in range(count):
            np.matmul(frames[k], steps[k], out=frames[k + 1])
        self.rotations = frames[..., :3, :3]  # (frames, poses, 3, 3)
        self.origins = frames[..., :3, 3]  # (frames, poses, 3)
        self.hands = self.origins[-1]

    def local_hands(self) -> Array:
        """The hand in each frame: (frames, poses, 3)."""
        return times(self.rotations.swapaxes(2, 3), self.hands - self.origins)

    def axes(self) -> Array:
        """Each shaft's w in the base frame: (shafts, poses, 3)."""
        return times(self.rotations[:-1], self._w)

    def by_shafts(self) -> Array:
        """d hand / d q: (shafts, poses, 3)."""
        return times(self.rotations[1:], self._velocities(self.local_hands()[1:]))

    def derivatives(self) -> tuple[Array, Array]:
        """d hand / d twists (shafts, 6, poses, 3), and `by_shafts`."""
        q, (a, b, c), spin = self._q, self._ratios, self._spin
        local = self.local_hands()[1:]
        # A shaft takes x to x + q u + B w×u + C w×(w×u), where u = w×x + v.
        u = self._velocities(local)
        wu = u @ spin.swapaxes(1, 2)
        wwu = wu @ spin.swapaxes(1, 2)
        big_b, big_c = self._weights[..., 3:4], self._weights[..., 4:]
        powers = np.stack([np.broadcast_to(_EYE, spin.shape), spin, spin @ spin], axis=1)
        by_v = (self._weights[..., [1, 3, 4]] @ powers.reshape(-1, 3, 9)).reshape(*u.shape, 3)
        fourth = (q * q) ** 2 / self._square
        by_size = (fourth * (a - 2 * b))[..., None] * wu + (fourth * q * (b - 3 * c))[
            ..., None
        ] * wwu
        # W skew(u) = u wᵀ - (w.u) I, and w.u = w.v.
        by_w = (by_size - big_c * u)[..., None] * self._w[:, :, None]
        by_w += (big_c * (self._w * self._v).sum(axis=2, keepdims=True))[..., None] * _EYE
        by_w -= by_v @ skew(local) + skew(big_b * u + big_c * wu)
        by_twists = self.rotations[:-1] @ np.concatenate([by_w, by_v], axis=3)
        return by_twists.transpose(0, 3, 1, 2), times(self.rotations[1:], u)

    def _velocities(self, local: Array) -> Array:
        return local @ self._spin.swapaxes(1, 2) + self._v


def points(twists: Array, shafts: Array) -> Array:
    """The hand (poses, 3) for twists (shafts, 6) and shaft values (poses, shafts)."""
    return Motion(twists, shafts).hands


def linearise(twists: Array, shafts: Array) -> tuple[Array, Array, Array]:
    """`points`, and its derivatives (shafts, 6, poses, 3) and (shafts, poses, 3)."""
    motion = Motion(twists, shafts)
    return motion.hands, *motion.derivatives()


def lift(twists: Array) -> Array:
    """Twists of either width as twists in space. A planar arm lies in z = 0."""
    return twists if twists.shape[1] == WIDTH else np.pad(twists, ((0, 0), (2, 1)))


def lower(twists: Array, dims: int) -> Array:
    """The inverse of `lift`, for an arm whose hand has `dims` coordinates."""
    return twists if dims == DIMS else twists[..., 2:5]


def pivots(twists: Array, turning: Mask) -> Array:
    """A point for each shaft at q = 0, then the hand: on its axis, and nearest the next point."""
    places = np.zeros((len(twists) + 1, 3))
    for k in reversed(range(len(twists))):
        w, v = twists[k, :3], twists[k, 3:]
        places[k] = places[k + 1]
        if turning[k]:
            places[k] = (skew(w) @ v + w * (w @ places[k])) / (w @ w)
    return places
