"""`polynomial`: equation 7, in any number of inputs."""

import itertools
import math
from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.regression.basis import Basis, Term, check_size, legendre, legendre_of_one
from arm_learning.models.regression.factor import Factor
from arm_learning.models.regression.learner import RegressionLearner

_CHOSEN_DEGREES = range(3, 11)  # no lower degree follows an arm
_MOST_CHOSEN_FEATURES = 220
_DEGREE_DECAY = 0.4  # expected size of each degree's weights, beside the one before


def _legendre_in_powers(low: float, high: float, degree: int) -> list[list[Fraction]]:
    """Each Legendre polynomial over (low, high), as exact coefficients of plain powers."""
    gain = 1 / Fraction((high - low) / 2)
    shift = -Fraction((low + high) / 2) * gain
    zero = Fraction(0)
    rows = [[Fraction(1)], [shift, gain]]
    for k in range(1, degree):
        columns = zip([*rows[k], zero], [zero, *rows[k]], [*rows[k - 1], zero, zero], strict=True)
        rows.append(
            [((2 * k + 1) * (shift * a + gain * b) - k * c) / (k + 1) for a, b, c in columns]
        )
    return rows


class PolynomialLearner(RegressionLearner):
    """With a `degree`, plain least squares. Without, a curve takes the degree that its data
    support, and a surface a high one, whose upper terms are held down as far as the noise warrants.
    """

    def asked_degree(self) -> int:
        return self.options.degree

    def make_basis(self) -> Basis:
        joints = len(self.limits)
        affordable = [
            degree
            for degree in _CHOSEN_DEGREES
            if math.comb(joints + degree, degree) <= _MOST_CHOSEN_FEATURES
        ]
        self._degree = self.asked_degree() or max(affordable, default=_CHOSEN_DEGREES[0])
        size = math.comb(joints + self._degree, self._degree)
        check_size(size, f"polynomial of degree {self._degree}", joints)
        terms = [
            tuple(Counter(inputs).items())
            for degree in range(self._degree + 1)
            for inputs in itertools.combinations_with_replacement(range(joints), degree)
        ]
        degrees = np.array([sum(power for _, power in term) for term in terms])
        roughness = np.diag(_DEGREE_DECAY ** -np.clip(degrees - 2.0, 0, 8))[1:]
        return Basis(joints, terms, lambda q: legendre(q, self.limits, self._degree), roughness)

    def functions_of_one(self, joint: int, angle: float) -> list[float]:
        return legendre_of_one(angle, self.bounds[joint], self._degree)

    def plan(self, factor: Factor) -> tuple[Array, int]:
        if self.asked_degree() and factor.samples >= factor.size:
            return self._tie_break, factor.size
        if not self.asked_degree() and len(self.limits) == 1:
            return self._tie_break, self._supported_size(factor)
        return super().plan(factor)

    @staticmethod
    def _supported_size(factor: Factor) -> int:
        """By the Bayesian information criterion, stiffened for few samples."""
        samples = factor.samples
        rounding = 1e-28 * factor.left_over(0) + 1e-300

        def score(size: int) -> float:
            fit = math.log(max(factor.left_over(size), rounding))
            return fit + size * math.log(samples) / (samples - size)

        return min(range(1, min(factor.size + 1, samples)), key=score) if samples > 2 else samples

    def parameters(self) -> dict[str, Any]:
        """Coefficients of the raw inputs' powers, lowest first."""
        weights, terms = self.weights, self.basis.terms
        if np.isnan(weights).any():
            return {"degree": self._degree, "terms": [], "coefficients": None}
        if not self.asked_degree():
            terms = terms[: 1 + int(np.flatnonzero(weights.any(axis=1)).max(initial=0))]
        # Powers of a raw input cancel heavily, so the change of basis is done in exact arithmetic.
        powers = [_legendre_in_powers(low, high, self._degree) for low, high in self.bounds]
        totals: dict[Term, Any] = dict.fromkeys(terms, 0)
        for term, weight in zip(terms, weights.tolist(), strict=False):
            exact = np.array([Fraction(value) for value in weight])
            factors = [[(j, *part) for part in enumerate(powers[j][order])] for j, order in term]
            for parts in itertools.product(*factors):
                monomial = tuple((joint, power) for joint, power, _ in parts if power)
                totals[monomial] += exact * math.prod(share for _, _, share in parts)
        names = [
            " ".join(f"q{j + 1}" + f"^{power}" * (power > 1) for j, power in term) or "1"
            for term in terms
        ]
        largest: Any = Fraction(np.finfo(float).max)
        coefficients = np.clip(np.array(list(totals.values())), -largest, largest).astype(float)
        return {
            "degree": sum(power for _, power in terms[-1]),
            "terms": names,
            "coefficients": self.by_output(coefficients),
        }
