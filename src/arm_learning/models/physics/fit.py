"""The most probable values for the remembered samples, and how sure they are."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.learner import Array
from arm_learning.models.physics import jitter, robust
from arm_learning.models.physics.gaussian import Summary, covariance_root
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.prior import Prior
from arm_learning.models.physics.samples import Rows, spread_out

_SLICE_MS = 1.0
_LONGEST_STEP = 1.0  # radians or reaches
_ONE_REMEMBERED_IN = 16  # of the samples that add little, so that memory stays fresh
_WILD_MISS = 0.1  # in reaches: not worth remembering, once the model is known to be good


@dataclass
class Fit:
    """A Laplace posterior: the prior, the remembered `rows`, and summaries of all other samples.

    Its arrays are replaced and never written to, so a shallow copy is an independent fit.
    """

    model: Model
    values: Array
    prior: Prior
    noise: float  # on each axis, in reaches
    rows: Rows
    weights: Array  # of the rows, as they count in `precision`
    recent: Summary  # samples that no longer fit in memory; it fades, so that drift is followed
    legacy: Summary  # samples from before the last change
    precision: Array
    root: Array  # covariance = root.T @ root
    jitter: Array  # of the stamps and of each joint, over the noise
    widening: float = 1.0  # of the noise by the jitter, on average
    earlier_noise: float = 0.0  # from before the last change,
    noise_freedom: float = 0.0  # and how many misses it is worth
    overshot: bool = False  # whether the last step was too long for its linearisation
    solved: bool = False  # whether `root` reflects the rows
    misses: Array | None = None  # of the rows, as of the last `iterate`
    leverages: Array | None = None  # likewise: variance of each prediction, over the noise's

    @classmethod
    def unsolved(cls, model: Model, values: Array, noise: float, rows: Rows) -> "Fit":
        prior, nothing = Prior.about(model, values), Summary.empty(model.size)
        noise = max(noise, robust.LEAST_NOISE)
        belief = np.diag(prior.spreads**-2.0), np.diag(prior.spreads), np.zeros(1 + model.joints)
        return cls(
            model, values, prior, noise, rows, np.zeros(len(rows)), nothing, nothing, *belief
        )

    @property
    def covariance(self) -> Array:
        return self.root.T @ self.root

    def copy(self) -> "Fit":
        return copy.copy(self)

    def remember(self, rows: Rows, weights: Array | None = None) -> None:
        """Add rows. Without weights, they count from the next `iterate`."""
        self.rows = np.concatenate([self.rows, rows])
        self.weights = np.append(self.weights, np.zeros(len(rows)) if weights is None else weights)
        self.misses = self.leverages = None

    def settle(self, most_rounds: int, tolerance: float = 1.0) -> Work[None]:
        for _ in range(most_rounds):
            if (yield from self.iterate()) < tolerance:
                return

    def iterate(self) -> Work[float]:
        """Reweigh the rows, the noise and the priors, then take a Gauss-Newton step.

        It returns how much changed: below 1, another round would gain little.
        """
        model, values, dims = self.model, self.values, self.model.dims
        parts = []
        for part in self._slices(len(self.rows)):
            parts.append(self._linearise(self.rows[part]))
            yield self._milliseconds(len(parts[-1][0]))
        misses = np.concatenate([part[0] for part in parts])
        leverages = np.concatenate([part[2] for part in parts])
        squares = np.einsum("nd,nd->n", misses, misses)
        noise, prior, change = self.noise, self.prior, math.inf
        if not self.solved:
            weights = robust.trust(squares / noise**2, dims)
        elif self.overshot:  # The misses are the last step's error, and say nothing of the noise.
            newcomers = robust.trust(squares / (noise**2 * (1 + leverages)), dims)
            weights = np.where(self.weights > 0, self.weights, newcomers)
        else:
            noise, weights = self._reweigh(squares, leverages)
            prior = prior.adapted(model, values, np.einsum("ij,ij->j", self.root, self.root))
            change = max(
                abs(math.log(noise / self.noise)) / 0.08,
                np.abs(np.log(prior.spreads / self.prior.spreads)).max() / 0.35,
                float((self.weights - weights).max()) / 0.3,
            )
        background = self.legacy.plus(self.recent) if self.legacy.samples else self.recent
        precision = background.precision.copy()
        precision.flat[:: model.size + 1] += prior.spreads**-2.0
        pull = background.pull_at(values) + (prior.centre - values) / prior.spreads**2
        for part, (part_misses, slopes, _) in zip(self._slices(len(misses)), parts, strict=True):
            said = _summarise(values, part_misses, slopes, weights[part], noise)
            precision += said.precision
            pull += said.pull
            yield self._milliseconds(len(part_misses)) / 3
        new = self.copy()
        new.prior, new.noise, new.weights, new.precision = prior, noise, weights, precision
        new.root = yield from covariance_root(precision)
        new.misses, new.leverages, new.solved = misses, leverages, True
        yield from new._step((new.root @ pull) @ new.root, [part[1] for part in parts], background)
        vars(self).update(vars(new))
        return math.inf if self.overshot else change

    def _step(self, step: Array, slopes: list[Array], background: Summary) -> Work[None]:
        """Take `step`, or as much of it as lowers the cost, bent to follow a curved valley."""
        start, misses, scales = self.values, self.misses, self.weights[:, None] / self.noise**2
        assert misses is not None
        stride = np.abs(step).max()
        step = step / max(stride / _LONGEST_STEP, 1)
        self.values, self.overshot = start + step, False
        if stride**2 < self.noise:
            return

        def cost(values: Array, left: Array) -> float:
            return (
                np.vdot(scales * left, left) / 2 + self.prior.cost(values) + background.cost(values)
            )

        before = cost(start, misses)
        gained = np.concatenate([step @ part for part in slopes]).reshape(misses.shape)
        for share in (1.0, 0.3, 0.1, 0.03):
            trial, hoped = start + share * step, misses - share * gained
            left = yield from self.misses_of(trial, self.rows)
            if share == 1 and np.vdot(scales * (left - hoped), left - hoped) < 2:
                return
            errors = scales * (left - hoped)
            parts = zip(slopes, self._slices(len(misses)), strict=True)
            pull = sum(part @ errors[rows].ravel() for part, rows in parts)
            trial = trial + (self.root @ pull) @ self.root
            left = yield from self.misses_of(trial, self.rows)
            after = cost(trial, left)
            if after < before and self.model.allows(trial):
                self.values, self.misses = trial, left
                self.overshot = min(before - after, after - cost(start + step, misses - gained)) > 2
                return
        self.values = start

    def absorb(self, rows: Rows, notable: float | None = None) -> Work[bool]:
        """Learn new rows in one linear step, leaving the old ones as they were linearised.

        With `notable`, only rows of more leverage than that, and a few others, are remembered.
        It does nothing, and returns False, if the step is too long to be linear.
        """
        new, unremembered = None, self.recent
        kept_rows, kept_weights = [], []
        for part in self._slices(len(rows)):
            misses, slopes, leverages = self._linearise(rows[part])
            squares = np.einsum("nd,nd->n", misses, misses)
            weights = robust.trust(squares / (self.noise**2 * (1 + leverages)), self.model.dims)
            said = _summarise(self.values, misses, slopes, weights, self.noise)
            new = new.plus(said) if new else said
            keep = np.arange(len(misses))
            if notable is not None:
                in_turn = (keep + int(unremembered.samples)) % _ONE_REMEMBERED_IN == 0
                keep = keep[((leverages > notable) | in_turn) & (squares < _WILD_MISS**2)]
                slopes = slopes.reshape(-1, *misses.shape)[:, keep].reshape(len(slopes), -1)
                kept = _summarise(self.values, misses[keep], slopes, weights[keep], self.noise)
                unremembered = unremembered.plus(
                    Summary(
                        said.precision - kept.precision,
                        said.pull - kept.pull,
                        self.values,
                        len(misses),
                    )
                )
            kept_rows.append(rows[part][keep])
            kept_weights.append(weights[keep])
            yield self._milliseconds(len(misses))
        assert new is not None
        precision = self.precision + new.precision
        root = yield from covariance_root(precision)
        step = (root @ new.pull) @ root
        if not np.abs(step).max() ** 2 < 2 * self.noise:
            return False
        self.values, self.precision, self.root = self.values + step, precision, root
        self.recent = unremembered
        self.remember(np.concatenate(kept_rows), np.concatenate(kept_weights))
        return True

    def summary_of(self, rows: Rows, weights: Array | None = None) -> Work[Summary]:
        """What `rows` say, linearised here. By default each is weighed by its own miss."""
        total = Summary.empty(self.model.size)
        for part in self._slices(len(rows)):
            misses, slopes = self.linearise(self.values, rows[part])
            if weights is None:
                squares = np.einsum("nd,nd->n", misses, misses) / self.noise**2
                trusted = robust.trust(squares, self.model.dims)
            else:
                trusted = weights[part]
            total = total.plus(_summarise(self.values, misses, slopes, trusted, self.noise))
            yield self._milliseconds(len(misses)) / 2
        return total

    def trim(self, capacity: int, summarise: bool, draw: np.random.Generator) -> Work[None]:
        """After `iterate`, keep the rows of most leverage, which are those that cover the range."""
        if len(self.rows) <= capacity or self.leverages is None or self.misses is None:
            return
        worth = self.leverages * draw.uniform(0.2, 1, len(self.rows))
        if summarise:
            worth[np.abs(self.misses).max(axis=1) > _WILD_MISS] = 0
        order = np.argsort(-worth)
        kept, dropped = np.sort(order[:capacity]), order[capacity:]
        if summarise:
            said = yield from self.summary_of(self.rows[dropped], self.weights[dropped])
            self.recent = self.recent.plus(said)
        self.keep_only(kept)

    def keep_only(self, kept: NDArray[np.intp]) -> None:
        self.rows, self.weights = self.rows[kept], self.weights[kept]
        if self.misses is not None and self.leverages is not None:
            self.misses, self.leverages = self.misses[kept], self.leverages[kept]

    def linearise(self, values: Array, rows: Rows) -> tuple[Array, Array]:
        """As the model's, but whitened, so that every miss has the same noise."""
        misses, slopes = self.model.linearise(values, rows)
        if self.jitter.any():
            lower = jitter.factors(self.jitter, slopes, self.model.dims)
            jitter.whiten(lower, misses)
            jitter.whiten(lower, slopes.reshape(-1, *misses.shape))
        return misses, slopes

    def rejitter(self) -> Work[bool]:
        """Share the scatter anew among camera, stamps and joints. True if that changed it."""
        picked, misses, moves = spread_out(len(self.rows), 1000), [], []
        for part in self._slices(len(picked)):
            some, slopes = self.linearise(self.values, self.rows[picked[part]])
            misses.append(some)
            moves.append(slopes[: len(self.jitter)].reshape(-1, *some.shape))
            yield self._milliseconds(len(some)) / 2
        new, factor = jitter.rescored(
            self.jitter, np.concatenate(moves, axis=1), np.concatenate(misses), self.weights[picked]
        )
        if np.allclose(new, self.jitter, rtol=0.15):
            return False
        self.jitter, self.noise = new, max(factor * self.noise, robust.LEAST_NOISE)
        self.earlier_noise, self.widening = factor * self.earlier_noise, self._jitter_sizes()[1]
        return True

    def misses_of(self, values: Array, rows: Rows) -> Work[Array]:
        misses = np.empty((len(rows), self.model.dims))
        for part in self._slices(len(rows)):
            if self.jitter.any():
                misses[part] = self.linearise(values, rows[part])[0]
            else:
                misses[part] = self.model.misses(values, rows[part])
            yield self._milliseconds(len(misses[part])) / 3
        return misses

    def squared_misses(self, values: Array, rows: Rows) -> Work[Array]:
        misses = yield from self.misses_of(values, rows)
        return np.einsum("nd,nd->n", misses, misses)

    def improbability(self) -> Work[float]:
        """Minus the log evidence, for comparing fits of the same rows."""
        model, values = self.model, self.values
        squares = yield from self.squared_misses(values, self.rows)
        return (
            robust.misfit_cost(squares, self.noise, model.dims)
            + len(squares) * (model.dims * math.log(model.scale) + self._jitter_sizes()[0])
            + self.prior.cost(values)
            + self.prior.spread_cost(model)
            + robust.spread_cost(np.array([self.noise]), np.array([robust.USUAL_NOISE]))
            + self.recent.cost(values)
            + self.legacy.cost(values)
            - float(np.log(np.abs(self.root.diagonal())).sum())
        )

    @property
    def scatter(self) -> float:
        """The noise on each axis with the jitter included, in reaches."""
        return self.noise * self.widening

    def _jitter_sizes(self) -> tuple[float, float]:
        """By the jitter, on average: the log volume of a sample's noise, and its size."""
        if not self.jitter.any():
            return 0.0, 1.0
        _, slopes = self.model.linearise(self.values, self.rows[spread_out(len(self.rows), 128)])
        lower = jitter.factors(self.jitter, slopes, self.model.dims)
        volume = np.log(lower.diagonal(axis1=1, axis2=2)).sum(axis=1).mean()
        return float(volume), math.sqrt(np.mean(lower**2) * self.model.dims)

    def variances(self, angles: Array) -> Array:
        """Of the predicted images (poses, dims), in the middle of the backlash."""
        _, slopes = self.model.by_values(self.values, angles, None, None)
        spread = self.root @ slopes.reshape(self.model.size, -1)
        return np.einsum("ij,ij->j", spread, spread).reshape(len(angles), -1)

    def _linearise(self, rows: Rows) -> tuple[Array, Array, Array]:
        misses, slopes = self.linearise(self.values, rows)
        spread = self.root @ slopes
        variances = np.einsum("ij,ij->j", spread, spread).reshape(misses.shape)
        share = np.full(self.model.dims, 1 / (self.model.dims * self.noise**2))
        return misses, slopes, variances @ share

    def _reweigh(self, squares: Array, leverages: Array) -> tuple[float, Array]:
        """The noise, and weights from each row's miss had it been left out of the fit.

        So an outlier cannot hide by bending the fit, and a sample from new ground is not refused.
        """
        dims = self.model.dims
        free = 1 - np.minimum(self.weights * leverages, 0.98)
        total = 1.02 * self.weights @ squares + self.noise_freedom * self.earlier_noise**2
        freedom = dims * self.weights @ free + self.noise_freedom
        noise = robust.respread(self.noise, robust.USUAL_NOISE, total, freedom)
        noise = max(float(noise), robust.LEAST_NOISE)
        variances = free * (free * noise**2 + leverages * self.noise**2)
        return noise, robust.trust(squares / variances, dims)

    def _milliseconds(self, rows: int) -> float:
        size = self.model.size
        return 0.1 + rows * self.model.dims * size * (8e-6 + 4e-8 * size)

    def _slices(self, rows: int) -> Iterator[slice]:
        length = max(16, int(_SLICE_MS / (self._milliseconds(1) - 0.1)))
        return (slice(first, first + length) for first in range(0, rows, length))


def _summarise(
    values: Array, misses: Array, slopes: Array, weights: Array, noise: float
) -> Summary:
    scales = np.repeat(np.sqrt(weights) / noise, misses.shape[1])
    scaled = slopes * scales
    return Summary(scaled @ scaled.T, scaled @ (misses.ravel() * scales), values, weights.sum())
