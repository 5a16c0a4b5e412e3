"""Samples from a table or a bag, in the order in which they were taken."""

from dataclasses import dataclass, replace

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.storage.column_names import RADIANS, Column


@dataclass(frozen=True)
class Dataset:
    inputs: list[Column]  # each with the unit that the source had
    outputs: list[Column]
    in_radians: list[bool]  # for each input: whether it is an angle, here in radians
    angles: Array
    hands: Array
    directions: Array
    velocities: Array | None = None
    times: Array | None = None  # s

    def __len__(self) -> int:
        return len(self.angles)

    def __getitem__(self, rows: np.ndarray | slice) -> "Dataset":
        return replace(
            self,
            angles=self.angles[rows],
            hands=self.hands[rows],
            directions=self.directions[rows],
            velocities=None if self.velocities is None else self.velocities[rows],
            times=None if self.times is None else self.times[rows],
        )

    @property
    def is_curve(self) -> bool:
        """Whether it is one quantity against others, rather than an arm and its hand."""
        return len(self.outputs) == 1

    @property
    def unit(self) -> str:
        return self.outputs[0].unit

    def heading_as_learned(self, joint: int) -> str:
        column = self.inputs[joint]
        return column.heading_in(RADIANS) if self.in_radians[joint] else column.heading


def extent(angles: Array) -> Array:
    """The lowest and highest of each column, as (joints, 2)."""
    return np.column_stack([angles.min(axis=0), angles.max(axis=0)])
