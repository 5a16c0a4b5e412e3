"""Score tests: which loaded play, or which breakpoint, would best explain a fit's misses.

Both are nonlinear in where they are, so each is tried on a grid, and is linear there in its sizes.
With slopes F by those sizes, whose prior covariance is S, the log evidence gains

    (bᵀ (G + S⁻¹)⁻¹ b - log det(I + S G)) / 2,   b = Fᵀ misses,  G = Fᵀ F

where F and the misses are whitened, and are without the part that the fit's own values can explain.
"""

import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array, Rows
from arm_learning.models.physics import breakpoints, play
from arm_learning.models.physics.camera import Complex, as_complex
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.gaussian import Summary, covariance_root
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.samples import columns, spread_out

#: In reaches. No joint's error gives a larger miss, and few wild detections give a smaller.
NEAR_MISS = 0.2
_MOST_ROWS = 400  # bounds the time; the refit that follows has them all
_HUBER = 3.0  # noises, past which a miss counts less: it may be wild, or be what is looked for
_GRAVITIES = 32  # in a turn: about the band of a flip apart
_TAPERS = (0.5, 1.5)  # a link's mass and burden go as this power of the length from it outward
_FRICTIONS = (0.0, 0.4)  # of the greatest load: free bearings, and stiff ones
_PLACES = 48  # along a joint, with as many rows between each two
_WAVES = np.arange(3.0, 51.0, 1.5)  # rad over half a joint's range: as fine as the residual's
_LEAST_WIDTH = 0.004  # rad: a few steps of a 12-bit encoder


class Proposal(NamedTuple):
    gain: float  # nats
    model: Model
    values: Array


@dataclass
class ScoreTests:
    """A fit, linearised at a spread of its rows. Misses and slopes are in units of the noise."""

    _fit: Fit
    _motors: play.Motors  # as read
    _step: Array  # of the values, which takes off the misses what they can explain
    _root: Array  # of their covariance
    # Products, at each pose, of the slope by each joint with:
    _pulls: Array  # the misses (joints, poses)
    _grams: Array  # the slope by each joint (joints, joints, poses)
    _overlaps: Array  # those by the values, made orthonormal by the root (joints, poses, values)

    @classmethod
    def of(cls, fit: Fit) -> Work["ScoreTests"]:
        model, rows = fit.model, fit.rows[spread_out(len(fit.rows), _MOST_ROWS)]
        stiffness = fit.prior.spreads**-2.0
        said = Summary(
            np.diag(stiffness), stiffness * (fit.prior.centre - fit.values), fit.values, 0
        )
        said, parts = fit.legacy.plus(said), []
        for part in fit.slices(len(rows)):
            misses, slopes = fit.linearise(fit.values, rows[part])
            sizes = np.linalg.norm(misses, axis=1)
            weights = (sizes < NEAR_MISS) / np.maximum(sizes / (_HUBER * fit.noise), 1)
            said = said.plus(Summary.of(fit.values, misses, slopes, weights, fit.noise))
            scales = np.repeat(np.sqrt(weights) / fit.noise, model.dims)
            parts.append((misses.ravel() * scales, slopes * scales))
            yield fit.milliseconds(len(misses))
        root = yield from covariance_root(said.precision)
        step, products = (root @ said.pull) @ root, []
        for misses, slopes in parts:
            by_joints = slopes[model.indices("slip")]
            others = np.vstack([misses - step @ slopes, by_joints, root @ slopes]).T
            shape = -1, model.dims, len(others.T)
            by_joints = by_joints.reshape(model.joints, -1, model.dims).swapaxes(0, 1)
            products.append(by_joints @ others.reshape(shape))
            yield fit.milliseconds(len(by_joints)) / 2
        found, ends = np.concatenate(products).swapaxes(0, 1), [1, 1 + model.joints]
        pulls, grams, overlaps = np.split(found, ends, axis=2)
        angles, directions, velocities, _ = columns(rows, model.joints)
        motors = play.Motors(angles - fit.values[0] * velocities, directions, velocities)
        return cls(fit, motors, step, root, pulls[..., 0], grams.swapaxes(1, 2), overlaps)

    def best_plays(self) -> Work[list[Proposal]]:
        """One for each guess at the masses and the friction."""
        model, values = self._fit.model, self._fit.values
        angles = model.joint_angles(values, self._motors.angles)
        motors = self._motors._replace(angles=angles)
        rates, links = _links(model, values, angles.mean(axis=0))
        outward = np.cumsum(np.abs(links[::-1]))[::-1]
        gravities = np.exp(1j * math.tau * np.arange(_GRAVITIES) / _GRAVITIES)
        joints, found = np.arange(model.joints), []
        prior = play.SPREAD**2 * (0.8 + 0.2 * np.eye(model.joints))  # mostly shared
        for taper, friction in itertools.product(_TAPERS, _FRICTIONS):
            term = play.Play(rates, links * outward**taper, friction)
            turned, drags = term.loads(np.zeros(term.size), motors)
            sides = term.sides(gravities[:, None, None] * turned, drags)
            gains, sizes, steps = self._score(-sides / model.wear.units[:, None], joints, prior)
            gains[sizes.mean(axis=1) < 0] = -np.inf  # That is gravity upside down.
            best = int(np.argmax(gains))
            term = play.Play(rates, gravities[best] * term.moments, friction)
            start = np.zeros(term.size)
            start[-1 - model.joints] = sizes[best].mean()
            start = np.insert(values + steps[best], model.parts[4].start, start)
            wider = model.with_terms(model.detail, term, model.breakpoints)
            found.append(Proposal(gains[best], wider, start))
            yield 0.3 + 2e-7 * sides.size * model.size
        return found

    def best_breakpoint(self) -> Work[Proposal]:
        model, found = self._fit.model, []
        prior = np.diag([breakpoints.BEND_SPREAD, breakpoints.STEP_SPREAD]) ** 2
        for joint, turned in enumerate(model.wear.centred(self._motors.angles)):
            edges = np.quantile(turned, np.linspace(0, 1, _PLACES + 2))
            widths = np.maximum((edges[2:] - edges[:-2]) / 4, _LEAST_WIDTH)
            past = turned - edges[1:-1, None]
            features = np.stack([np.abs(past), np.tanh(past / widths[:, None])], axis=1)
            gains, sizes, steps = self._score(features, np.array([joint, joint]), prior)
            best = int(np.argmax(gains))
            start = [*sizes[best], edges[best + 1], math.log(widths[best])]
            found.append((gains[best], joint, np.append(self._fit.values + steps[best], start)))
            yield 0.3 + 2e-7 * features.size * model.size
        gain, joint, values = max(found, key=lambda entry: entry[0])
        joint_of = [*(model.breakpoints.joint_of if model.breakpoints else ()), joint]
        more = breakpoints.Breakpoints(joint_of, model.joints)
        return Proposal(gain, model.with_terms(model.detail, model.play, more), values)

    def best_wave(self) -> Work[float]:
        """The most that one sine wave in one joint gains, for comparison."""
        wear, gains = self._fit.model.wear, []
        prior = breakpoints.STEP_SPREAD**2 * np.eye(2)
        for joint, across in enumerate(wear.centred(self._motors.angles) / wear.halves[:, None]):
            phases = _WAVES[:, None] * across
            features = np.stack([np.cos(phases), np.sin(phases)], axis=1)
            gains.append(self._score(features, np.array([joint, joint]), prior)[0].max())
            yield 0.3 + 2e-7 * features.size * len(self._root)
        return float(max(gains))

    def _score(self, features: Array, joints: Rows, prior: Array) -> tuple[Array, Array, Array]:
        """For errors (candidates, sizes, poses) of `joints` (sizes,): each candidate's gain, its
        sizes, and the step that the fit's own values would take with them."""
        by_size = features.swapaxes(0, 1)
        overlaps = (by_size @ self._overlaps[joints]).swapaxes(0, 1)
        pulls = (by_size @ self._pulls[joints, :, None])[..., 0].T
        gram = -overlaps @ overlaps.swapaxes(1, 2)
        for size, joint in enumerate(joints):
            weighted = by_size[size, :, None] * self._grams[joint, joints]
            gram[:, size] += np.einsum("csn,csn->cs", weighted, features)
        precision = gram + np.linalg.inv(prior)
        sizes = np.linalg.solve(precision, pulls[..., None])[..., 0].astype(float)
        gains = ((pulls * sizes).sum(axis=1) - np.linalg.slogdet(prior @ precision)[1]) / 2
        return gains, sizes, self._step - np.einsum("cs,csv->cv", sizes, overlaps) @ self._root


def _links(model: Model, values: Array, joints: Array) -> tuple[Array, Complex]:
    """How fast each link turns with each joint, and the links when all joints are at zero."""
    step, shape = 1e-3, values[model.parts[1]]
    poses = joints + step * np.eye(model.joints + 1, model.joints, -1)
    here, *moved = (np.diff(as_complex(model.geometry.skeleton(shape, pose))) for pose in poses)
    rates = np.angle(np.array(moved) * here.conj()).T / step
    return rates, here * np.exp(-1j * rates @ joints)
