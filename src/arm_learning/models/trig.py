"""`trig`: products of the sines and cosines of each joint, which hold equation 3 exactly."""

import itertools
import math
from typing import Any

import numpy as np

from arm_learning.models.learner import Array, Vector
from arm_learning.models.regression.basis import Basis, check_size, legendre
from arm_learning.models.regression.learner import RegressionLearner

_HARMONIC_DECAY = 0.1  # expected size of each harmonic, beside the one before


class TrigLearner(RegressionLearner):
    """The first harmonic is the arm; the second takes up a tilted camera and mis-scaled joints.

    Each joint's functions are 1, cos q, sin q, cos 2q, sin 2q and so on. A slide has polynomials.
    """

    _listed: tuple[Array | None, list[list[float]]] = (None, [])

    def make_basis(self) -> Basis:
        joints = len(self.limits)
        self._harmonics = self.options.degree or {1: 3, 2: 2, 3: 2}.get(joints, 1)
        self._slides = [joint - 1 for joint in self.options.prismatic]
        self._is_usual = (joints, self._harmonics, self._slides) == (2, 2, [])
        count = 2 * self._harmonics + 1
        check_size(count**joints, f"trig of degree {self._harmonics}", joints)
        orders = np.array(list(itertools.product(range(count), repeat=joints)))
        overtones = np.maximum((orders + 1) // 2 - 1, 0).sum(axis=1)
        roughness = np.diag(_HARMONIC_DECAY ** -np.minimum(overtones, 3.0))[1:]
        terms = [tuple(enumerate(order)) for order in orders.tolist()]
        return Basis(joints, terms, self._functions, roughness)

    def _functions(self, angles: Array) -> tuple[Array, Array]:
        multiples = np.arange(1.0, self._harmonics + 1)[:, None, None]
        values = np.ones((2 * self._harmonics + 1, *angles.shape))
        slopes = np.zeros_like(values)
        values[1::2], values[2::2] = np.cos(multiples * angles), np.sin(multiples * angles)
        slopes[1::2], slopes[2::2] = -multiples * values[2::2], multiples * values[1::2]
        if slides := self._slides:
            values[:, slides], slopes[:, slides] = legendre(
                angles[slides], self.limits[slides], 2 * self._harmonics
            )
        return values, slopes

    def features_of_one(self, angles: Vector) -> Array:
        if not self._is_usual:
            return super().features_of_one(angles)
        a, b = angles
        ca, sa, cb, sb = math.cos(a), math.sin(a), math.cos(b), math.sin(b)
        c2a, s2a, c2b, s2b = 2 * ca * ca - 1, 2 * sa * ca, 2 * cb * cb - 1, 2 * sb * cb
        features = [1.0, cb, sb, c2b, s2b]
        for first in (ca, sa, c2a, s2a):
            features += first, first * cb, first * sb, first * c2b, first * s2b
        return np.array(features)

    def linearise_pair(self, a: float, b: float, direction: Vector | None = None) -> Vector:
        if not self._is_usual:
            return super().linearise_pair(a, b)
        weights = self._fit.weights()
        if self._listed[0] is not weights:
            self._listed = weights, weights.reshape(5, 10).tolist()
        ca, sa, cb, sb = math.cos(a), math.sin(a), math.cos(b), math.sin(b)
        c2a, s2a, c2b, s2b = 2 * ca * ca - 1, 2 * sa * ca, 2 * cb * cb - 1, 2 * sb * cb
        dc2b, ds2b = -2 * s2b, 2 * c2b
        firsts = (1.0, 0.0), (ca, -sa), (sa, ca), (c2a, -2 * s2a), (s2a, 2 * c2a)
        x = y = xa = xb = ya = yb = 0.0
        for (value, slope), row in zip(firsts, self._listed[1], strict=False):
            x0, y0, x1, y1, x2, y2, x3, y3, x4, y4 = row
            along_x = x0 + x1 * cb + x2 * sb + x3 * c2b + x4 * s2b
            along_y = y0 + y1 * cb + y2 * sb + y3 * c2b + y4 * s2b
            x += value * along_x
            y += value * along_y
            xa += slope * along_x
            ya += slope * along_y
            xb += value * (x2 * cb - x1 * sb + x3 * dc2b + x4 * ds2b)
            yb += value * (y2 * cb - y1 * sb + y3 * dc2b + y4 * ds2b)
        return x, y, xa, xb, ya, yb

    def parameters(self) -> dict[str, Any]:
        def name(joint: int, order: int) -> str:
            if joint in self._slides:
                return f"legendre{order}(q{joint + 1})"
            multiple = f"{(order + 1) // 2} " if order > 2 else ""
            return f"{'cos' if order % 2 else 'sin'}({multiple}q{joint + 1})"

        terms = [" ".join(name(*f) for f in term if f[1]) or "1" for term in self.basis.terms]
        coefficients = self.by_output(self.weights)
        return {"degree": self._harmonics, "terms": terms, "coefficients": coefficients}
