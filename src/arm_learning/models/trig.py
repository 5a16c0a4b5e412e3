"""`trig`: products of the sines and cosines of each joint, which hold equation 3 exactly."""

import itertools
from math import cos, sin
from typing import Any

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.regression.basis import Basis, check_size, legendre, legendre_of_one
from arm_learning.models.regression.learner import RegressionLearner

_CHOSEN_MULTIPLES = {1: (1, 2, 3, 0.5), 2: (1, 2, 0.5), 3: (1, 2)}  # by number of joints
_DECAY = 0.1  # expected size of each harmonic, beside the one before


class TrigLearner(RegressionLearner):
    """Each joint's functions are 1, cos q, sin q, cos 2q and so on. A slide has polynomials.

    The first harmonic is the arm, and the second takes up a tilted camera. Unless a `degree` is
    given, a half harmonic takes up a mis-scaled joint, which does not repeat after one turn.
    """

    def make_basis(self) -> Basis:
        joints, degree = len(self.limits), self.options.degree
        self._multiples = tuple(range(1, degree + 1)) or _CHOSEN_MULTIPLES.get(joints, (1,))
        self._slides = [joint - 1 for joint in self.options.prismatic]
        count = 2 * len(self._multiples) + 1
        check_size(count**joints, f"trig of degree {max(self._multiples)}", joints)
        orders = np.array(list(itertools.product(range(count), repeat=joints)))
        remoteness = np.r_[0, np.repeat(np.ceil(np.abs(np.array(self._multiples) - 1)), 2)]
        roughness = np.diag(_DECAY ** -np.minimum(remoteness[orders].sum(axis=1), 3.0))[1:]
        terms = [tuple(enumerate(order)) for order in orders.tolist()]
        return Basis(joints, terms, self._functions, roughness)

    def _functions(self, angles: Array) -> tuple[Array, Array]:
        multiples = np.array(self._multiples, dtype=float)[:, None, None]
        values = np.ones((2 * len(multiples) + 1, *angles.shape))
        slopes = np.zeros_like(values)
        values[1::2], values[2::2] = np.cos(multiples * angles), np.sin(multiples * angles)
        slopes[1::2], slopes[2::2] = -multiples * values[2::2], multiples * values[1::2]
        if slides := self._slides:
            values[:, slides], slopes[:, slides] = legendre(
                angles[slides], self.limits[slides], len(values) - 1
            )
        return values, slopes

    def functions_of_one(self, joint: int, angle: float) -> list[float]:
        if joint in self._slides:
            return legendre_of_one(angle, self.bounds[joint], 2 * len(self._multiples))
        pairs = [1.0, 0.0]
        for multiple in self._multiples:
            cosine, sine = cos(multiple * angle), sin(multiple * angle)
            pairs += cosine, -multiple * sine, sine, multiple * cosine
        return pairs

    def parameters(self) -> dict[str, Any]:
        def name(joint: int, order: int) -> str:
            if joint in self._slides:
                return f"legendre{order}(q{joint + 1})"
            multiple = self._multiples[(order - 1) // 2]
            times = f"{multiple} " if multiple != 1 else ""
            return f"{'cos' if order % 2 else 'sin'}({times}q{joint + 1})"

        terms = [" ".join(name(*f) for f in term if f[1]) or "1" for term in self.basis.terms]
        return {"terms": terms, "coefficients": self.by_output(self.weights)}
