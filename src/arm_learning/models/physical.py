"""Equation 3 with a bias and a scale for each joint, seen through a learned camera."""

from arm_learning.models.auto import AutoLearner
from arm_learning.models.physics.wear import Detail


class PhysicalLearner(AutoLearner):
    """The default method's estimator, on an ideal arm."""

    most_detail = Detail.IDEAL
    uses_direction = False
