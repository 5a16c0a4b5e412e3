"""The public model: learned kinematics that can be saved and loaded."""

import os

from arm_learning.models.kinematics import Kinematics
from arm_learning.storage import checkpoints


class ArmModel(Kinematics):
    """Learns where an arm's hand is, and how to get it somewhere, from joint limits and samples."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model atomically: `path` holds the old model or the new one, never a part."""
        checkpoints.save(path, self.state())

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "ArmModel":
        """Open a model written by `save`, `arm-learning fit` or the learner node."""
        return checkpoints.load(path, cls.from_state)
