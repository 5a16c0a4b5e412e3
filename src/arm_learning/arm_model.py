"""The public model: learned kinematics that can be saved and loaded."""

import os

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import LARGEST
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import State
from arm_learning.storage import checkpoints


class ArmModel(Kinematics):
    """Learns where an arm's hand is, and how to get it somewhere, from joint limits and samples."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically: `path` holds the old model or the new one, never a part."""
        checkpoints.save(path, self.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ArmModel":
        """Open a model written by `save`, `arm-learning fit` or the learner node."""
        return checkpoints.load(path, cls.from_saved_state)

    @classmethod
    def from_saved_state(cls, state: State) -> "ArmModel":
        """`from_state` for a state that may be wrong. It raises unless the model can be used."""
        model = cls.from_state(state)
        low, high = model.limits.T
        poses = low + np.array([[0.25], [0.5], [0.75]]) * (high - low)
        hands = np.vstack([model.forward(poses, np.ones_like(low)), model.forward(poses[0])])
        if model.samples < 0 or (np.abs(hands) >= LARGEST).any():
            raise InputError("its numbers are out of all proportion")
        return model
