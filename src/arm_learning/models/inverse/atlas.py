"""A coarse map of where a model puts the hand, from which searches start."""

import itertools

import numpy as np

from arm_learning.models.learner import Array, Learner

_BLOCKS_AND_STEPS = {1: (16, 16), 2: (4, 6), 3: (3, 4)}  # on each axis, by number of joints
_RANDOM_GROUPS, _RANDOM_POSES = 12, 96
_PROBES = 12
_DRIFT = 0.005  # of the scale


def _grouped_poses(limits: Array) -> Array:
    """(groups, poses, joints). With few joints a group is a block, small enough for one branch."""
    joints = len(limits)
    if joints in _BLOCKS_AND_STEPS:
        blocks, steps = _BLOCKS_AND_STEPS[joints]
        corners = np.array(list(itertools.product(range(blocks), repeat=joints))) * steps
        inside = np.array(list(itertools.product(range(steps), repeat=joints)))
        shares = (corners[:, None] + inside + 0.25) / (blocks * steps - 0.5)
    else:
        shares = np.random.default_rng(0).random((_RANDOM_GROUPS, _RANDOM_POSES, joints))
    return limits[:, 0] + shares * (limits[:, 1] - limits[:, 0])


class Atlas:
    """Hands of poses spread over the limits. `scale` is about the reach, or NaN with no model."""

    def __init__(self, learner: Learner) -> None:
        self.poses = _grouped_poses(learner.limits)
        flat = self.poses.reshape(-1, len(learner.limits))
        hands = learner.predict(flat)
        probes = np.random.default_rng(0).choice(len(flat), _PROBES, replace=False)
        self._probe_poses, self._probe_hands = flat[probes], hands[probes]
        # The median ignores a young model's wild guesses where it has seen nothing.
        self._origin = np.median(hands, axis=0)
        self._hands = hands - self._origin
        self._squares = np.sum(self._hands**2, axis=1)
        self.scale = 1.5 * float(np.sqrt(np.median(self._squares)) or np.sqrt(self._squares.max()))

    def describes(self, learner: Learner) -> bool:
        """Whether the model is still close to the one that was mapped."""
        drift = np.abs(learner.predict(self._probe_poses) - self._probe_hands).max()
        return bool(drift <= _DRIFT * self.scale)

    def starts(self, targets: Array) -> Array:
        """For each group, the pose whose hand is closest to each target: (groups, targets, joints)."""
        groups = len(self.poses)
        distances = self._squares - 2 * (targets - self._origin) @ self._hands.T
        closest = distances.reshape(len(targets), groups, -1).argmin(axis=2)
        return self.poses[np.arange(groups)[:, None], closest.T]
