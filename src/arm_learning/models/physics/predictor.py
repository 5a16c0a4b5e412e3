"""The half of a physical learner that answers questions from a fit."""

from collections.abc import Sequence

import numpy as np

from arm_learning.models.learner import Array, Learner, Vector
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.scalar import ScalarTwoLink
from arm_learning.models.physics.sides import travel_of
from arm_learning.models.physics.two_link import TwoLink

_POSES_AT_ONCE = 512  # keeps the derivatives in the cache


class Predictor(Learner):
    """Predicts from `fitted`, which stays as it is while the next fit is worked out."""

    fitted: Fit | None = None
    _scalar: ScalarTwoLink | None = None

    def publish(self, fit: Fit) -> None:
        self.fitted = fit.copy()
        self.noise = fit.scatter * fit.model.scale
        self.travel = travel_of(fit, self.limits)
        if isinstance(fit.model.geometry, TwoLink):
            self._scalar = ScalarTwoLink(fit.model, fit.model.geometry, fit.values)

    def predict(self, angles: Array, directions: Array | None = None) -> Array:
        if self.fitted is None or not len(angles):
            return np.full((len(angles), self.options.dims), np.nan)
        model = self.fitted.model
        return model.origin + model.scale * model.images(self.fitted.values, angles, directions)

    def linearise(self, angles: Array, directions: Array | None = None) -> tuple[Array, Array]:
        if self.fitted is None or not len(angles):
            unknown = np.full((len(angles), self.options.dims, len(self.limits)), np.nan)
            return self.predict(angles), unknown
        model = self.fitted.model
        images, slopes = model.by_angles(self.fitted.values, angles, directions)
        return model.origin + model.scale * images, model.scale * slopes.transpose(1, 2, 0)

    def jacobian(self, angles: Array, directions: Array | None = None) -> Array:
        return self.linearise(angles, directions)[1]

    def predict_one(self, angles: Vector, direction: Vector | None = None) -> Vector:
        if self._scalar is None:
            return super().predict_one(angles, direction)
        hand = self._scalar.hand(angles[0], angles[1], direction)
        return [hand.real, hand.imag]

    def linearise_pair(self, a: float, b: float, direction: Vector | None = None) -> Vector:
        if self._scalar is None:
            return super().linearise_pair(a, b, direction)
        return self._scalar.linearise(a, b, direction)

    def guess(self, targets: Array) -> Array | None:
        return self._scalar.guess(targets) if self._scalar else None

    def guess_pair(self, x: float, y: float) -> Sequence[Vector] | None:
        return self._scalar.guess_pair(x, y) if self._scalar else None

    def sharpen_pair(self, a: float, b: float, direction: Vector | None) -> Vector:
        return self._scalar.sharpen_pair(a, b, direction) if self._scalar else (a, b)

    def uncertainty(self, angles: Array, directions: Array | None = None) -> Array:
        if self.fitted is None or not len(angles):
            return super().uncertainty(angles)
        posterior, lasting = _in_parts(self.fitted, angles, directions)
        # The covariance takes the learned noise and priors as exact, and is this much too narrow.
        widening = 1.05 + 3 / (self.fitted.weights.sum() + self.fitted.legacy.samples + 3)
        return self.fitted.model.scale * np.sqrt(widening**2 * posterior + lasting)

    def repeatability(self, angles: Array, directions: Array | None = None) -> Array:
        if self.fitted is None or not len(angles):
            return super().repeatability(angles)
        return self.fitted.model.scale * np.sqrt(_in_parts(self.fitted, angles, directions)[1])

    def skeleton(self, angles: Vector) -> Array | None:
        if self.fitted is None:
            return None
        model, values = self.fitted.model, self.fitted.values
        joints = model.joint_angles(values, np.array([angles], dtype=float))[0]
        points = model.from_plane(values, model.geometry.skeleton(values[model.parts[1]], joints))
        points[-1] = self.predict_one(angles)
        return points


def _in_parts(fit: Fit, angles: Array, directions: Array | None) -> Array:
    """`Fit.stated_variances`: (2, poses, dims)."""
    parts = [slice(row, row + _POSES_AT_ONCE) for row in range(0, len(angles), _POSES_AT_ONCE)]
    sides = np.zeros_like(angles) if directions is None else directions
    return np.concatenate([fit.stated_variances(angles[p], sides[p]) for p in parts], axis=1)
