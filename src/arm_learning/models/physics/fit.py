"""What is believed of the values, and the samples that the belief rests on."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics import jitter, robust
from arm_learning.models.physics.gaussian import Summary, variances_along
from arm_learning.models.physics.geometry import Work
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.prior import Prior
from arm_learning.models.physics.samples import Rows, columns, spread_out

_SLICE_MS = 1.0


class Discrepancy(NamedTuple):
    """The error that the model cannot express."""

    joints: Array  # their standard deviations, in the units of `Wear`
    inflation: float = 1.0  # of the posterior's variances, for samples that miss alike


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
    discrepancy: Discrepancy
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
        samples = rows, np.zeros(len(rows)), nothing, nothing
        exact = Discrepancy(np.zeros(model.joints))
        return cls(model, values, prior, noise, *samples, *belief, exact)

    @property
    def covariance(self) -> Array:
        return self.root.T @ self.root

    def recast(self, model: Model, starts: Array | None = None) -> "Fit":
        """An unsolved fit of another model, from what is known of the groups that both have.

        Its other values begin at `starts`, or at zero. A summary cannot lose a group.
        """
        shared = [g.name for g in model.groups if g in self.model.groups]
        ours, theirs = (np.concatenate([*map(m.indices, shared)]) for m in (self.model, model))
        values = np.zeros(model.size) if starts is None else starts.copy()
        values[theirs] = self.values[ours]
        new = Fit.unsolved(model, values, 1.5 * self.noise, self.rows)
        for wide, narrow in zip(new.prior, self.prior, strict=True):
            wide[theirs] = narrow[ours]
        new.jitter, new.widening, new.discrepancy = self.jitter, self.widening, self.discrepancy
        if self.recent.samples or self.legacy.samples:
            new.recent = self.recent.widened(theirs, model.size)
            new.legacy = self.legacy.widened(theirs, model.size)
        return new

    def copy(self) -> "Fit":
        return copy.copy(self)

    def remember(self, rows: Rows, weights: Array | None = None) -> None:
        """Add rows. Without weights, they count from the next `iterate`."""
        self.rows = np.concatenate([self.rows, rows])
        self.weights = np.append(self.weights, np.zeros(len(rows)) if weights is None else weights)
        self.misses = self.leverages = None

    @property
    def is_whitened(self) -> bool:
        """Whether some samples are noisier than others."""
        return self.model.has_flips or bool(self.jitter.any())

    def _noise_factors(self, values: Array, rows: Rows, slopes: Array) -> Array:
        sizes = self.jitter[:, None]
        if self.model.has_flips:
            angles, directions, velocities, _ = columns(rows, self.model.joints)
            angles = angles - values[0] * velocities
            flips = self.model.flip_variances(values, angles, directions, velocities)
            sizes = np.sqrt(sizes**2 + np.vstack([np.zeros(len(rows)), flips.T / self.noise**2]))
        return jitter.factors(sizes, slopes, self.model.dims)

    def linearise(self, values: Array, rows: Rows) -> tuple[Array, Array]:
        """As the model's, but whitened, so that every miss has the same noise."""
        misses, slopes = self.model.linearise(values, rows)
        if self.is_whitened:
            lower = self._noise_factors(values, rows, slopes)
            jitter.whiten(lower, misses)
            jitter.whiten(lower, slopes.reshape(-1, *misses.shape))
        return misses, slopes

    def misses_of(self, values: Array, rows: Rows) -> Work[Array]:
        misses = np.empty((len(rows), self.model.dims))
        for part in self.slices(len(rows)):
            if self.is_whitened:
                misses[part] = self.linearise(values, rows[part])[0]
            else:
                misses[part] = self.model.misses(values, rows[part])
            yield self.milliseconds(len(misses[part])) / 3
        return misses

    def squared_misses(self, values: Array, rows: Rows) -> Work[Array]:
        misses = yield from self.misses_of(values, rows)
        return np.einsum("nd,nd->n", misses, misses)

    @property
    def scatter(self) -> float:
        """The noise on each axis with the jitter included, in reaches."""
        return self.noise * self.widening

    def jitter_sizes(self) -> tuple[float, float]:
        """By the jitter, on average: the log volume of a sample's noise, and its size."""
        if not self.is_whitened:
            return 0.0, 1.0
        # Flips touch few rows, so a small sample of them would miscount.
        rows = self.rows[spread_out(len(self.rows), 512 if self.model.has_flips else 128)]
        lower = self._noise_factors(self.values, rows, self.model.linearise(self.values, rows)[1])
        volume = np.log(lower.diagonal(axis1=1, axis2=2)).sum(axis=1).mean()
        return float(volume), math.sqrt(np.mean(lower**2) * self.model.dims)

    def variances(self, angles: Array, directions: Array | None = None) -> Array:
        """Of the predicted images (poses, dims), by default in the middle of the backlash."""
        _, slopes = self.model.by_values(self.values, angles, directions, None)
        return variances_along(self.root, slopes.reshape(len(slopes), -1)).reshape(len(angles), -1)

    def stated_variances(self, angles: Array, directions: Array) -> tuple[Array, Array]:
        """Of the images about the truth: what more samples would remove, and what would stay."""
        model = self.model
        _, slopes = model.by_values(self.values, angles, directions, None)
        posterior = variances_along(self.root, slopes.reshape(len(slopes), -1))
        joints = self.discrepancy.joints**2 + model.flip_variances(self.values, angles, directions)
        lasting = np.einsum("nj,jnd->nd", joints, slopes[1 : 1 + model.joints] ** 2)
        return self.discrepancy.inflation * posterior.reshape(lasting.shape), lasting

    def with_leverages(self, rows: Rows) -> tuple[Array, Array, Array]:
        """`linearise` here, and each prediction's variance over the noise's."""
        misses, slopes = self.linearise(self.values, rows)
        variances = variances_along(self.root, slopes).reshape(misses.shape)
        share = np.full(self.model.dims, 1 / (self.model.dims * self.noise**2))
        return misses, slopes, variances @ share

    def milliseconds(self, rows: int, more_values: int = 0) -> float:
        """About what it takes to linearise so many rows."""
        size = self.model.size + more_values
        return 0.1 + rows * self.model.dims * size * (8e-6 + 4e-8 * size)

    def slices(self, rows: int, more_values: int = 0) -> Iterator[slice]:
        length = max(16, int(_SLICE_MS / (self.milliseconds(1, more_values) - 0.1)))
        return (slice(first, first + length) for first in range(0, rows, length))
