"""Damped least squares within the joint limits, for many poses at once."""

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array, Learner, Rows

EXACT = 1e-9  # a miss below this share of the scale is none
_STEPS = 100
_LONGEST_STEP = 0.6  # rad
_CENTRING_STEPS = 6
_STALLED = 1e-8
_WIDEST_TURN = 26.0  # rad


def turning_joints(learner: Learner) -> NDArray[np.bool_]:
    """Which inputs are angles: not slides, nor quantities too large to be radians."""
    turns = np.ptp(learner.limits, axis=1) <= _WIDEST_TURN
    turns[[joint - 1 for joint in learner.options.prismatic]] = False
    return turns


def joint_units(learner: Learner) -> Array:
    """How much of each input counts as one radian. Those that are not angles go by their range."""
    return np.where(turning_joints(learner), 1.0, np.ptp(learner.limits, axis=1) / np.pi)


def _damped_step(jacobians: Array, errors: Array, freedom: Array, damping: Array) -> Array:
    """W Jᵀ (J W Jᵀ + λ I)⁻¹ e, where the diagonal W is each joint's `freedom` to move."""
    weighted = jacobians * freedom[:, None, :]
    gram = weighted @ jacobians.transpose(0, 2, 1)
    damping = damping + 1e-14 * np.einsum("nii->n", gram)
    gram += damping[:, None, None] * np.eye(errors.shape[1])
    return np.einsum("nij,ni->nj", weighted, np.linalg.solve(gram, errors[..., None])[..., 0])


def refine(
    learner: Learner, starts: Array, targets: Array, directions: Array | None, scale: float
) -> tuple[Array, Array]:
    """Move each pose downhill until its hand is on its target or no closer. Gives poses and misses.

    The damping is in proportion to the miss, so the last steps are Newton's. Spare joints are drawn
    away from their limits in proportion to the miss too, so a pose that is on target stays put.
    """
    low, high = learner.limits.T
    units = joint_units(learner)
    centre, half = (low + high) / 2, (high - low) / 2
    redundant = len(low) > targets.shape[1]

    def measure(poses: Array, rows: Rows) -> tuple[Array, Array, Array]:
        hands, slopes = learner.linearise(poses, None if directions is None else directions[rows])
        errors = (targets[rows] - hands) / scale
        return errors, slopes * (units / scale), np.sqrt(np.einsum("ni,ni->n", errors, errors))

    poses = np.clip(starts, low, high)
    errors, jacobians, misses = measure(poses, np.arange(len(poses)))
    caution = np.full(len(poses), 0.05)
    rows = np.flatnonzero(misses > EXACT)
    for count in range(_STEPS):
        if not len(rows):
            break
        pose, error, jacobian, miss = poses[rows], errors[rows], jacobians[rows], misses[rows]
        damping = caution[rows] * miss
        downhill = np.einsum("nij,ni->nj", jacobian, error)
        at_low, at_high = pose <= low, pose >= high
        freedom = 1.0 - ((at_low & (downhill < 0)) | (at_high & (downhill > 0)))
        pull = np.zeros_like(pose)
        if redundant:
            outward = (pose - centre) / half
            freedom *= 1 - 0.9 * outward**4
            if count < _CENTRING_STEPS:
                pull = -(outward**3) * (np.minimum(miss, 0.2) * (caution[rows] <= 0.05))[:, None]
                error = error - np.einsum("nij,nj->ni", jacobian, pull)
        step = pull + _damped_step(jacobian, error, freedom, damping)
        blocked = (at_low & (step < 0)) | (at_high & (step > 0))
        if blocked.any():
            step = pull + _damped_step(jacobian, error, freedom * ~blocked, damping)
        length = np.abs(step).max(axis=1)
        step *= (_LONGEST_STEP / np.maximum(length, _LONGEST_STEP))[:, None]
        trial = np.clip(pose + step * units, low, high)
        new_error, new_jacobian, new_miss = measure(trial, rows)
        expected = errors[rows] - np.einsum("nij,nj->ni", jacobian, (trial - pose) / units)
        promised = miss - np.sqrt(np.einsum("ni,ni->n", expected, expected))
        gained = miss - new_miss
        better = gained > 0
        kept = rows[better]
        poses[kept], errors[kept] = trial[better], new_error[better]
        jacobians[kept], misses[kept] = new_jacobian[better], new_miss[better]
        caution[rows] *= np.where(
            better, np.where(gained > 0.7 * promised, 0.4, 1 + (gained < 0.3 * promised)), 6
        )
        moving = (np.abs(gained) > _STALLED * miss) & (length > 1e-12)
        rows = rows[moving & (misses[rows] > EXACT)]
    return poses, misses * scale
