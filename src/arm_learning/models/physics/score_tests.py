"""Score tests: which loaded play, or which breakpoint, would best explain a fit's misses.

Both are nonlinear in where they are, so each is tried on a grid, and is linear there in its sizes.
With slopes F by those sizes, whose prior covariance is S, the log evidence gains

    (bᵀ (G + S⁻¹)⁻¹ b - log det(I + S G)) / 2,   b = Fᵀ misses,  G = Fᵀ F

where F and the misses are whitened, and are without the part that the fit's own values can explain.
"""

import itertools
import math
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array, Rows
from arm_learning.models.physics import breakpoints, play
from arm_learning.models.physics.camera import Complex, as_complex
from arm_learning.models.physics.fit import Fit
from arm_learning.models.physics.gaussian import covariance_root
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
_LEAST_WIDTH = 0.004  # rad: a few steps of a 12-bit encoder


class Proposal(NamedTuple):
    gain: float  # nats
    model: Model
    values: Array


class ScoreTests:
    """A fit, linearised at a spread of its rows."""

    def __init__(self, fit: Fit) -> None:
        self._fit, model = fit, fit.model
        rows = fit.rows[spread_out(len(fit.rows), _MOST_ROWS)]
        angles, self._directions, self._velocities, _ = columns(rows, model.joints)
        self._angles = angles - fit.values[0] * self._velocities
        misses, slopes = fit.linearise(fit.values, rows)
        sizes = np.linalg.norm(misses, axis=1, keepdims=True)
        scales = (sizes < NEAR_MISS) / np.sqrt(np.maximum(sizes / (_HUBER * fit.noise), 1))
        self._misses = misses * (scales / fit.noise)
        self._slopes = slopes.reshape(-1, *misses.shape) * (scales / fit.noise)
        self._by_joints = self._slopes[model.indices("slip")]

    def prepare(self) -> Work[None]:
        """Find an orthonormal basis of what the fit's own values explain, and take that off."""
        fit, slopes = self._fit, self._slopes.reshape(len(self._slopes), -1)
        stiffness, legacy = fit.prior.spreads**-2.0, fit.legacy
        yield fit.milliseconds(len(self._misses))
        root = yield from covariance_root(slopes @ slopes.T + np.diag(stiffness) + legacy.precision)
        pull = stiffness * (fit.prior.centre - fit.values) + legacy.pull_at(fit.values)
        self._step = (root @ (slopes @ self._misses.ravel() + pull)) @ root
        self._misses = self._misses - (self._step @ slopes).reshape(self._misses.shape)
        self._root, self._basis = root, (root @ slopes).reshape(self._slopes.shape)
        yield fit.milliseconds(len(self._misses))

    def best_plays(self) -> Work[list[Proposal]]:
        """One for each guess at the masses and the friction."""
        model, values = self._fit.model, self._fit.values
        angles = model.joint_angles(values, self._angles)
        motors = play.Motors(angles, self._directions, self._velocities)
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
        for joint, turned in enumerate(model.wear.centred(self._angles)):
            edges = np.quantile(turned, np.linspace(0, 1, _PLACES + 2))
            widths = np.maximum((edges[2:] - edges[:-2]) / 4, _LEAST_WIDTH)
            past = turned - edges[1:-1, None]
            features = np.stack([np.abs(past), np.tanh(past / widths[:, None])], axis=1)
            gains, sizes, steps = self._score(features, np.array([joint, joint]), prior)
            best = int(np.argmax(gains))
            start = [*sizes[best], edges[best + 1], math.log(widths[best])]
            found.append((gains[best], joint, np.append(self._fit.values + steps[best], start)))
            yield 0.3 + 1e-6 * features.size * model.size / 4
        gain, joint, values = max(found, key=lambda entry: entry[0])
        joint_of = [*(model.breakpoints.joint_of if model.breakpoints else ()), joint]
        more = breakpoints.Breakpoints(joint_of, model.joints)
        return Proposal(gain, model.with_terms(model.detail, model.play, more), values)

    def _score(self, features: Array, joints: Rows, prior: Array) -> tuple[Array, Array, Array]:
        """For errors (candidates, sizes, poses) of `joints` (sizes,): each candidate's gain, its
        sizes, and the step that the fit's own values would take with them."""
        moves = (features[..., None] * self._by_joints[joints]).reshape(*features.shape[:2], -1)
        basis = self._basis.reshape(len(self._basis), -1)
        overlaps = (moves.reshape(-1, moves.shape[2]) @ basis.T).reshape(*moves.shape[:2], -1)
        gram = moves @ moves.swapaxes(1, 2) - overlaps @ overlaps.swapaxes(1, 2)
        pulls, precision = moves @ self._misses.ravel(), gram + np.linalg.inv(prior)
        sizes = np.linalg.solve(precision, pulls[..., None])[..., 0]
        gains = ((pulls * sizes).sum(axis=1) - np.linalg.slogdet(prior @ precision)[1]) / 2
        return gains, sizes, self._step - np.einsum("cs,csv->cv", sizes, overlaps) @ self._root


def _links(model: Model, values: Array, joints: Array) -> tuple[Array, Complex]:
    """How fast each link turns with each joint, and the links when all joints are at zero."""
    step, shape = 1e-3, values[model.parts[1]]
    poses = joints + step * np.eye(model.joints + 1, model.joints, -1)
    here, *moved = (np.diff(as_complex(model.geometry.skeleton(shape, pose))) for pose in poses)
    rates = np.angle(np.array(moved) * here.conj()).T / step
    return rates, here * np.exp(-1j * rates @ joints)
