"""`linear`: equation 5, a plane through the samples. It shows why an arm needs more."""

from arm_learning.models.polynomial import PolynomialLearner


class LinearLearner(PolynomialLearner):
    def asked_degree(self) -> int:
        return 1
