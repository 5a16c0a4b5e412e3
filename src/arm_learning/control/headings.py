"""Where weight could push a planar arm's play to a side that no sample has shown.

The load on the last joint changes sign where its link is upright. Which way is up is not known, so
until the link has been seen through half a turn, that may be just beyond the headings seen so far.
"""

import math

import numpy as np

from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array

_BOTH_SIDES = math.pi + 0.5  # rad: the play must be well over to its far side to show
_CORNERS_CUT = 0.7  # the share of all its headings through which a weave turns the last link


def needs_corners(model: Kinematics) -> bool:
    """Whether the joints' ranges are so narrow that only their ends turn the link far enough."""
    return model.dims == 2 and _CORNERS_CUT * np.ptp(model.limits, axis=1).sum() < _BOTH_SIDES


def unseen_turn(model: Kinematics, seen: Array, poses: Array) -> Array:
    """For each pose, the radians by which the last link is turned beyond those of `seen`.

    It is zero where that can hide nothing.
    """
    none = np.zeros(len(poses))
    if model.dims != 2 or not len(seen):
        return none
    x, y = model.jacobian(np.concatenate([seen, poses]))[:, :, -1].T
    known, asked = np.split(np.arctan2(y, x), [len(seen)])
    known.sort()
    gaps = np.diff(known, append=known[0] + math.tau)
    widest = int(np.argmax(gaps))
    if not gaps[widest] > math.tau - _BOTH_SIDES:  # also with no model yet, which gives NaN
        return none
    into = (asked - known[widest]) % math.tau
    return np.maximum(np.minimum(into, gaps[widest] - into), 0.0)
