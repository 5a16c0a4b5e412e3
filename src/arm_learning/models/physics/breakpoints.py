"""Places where an encoder's error has a kink or a step, which no smooth series can follow.

    joint += bend |t - place| + step tanh((t - place) / width)

Here t is as in `Wear`. A step is sharp, and `width` is how well its place is known: so the tanh is
a mean, and the joint's variance about it is step² (1 - tanh²).
"""

from collections.abc import Sequence

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Group

BEND_SPREAD = 0.03  # rad/rad: as for an encoder's gain
STEP_SPREAD = 0.01  # rad, half the step: less is lost in the noise of a webcam
_CLEAR = 0.5  # of the way from a step's middle to one of its sides


class Breakpoints:
    """The values are, for each in turn: bend, step, place and the logarithm of the width."""

    def __init__(self, joint_of: Sequence[int], joints: int) -> None:
        self.joint_of = list(joint_of)
        self._spread = np.eye(joints)[self.joint_of]
        self.groups = tuple(
            group
            for index in range(len(joint_of))
            for group in (
                Group(f"breakpoint {index} bend", 1, BEND_SPREAD, adapts=True),
                Group(f"breakpoint {index} step", 1, STEP_SPREAD, adapts=True),
                Group(f"breakpoint {index} place", 1, 0.05),  # rad: the search's own error
                Group(f"breakpoint {index} width", 1, 0.7),  # a factor of two
            )
        )

    def errors(self, values: Array, turned: Array) -> Array:
        """(poses, joints), for t (joints, poses)."""
        bend, step, _, past, sides = self._split(values, turned)
        return (bend * np.abs(past) + step * sides).T @ self._spread

    def variances(self, values: Array, turned: Array) -> Array:
        """Of `errors`."""
        _, step, _, _, sides = self._split(values, turned)
        return (step * step * (1 - sides * sides)).T @ self._spread

    def slopes(self, values: Array, turned: Array) -> Array:
        """d error / d t: (joints, poses)."""
        return self._spread.T @ -self._by_values(values, turned)[:, 2]

    def derivatives(self, values: Array, turned: Array, by_joints: Array) -> Array:
        """Derivatives (values, poses, dims), from those by the joints."""
        each = self._by_values(values, turned)[..., None] * by_joints[self.joint_of, None]
        return each.reshape(len(values), *by_joints.shape[1:])

    def are_crossed_widely(self, values: Array, turned: Array) -> bool:
        """Whether each side of each has poses in both outer thirds of every other joint.

        An error that was seen in one corner only may be of the pose, as play is, and of no joint.
        """
        sides = self._split(values, turned)[-1]
        low, high = np.quantile(turned, [1 / 3, 2 / 3], axis=1, keepdims=True)
        thirds = np.stack([turned <= low, turned >= high]).transpose(0, 2, 1)
        seen = np.stack([sides < -_CLEAR, sides > _CLEAR])[:, None] @ thirds
        return bool((seen | (self._spread > 0)).all())

    def _by_values(self, values: Array, turned: Array) -> Array:
        bend, step, width, past, sides = self._split(values, turned)
        steepness = step * (1 - sides * sides) / width
        by_place = -bend * np.sign(past) - steepness
        return np.stack([np.abs(past), sides, by_place, -steepness * past], axis=1)

    def _split(self, values: Array, turned: Array) -> tuple[Array, Array, Array, Array, Array]:
        bend, step, place, log_width = values.reshape(-1, 4).T[..., None]
        past, width = turned[self.joint_of] - place, np.exp(log_width)
        return bend, step, width, past, np.tanh(past / width)
