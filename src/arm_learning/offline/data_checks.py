"""Refuses samples from which nothing sound can be learned, and says why."""

import math

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import MAX_INPUTS
from arm_learning.models.learner import Array
from arm_learning.storage.dataset import Dataset

_JITTER = math.radians(1.0)  # an encoder at rest stays within this


def check_learnable(data: Dataset) -> None:
    joints = len(data.inputs)
    if joints > MAX_INPUTS or len(data.outputs) > 3:
        raise InputError(
            f"there are {joints} inputs and {len(data.outputs)} outputs; "
            f"the limits are {MAX_INPUTS} and 3"
        )
    least = joints + 1 if data.is_curve else 2 * joints + 4
    noun = "points" if data.is_curve else "poses"
    if len(data) < least:
        raise InputError(f"too few {noun}: there are {len(data)}, and at least {least} are needed")
    turns = np.array(data.in_radians) & (not data.is_curve)
    still = np.ptp(data.angles, axis=0) <= np.where(turns, _JITTER, 0.0)
    if still.all():
        raise InputError(f"all {len(data)} {noun} are identical: the joints never moved")
    if still.any():
        names = ", ".join(data.inputs[k].heading for k in np.flatnonzero(still))
        raise InputError(
            f"{names} never moved, so its effect cannot be learned; "
            "record it moving, or name only the others with --inputs"
        )
    if (distinct := distinct_poses(data.angles, least)) < least:
        raise InputError(
            f"too few {noun}: the {len(data)} rows repeat only {distinct} distinct ones, "
            f"and at least {least} are needed"
        )
    if not data.is_curve:
        if not np.ptp(data.hands, axis=0).any():
            raise InputError("the hand never moved: the tracker may have followed something else")
        _check_independent(data)


def distinct_poses(angles: Array, enough: int) -> int:
    """How many rows differ. It may stop counting at `enough`."""
    count = len(np.unique(angles[: 10 * enough], axis=0))
    return count if count >= enough else len(np.unique(angles, axis=0))


def _check_independent(data: Dataset) -> None:
    centred = data.angles - data.angles.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=0)
    spreads, blends = np.linalg.eigh(centred.T @ centred)
    if spreads[0] < 1e-6:
        tied = np.flatnonzero(np.abs(blends[:, 0]) > 0.05)
        raise InputError(
            f"{' and '.join(data.inputs[k].heading for k in tied)} only ever moved together, so "
            "their effects cannot be told apart; move each alone too, or name fewer with --inputs"
        )
