"""Equation 3 with a bias and a scale for each joint, seen through a learned camera."""

from arm_learning.models.auto import AutoLearner
from arm_learning.models.physics.descent import Descent
from arm_learning.models.physics.estimator import Estimator
from arm_learning.models.physics.wear import Detail


class PhysicalLearner(AutoLearner):
    """The default method's estimator, on an ideal arm: no wear and no residual."""

    uses_direction = False

    def _make_estimator(self) -> Estimator:
        if self.options.update == "least_squares":
            return Estimator(self.limits, self.options, Detail.IDEAL)
        return Descent(self)
