"""Method names to learners. Each is imported only when it is used."""

import importlib

from arm_learning.models.learner import Array, Learner
from arm_learning.models.options import ModelOptions


def make_learner(limits: Array, options: ModelOptions) -> Learner:
    """Method `trig` is the class `TrigLearner` in `trig.py`, and so on."""
    module = importlib.import_module(f"arm_learning.models.{options.method}")
    return getattr(module, f"{options.method.capitalize()}Learner")(limits, options)
