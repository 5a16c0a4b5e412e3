"""What the samples leave undetermined: the whole arm, if they are too few, or single joints."""

import math

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.samples import spread_out

_PROBES = 24
_STEP = 0.15  # of a joint's range
_VAGUE = 0.02  # of the reach: a doubt about that step which leaves the joint undetermined
STILL = 1e-4  # of a joint's range: less travel is none


def fewest_poses(joints: int, dims: int) -> int:
    """Fewer poses than this give fewer numbers than a chain of unknown joints has."""
    return 2 * joints + 3 if dims == 3 else math.ceil(1.5 * joints) + 4


def undetermined_joints(fit: Fit, limits: Array) -> dict[str, str]:
    """Joints, counted from 1, and why each cannot be determined.

    Each is stepped alone from some of the poses seen. The test is on the hand's predicted move,
    because single values are vague even in a good fit, wherever one can stand in for another.
    """
    model = fit.model
    seen = model.wear.unwrapped(fit.rows[:, : model.joints])
    poses = seen[spread_out(len(seen), _PROBES)]
    ranges = np.ptp(limits, axis=1)
    steps = np.where(poses > seen.mean(axis=0), -_STEP, _STEP) * ranges
    hands, slopes = model.by_values(fit.values, poses, None, None)
    reasons = {}
    for joint, alone in enumerate(np.eye(model.joints)):
        stepped = poses + steps * alone
        moved_hands, moved_slopes = model.by_values(fit.values, stepped, None, None)
        spread = fit.root @ (moved_slopes - slopes).reshape(model.size, -1)
        doubt = np.linalg.norm(spread) / math.sqrt(len(poses))
        move = np.linalg.norm(moved_hands - hands) / math.sqrt(len(poses))
        if np.ptp(seen[:, joint]) <= STILL * ranges[joint]:
            reasons[str(joint + 1)] = "it never moved"
        elif doubt > max(_VAGUE, 3 * fit.noise):
            reasons[str(joint + 1)] = "it moved too little, or only in step with other joints"
        elif move < 1.5 * doubt + 1e-6:
            reasons[str(joint + 1)] = "it does not move the hand, which may lie on its axis"
    return reasons
