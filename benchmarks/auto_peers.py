"""What a user could install instead of the default learner. Each maps samples to a predictor."""

import cmath
import itertools
import warnings
from collections.abc import Callable

import numpy as np
from scipy.optimize import least_squares

from arm_learning.models.learner import Array
from benchmarks.harness import optional

Predictor = Callable[[Array], Array]


def trig_features(angles: Array, harmonics: int) -> Array:
    """Products of each joint's sines and cosines."""
    waves = angles[:, :, None] * np.arange(1, harmonics + 1)
    a, b = np.dstack([np.ones_like(angles), np.cos(waves), np.sin(waves)]).transpose(1, 0, 2)
    return (a[:, :, None] * b[:, None, :]).reshape(len(angles), -1)


def trig_least_squares(angles: Array, hands: Array, harmonics: int) -> Predictor:
    return _regression(lambda poses: trig_features(poses, harmonics), angles, hands)


def trig_of_the_arm(angles: Array, hands: Array) -> Predictor:
    """A constant, and the sines and cosines of each angle and of their sum."""

    def features(poses: Array) -> Array:
        turns = np.column_stack([poses, poses.sum(axis=1)])
        return np.column_stack([np.ones(len(poses)), np.cos(turns), np.sin(turns)])

    return _regression(features, angles, hands)


def _regression(features: Callable[[Array], Array], angles: Array, hands: Array) -> Predictor:
    weights = np.linalg.lstsq(features(angles), hands, rcond=None)[0]
    return lambda poses: features(poses) @ weights


def padasip_rls(angles: Array, hands: Array) -> Predictor:
    """No forgetting, a weak ridge, and the second harmonic that a tilted camera needs."""
    features, centre = trig_features(angles, 2), hands.mean(axis=0)
    weights = []
    for axis in (hands - centre).T:
        rls = optional("padasip").filters.FilterRLS(features.shape[1], mu=1.0, eps=0.003, w="zeros")
        for row, seen in zip(features, axis, strict=True):
            rls.adapt(seen, row)
        weights.append(rls.w)
    return lambda poses: centre + trig_features(poses, 2) @ np.transpose(weights)


def gaussian_process(angles: Array, hands: Array, periodic: bool = False) -> Predictor:
    """The length scales and the noise maximise the likelihood of up to 150 of the samples."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    def inputs(poses: Array) -> Array:
        return np.hstack([np.cos(poses), np.sin(poses)]) if periodic else poses

    kernel = kernels.ConstantKernel(3.0) * kernels.RBF(np.full(4 if periodic else 2, 2.5))
    kernel += kernels.WhiteKernel(1e-4, (1e-9, 1))
    every = -(-len(angles) // 150)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        process = GaussianProcessRegressor(kernel, normalize_y=True)
        process.fit(inputs(angles[::every]), hands[::every])
        if every > 1:
            process = GaussianProcessRegressor(process.kernel_, optimizer=None, normalize_y=True)
            process.fit(inputs(angles), hands)
    return lambda poses: process.predict(inputs(poses))


class HandWritten:
    """The right model of a sound arm, in 16 values, with a closed-form start and apt priors.

    They are: two links, the elbow's bias, two gains, a homography (shift, turn, skew and tilt,
    each a complex number), barrel distortion and its centre.
    """

    spreads = np.array(
        [0.01, 0.2, 0.3, 0.04, 0.04, *[0.3] * 4, *[0.05] * 2, 0.06, 0.06, 0.01, 0.3, 0.3]
    )

    def __init__(self, angles: Array, hands: Array) -> None:
        seen, fits = hands @ [1, 1j], []
        for signs in itertools.product((1, -1), repeat=2):
            design = np.exp(1j * np.cumsum(np.insert(angles * signs, 0, 0, axis=1), axis=1))
            kept = np.ones(len(seen), dtype=bool)
            for _ in range(3):
                terms = np.linalg.lstsq(design[kept], seen[kept], rcond=None)[0]
                misses = np.abs(design @ terms - seen)
                kept = misses <= 3 * np.median(misses)
            fits.append((np.median(misses), signs, terms.tolist()))
        _, signs, (self.origin, upper, fore) = min(fits, key=lambda fit: fit[0])
        reach = abs(upper) + abs(fore)
        self.frame = reach * upper / abs(upper)
        arm = [abs(upper) / reach, abs(fore) / reach, cmath.phase(fore / upper), *signs]
        self.start = np.array([*arm, 0, 0, 1, *[0] * 8], dtype=float)

    def to_images(self, hands: Array) -> Array:
        images = (hands @ [1, 1j] - self.origin) / self.frame
        return np.column_stack([images.real, images.imag])

    def predictor(self, values: Array) -> Predictor:
        def predict(poses: Array) -> Array:
            hands = self.origin + self.frame * linearised(values.tolist(), *poses.T, np.exp)[0]
            return np.column_stack([hands.real, hands.imag])

        return predict


def linearised(values: list[float], a, b, exp):
    """The image and its 16 derivatives, as complex scalars or arrays."""
    l1, l2, bias, g1, g2, cx, cy, tx, ty, sx, sy, hx, hy, barrel, ox, oy = values
    turn, skew, tilt, centre = complex(tx, ty), complex(sx, sy), complex(hx, -hy), complex(ox, oy)
    first, second = exp(1j * g1 * a), exp(1j * (g1 * a + g2 * b + bias))
    p = l1 * first + l2 * second
    depth = 1 + (tilt * p).real
    u = (complex(cx, cy) + turn * p + skew * p.conjugate()) / depth
    v = u - centre
    r = (v * v.conjugate()).real
    moves = (first, second, 1j * l2 * second, 1j * a * p, 1j * b * l2 * second)
    by_u = [turn * m + skew * m.conjugate() - u * (tilt * m).real for m in moves]
    by_u += [1, 1j, p, 1j * p, p.conjugate(), 1j * p.conjugate(), -u * p.real, -u * p.imag]
    zoom, pull, back = (1 + barrel * r) / depth, 2 * barrel * v / depth, v.conjugate()
    slopes = [zoom * m + pull * (back * m).real for m in by_u]
    slopes += [v * r, -barrel * (r + 2 * v * v.real), -barrel * (1j * r + 2 * v * v.imag)]
    return u + barrel * r * v, slopes


def scipy_least_squares(angles: Array, hands: Array, noise: float, robust: bool) -> Predictor:
    """It is told the noise, and whether to use a Cauchy loss."""
    model = HandWritten(angles, hands)
    seen, noise = model.to_images(hands).T.ravel(), noise / abs(model.frame)

    def misses(values: Array) -> Array:
        images = linearised(values.tolist(), *angles.T, np.exp)[0]
        scaled = (np.append(images.real, images.imag) - seen) / noise
        return np.append(scaled, (values - model.start) / model.spreads)

    def slopes(values: Array) -> Array:
        rows = np.transpose(linearised(values.tolist(), *angles.T, np.exp)[1]) / noise
        return np.vstack([rows.real, rows.imag, np.diag(1 / model.spreads)])

    values = model.start
    for width in (30.0, 5.0) if robust else (1.0,):
        loss = "cauchy" if robust else "linear"
        values = least_squares(misses, values, slopes, loss=loss, f_scale=width, max_nfev=60).x
    return model.predictor(values)


class FilterpyArm:
    """An extended Kalman filter of the hand-written model, started from the first samples."""

    def __init__(self, angles: Array, hands: Array, noise: float) -> None:
        self.model = HandWritten(angles, hands)
        self.filter = optional("filterpy.kalman").ExtendedKalmanFilter(16, 2)
        self.filter.x, self.filter.P = self.model.start.copy(), np.diag(self.model.spreads**2)
        self.filter.R *= (noise / abs(self.model.frame)) ** 2
        self.filter.Q = np.diag(self.model.spreads**2) * 1e-9
        self.steps = 0

    def learn(self, angles: Array, image: Array) -> None:
        hoped, slopes = linearised(self.filter.x.tolist(), *angles.tolist(), cmath.exp)
        jacobian = np.array(slopes).view(float).reshape(16, 2).T
        self.steps += 1
        # Extra noise at first stands for the error of linearising, and halves the samples needed.
        noise = self.filter.R * (1 + 200 * 0.7**self.steps) if self.steps < 30 else None
        self.filter.predict()
        self.filter.update(image, lambda _: jacobian, lambda _: (hoped.real, hoped.imag), noise)


def filterpy_ekf(angles: Array, hands: Array, noise: float, first: int) -> Predictor:
    arm = FilterpyArm(angles[:first], hands[:first], noise)
    for pose, image in zip(angles, arm.model.to_images(hands), strict=True):
        arm.learn(pose, image)
    return arm.model.predictor(arm.filter.x)
