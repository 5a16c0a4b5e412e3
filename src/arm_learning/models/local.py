"""`local`: locally weighted regression. Each prediction is a small fit to the nearest samples."""

import math
from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models import outliers
from arm_learning.models.checks import restored, restored_size
from arm_learning.models.learner import Array, Learner, Rows, State, Vector
from arm_learning.models.memory import Memory
from arm_learning.models.neighbours import Index, LocalPolynomial, Patch, nearness
from arm_learning.models.options import ModelOptions

_NEIGHBOURS_A_TERM = (2, 3, 5, 8, 14, 24)  # the bandwidths that compete
_MOST_NEIGHBOURS = 400
_MOST_JOINTS = 6
_REVIEW_EVERY = 8
_SAME_STROKE = 12  # samples before and after one, which would give its answer away
_STEEPEST = 5.0  # spreads that the hand can move in half a joint's range
_LEAST_WEIGHT = 1e-9
_CHUNK = 256


class LocalLearner(Learner):
    """The bandwidth is the number of neighbours that best predicts samples left out of the fit.

    The same test finds wild samples, which lose their weight but may earn it back.
    """

    uses_direction = False

    def __init__(self, limits: Array, options: ModelOptions) -> None:
        super().__init__(limits, options)
        if len(limits) > _MOST_JOINTS:
            raise InputError(
                f"local cannot scale to {len(limits)} joints: beyond {_MOST_JOINTS}, no sample is "
                "near any other; use method auto or network"
            )
        self._memory = Memory(limits, options.dims)
        self._screens = outliers.rejects_outliers(limits, options)
        self._polynomial = LocalPolynomial(len(limits))
        sizes = {min(n * self._polynomial.size, _MOST_NEIGHBOURS) for n in _NEIGHBOURS_A_TERM}
        self._choices = sorted(sizes)
        self._scores = np.zeros(len(self._choices))
        self._spread = 0.0
        self._index = Index(self._memory.places)

    @property
    def neighbours(self) -> int:
        return self._choices[int(self._scores.argmin())]

    @property
    def _typical(self) -> float:
        """The median error of a sample left out; NaN at first."""
        return self.noise / outliers.noise_from(1.0, self.options.dims)

    @property
    def _ridge(self) -> float:
        share = self.noise / self._spread if self._spread and self.noise >= 0 else 0.003
        return min(max(share / 3, 1e-5), 0.01) ** 2

    def learn(
        self, angles: Vector, hand: Vector, direction: Vector, velocity: Vector | None
    ) -> None:
        memory = self._memory
        doubted = self._screens and self.noise >= 0 and self._leaps(angles, hand)
        if not memory.add(angles, hand):
            return
        memory.trust[-1] = not doubted
        self._index = Index(memory.places)
        if memory.added % _REVIEW_EVERY == 0 and memory.size >= _REVIEW_EVERY:
            old = np.random.default_rng(memory.added).integers(memory.size, size=_REVIEW_EVERY)
            self._review(np.r_[memory.size - _REVIEW_EVERY : memory.size], 0.05)
            self._compete(old, 0.03)
            self._review(old, 0.05)

    def _leaps(self, angles: Vector, hand: Vector) -> bool:
        """Whether no arm could get there from the nearest sound sample: a test until the review."""
        memory = self._memory
        steps = np.abs(memory.places - memory.place_of(angles)) @ np.ones(len(angles))
        nearest = int((steps + (memory.trust < 0.5)).argmin())
        leap = math.dist(hand, memory.hands[nearest]) - outliers.DOUBT_RATIO * self._typical
        return bool(leap > _STEEPEST * steps[nearest] * self._spread)

    def fit(self, angles: Array, hands: Array, directions: Array, velocities: Array | None) -> None:
        memory = self._memory
        memory.add_many(angles, hands)
        self._index = Index(memory.places)
        if memory.size < 4:
            return
        everything = np.arange(memory.size)
        for _ in range(8):
            before = self._typical
            self._compete(everything[:: 1 + memory.size // 400], 1.0)
            self._review(everything, 1.0)
            if self._typical > 0.9 * before:
                break

    def _left_out(self, rows: Rows, gap: int, counts: list[int]) -> Array:
        """Errors (counts, rows) in predicting samples without those within `gap` in time."""
        memory = self._memory
        errors = []
        for some in np.array_split(rows, 1 + len(rows) // _CHUNK):
            places = memory.places[some]
            near = self._index.nearest(places, max(counts) + 2 * gap + 1)
            apart = np.abs(near - some[:, None]) > gap
            near = np.take_along_axis(near, np.argsort(~apart, axis=1, kind="stable"), axis=1)
            near = near[:, : near.shape[1] - 2 * gap - 1]
            guesses = [self._patch(places, near[:, :n])[0].coefficients[:, 0] for n in counts]
            errors.append([outliers.lengths(guess - memory.hands[some]) for guess in guesses])
        return np.concatenate(errors, axis=1)

    def _compete(self, rows: Rows, pace: float) -> None:
        gap = min(_SAME_STROKE, self._memory.size // 50)
        errors = self._left_out(rows, gap, self._choices) ** 2
        # Each sample has one vote, so that neither wild ones nor the hand's unit count.
        shares = np.mean(errors / (errors.mean(axis=0) + 1e-300), axis=1)
        self._scores += pace * (shares - self._scores)

    def _review(self, rows: Rows, pace: float) -> None:
        memory = self._memory
        errors = self._left_out(rows, 0, [self.neighbours])[0]
        self._spread = outliers.spread_of(memory.hands)[1]
        typical = outliers.median(errors)
        pace = max(pace, 4 * _REVIEW_EVERY / (4 * _REVIEW_EVERY + memory.size))
        if pace < 1 and self._typical > 0 and typical:
            typical = self._typical * (typical / self._typical) ** pace
        self.noise = outliers.noise_from(typical, self.options.dims)
        if self._screens and memory.size >= outliers.FEWEST_TO_JUDGE:
            memory.trust[rows] = outliers.trust(errors, typical, self._spread)

    def _patch(self, places: Array, near: Rows) -> tuple[Patch, Array, Array]:
        """The fit about each place, its neighbours' weights, and d weights / d place."""
        memory = self._memory
        offsets = memory.places[near] - places[:, None]
        closeness, bandwidth = nearness(offsets)
        trust = memory.trust[near] + 1e-4
        weights = closeness**2 * trust + _LEAST_WEIGHT
        slopes = offsets - (1 - closeness)[..., None] * offsets[:, -1:]
        slopes *= (4 * closeness * trust / bandwidth)[..., None]
        patch = self._polynomial.fit(offsets, memory.hands[near], weights, self._ridge)
        return patch, weights, slopes

    def _evaluate(self, angles: Array) -> tuple[Array, Array, Array]:
        """Hands, their exact Jacobians and the variance of each in units of the noise's."""
        dims, joints = self.options.dims, len(self.limits)
        if not self._memory.size or not len(angles):
            unknown = np.full((len(angles), dims, joints), np.nan)
            return unknown[..., 0].copy(), unknown, unknown[:, 0, 0]
        if len(angles) > _CHUNK:
            parts = map(self._evaluate, np.array_split(angles, 1 + len(angles) // _CHUNK))
            hands, jacobians, variances = map(np.concatenate, zip(*parts, strict=True))
            return hands, jacobians, variances
        places = np.clip(self._memory.place_of(angles), -1e3, 1e3)
        patch, weights, slopes = self._patch(places, self._index.nearest(places, self.neighbours))
        # The polynomial's own slope, plus what the moving weights and the ridge add to it.
        jacobians = patch.coefficients[:, 1 : 1 + joints].transpose(0, 2, 1)
        jacobians = (
            jacobians + (patch.residuals * patch.shares[..., None]).transpose(0, 2, 1) @ slopes
        )
        held = self._polynomial.derivative * (np.arange(self._polynomial.size) > 0)[:, None]
        held = np.tensordot(patch.first_row, held + held.transpose(0, 2, 1), axes=(1, 1))
        jacobians -= self._ridge * (held @ patch.coefficients).transpose(0, 2, 1)
        variances = np.sum((patch.shares * weights) ** 2, axis=1)
        return patch.coefficients[:, 0], jacobians / self._memory.half, variances

    def predict(self, angles: Array, directions: Array | None = None) -> Array:
        return self._evaluate(angles)[0]

    def jacobian(self, angles: Array, directions: Array | None = None) -> Array:
        return self._evaluate(angles)[1]

    def linearise(self, angles: Array, directions: Array | None = None) -> tuple[Array, Array]:
        return self._evaluate(angles)[:2]

    def uncertainty(self, angles: Array, directions: Array | None = None) -> Array:
        deviations = self.noise * np.sqrt(self._evaluate(angles)[2])
        return np.repeat(deviations[:, None], self.options.dims, axis=1)

    def parameters(self) -> dict[str, Any]:
        return {
            "neighbours": self.neighbours,
            "remembered": self._memory.size,
            "distrusted": int(np.sum(self._memory.trust < 0.5)),
        }

    def state(self) -> State:
        return {
            "memory": self._memory.state(),
            "scores": self._scores.copy(),
            "spread": self._spread,
            "noise": self.noise,
        }

    def restore(self, state: State) -> None:
        self._memory.restore(state["memory"])
        self._scores = restored(state["scores"], self._scores.shape)
        self._spread = restored_size(state["spread"])
        self.noise = restored_size(state["noise"], unknown=True)
        self._index = Index(self._memory.places)
