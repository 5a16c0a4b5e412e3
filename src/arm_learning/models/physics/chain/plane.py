"""The chain of `space.py` when every axis is along z, so that a twist is (w, vx, vy).

Planar turns commute, so complex products replace the loop over the joints:

    hand = sum of v_k (exp(i w_k q_k) - 1) / (i w_k) exp(i (w_1 q_1 + ... + w_(k-1) q_(k-1)))
"""

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.camera import Complex, as_pairs

DIMS = 2
WIDTH = 3

_SLOWEST_TURN = 1e-9  # stands in for 0, which it divides by


def _arcs(twists: Array, shafts: Array) -> tuple[Array, Complex, Complex, Complex]:
    """Each shaft's w and v, the turn up to and including it, and its arc for v = 1."""
    w = np.where(np.abs(twists[:, :1]) < _SLOWEST_TURN, _SLOWEST_TURN, twists[:, :1])
    half_turns = np.exp(np.multiply(0.5j * w, shafts.T, order="C"))
    turns = np.cumprod(half_turns * half_turns, axis=0)
    arcs = turns * half_turns.conj() * (half_turns.imag * (2 / w))
    return w, twists[:, 1:2] + 1j * twists[:, 2:], turns, arcs


def points(twists: Array, shafts: Array) -> Array:
    """The hand (poses, 2) for twists (shafts, 3) and shaft values (poses, shafts)."""
    _, v, _, arcs = _arcs(twists, shafts)
    return as_pairs(v[:, 0] @ arcs)


def linearise(twists: Array, shafts: Array) -> tuple[Array, Array, Array]:
    """`points`, and its derivatives (shafts, 3, poses, 2) and (shafts, poses, 2)."""
    w, v, turns, arcs = _arcs(twists, shafts)
    q = shafts.T
    so_far = np.cumsum(v * arcs, axis=0)
    swing = 1j * (so_far[-1] - so_far)
    by_twists = np.empty((len(twists), WIDTH, len(shafts)), dtype=complex)
    by_twists[:, 0] = (v / w) * (q * turns - arcs) + q * swing
    by_twists[:, 1] = arcs
    by_twists[:, 2] = 1j * arcs
    return as_pairs(so_far[-1]), as_pairs(by_twists), as_pairs(v * turns + w * swing)


def by_shafts(twists: Array, shafts: Array) -> Array:
    """d hand / d q alone: (shafts, poses, 2)."""
    w, v, turns, arcs = _arcs(twists, shafts)
    so_far = np.cumsum(v * arcs, axis=0)
    return as_pairs(v * turns + 1j * w * (so_far[-1] - so_far))
