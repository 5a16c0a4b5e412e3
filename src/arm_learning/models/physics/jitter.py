"""Noise that is not the camera's: uncertain stamps, and joints that are not quite where they read.

A sample's covariance is noise² (I + Σ jitter_k² u_k u_kᵀ), where u_k is how the image moves with
the lag or with one joint. Those are the first rows of the model's derivatives. Whitening by it lets
slow samples, and misses across the direction of travel, count for more.
"""

import numpy as np

from arm_learning.models.learner import Array

_SIGNIFICANT = 3.0  # standard errors, before a source of jitter is believed in
_MOST = 30.0  # radians or seconds, for each reach of the camera's noise


def factors(jitter: Array, slopes: Array, dims: int) -> Array:
    """Cholesky factors (poses, dims, dims) of the covariances, in units of the noise.

    `jitter` is (sources, poses), or (sources, 1) if it is alike at every pose.
    """
    moves = jitter[..., None] * slopes[: len(jitter)].reshape(len(jitter), -1, dims)
    moves = np.clip(np.nan_to_num(moves), -1e3, 1e3)  # a wild trial step must not break this
    covariances = np.eye(dims) + moves.transpose(1, 2, 0) @ moves.transpose(1, 0, 2)
    return np.linalg.cholesky(covariances).astype(float, copy=False)


def whiten(lower: Array, vectors: Array) -> None:
    """Solve by `factors`, in place, for vectors (..., poses, dims)."""
    for axis in range(lower.shape[1]):
        for earlier in range(axis):
            vectors[..., axis] -= lower[:, axis, earlier] * vectors[..., earlier]
        vectors[..., axis] /= lower[:, axis, axis]


def rescored(jitter: Array, moves: Array, misses: Array, weights: Array) -> tuple[Array, float]:
    """One step of Fisher scoring: the new jitter, and the factor that it puts on the noise.

    `moves` (sources, poses, dims) and `misses` (poses, dims) are whitened by the present jitter.
    """
    count = weights.sum() * misses.shape[1]
    misses = misses / np.sqrt(weights @ (misses**2).sum(axis=1) / count + 1e-300)
    sizes = (moves**2).sum(axis=2) @ weights
    scores = np.einsum("knd,nd->kn", moves, misses) ** 2 @ weights - sizes
    outers = (moves[..., None] * moves[..., None, :] * np.sqrt(weights)[:, None, None]).reshape(
        len(moves), -1
    )
    fisher = outers @ outers.T - np.outer(sizes, sizes) / count  # with the noise itself left free
    fisher += np.diag(1e-3 * fisher.diagonal() + 1e-12)
    surprise = np.where(jitter > 0, 0.0, scores / np.sqrt(2 * np.abs(fisher.diagonal())))
    active = (jitter > 0) | (surprise >= max(surprise.max(), _SIGNIFICANT))
    if not active.any():
        return jitter, 1.0
    steps = np.zeros_like(jitter)
    steps[active] = np.linalg.solve(fisher[np.ix_(active, active)], scores[active])
    steps = np.maximum(steps, -(jitter**2))
    left = float(np.clip(1 - sizes @ steps / count, 0.3, 3))
    return np.minimum(np.sqrt(np.maximum(jitter**2 + steps / left, 0)), _MOST), left**0.5
