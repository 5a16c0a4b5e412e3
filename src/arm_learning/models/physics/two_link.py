"""The planar arm of two links, and its start in closed form. Points are complex numbers."""

import cmath
import itertools
from typing import Any

import numpy as np

from arm_learning.models.checks import restored
from arm_learning.models.learner import Array, State
from arm_learning.models.options import ModelOptions
from arm_learning.models.physics.camera import Complex, as_pairs
from arm_learning.models.physics.geometry import Geometry, Group, Start, Work

_MOST_ROWS = 48
_ORDINARY_MISFIT = 0.06  # what a tilted camera and gains within 10% leave, in reaches
_LEAST_MISFIT = 0.02  # of the samples' extent: a closer fit than this is no better a sign
_GEAR_RATIOS = (0.5, 0.67, 0.82, 1.0, 1.22, 1.5, 2.0)
# Each link's heading for each joint's angle.
_SERIAL = ((1.0, 0.0), (1.0, 1.0))
_PARALLELOGRAM = ((1.0, 0.0), (0.0, 1.0))
_ELBOW_FIRST = ((0.0, 1.0), (1.0, 1.0))


def _with_ratios(linkage: Any, ratios: tuple[float, ...]) -> Array:
    signed = [sign * ratio for ratio in ratios for sign in (1, -1)]
    return np.array(linkage) * np.array(list(itertools.product(signed, signed)))[:, None, :]


_DIRECT = np.concatenate([_with_ratios(x, (1.0,)) for x in (_SERIAL, _PARALLELOGRAM, _ELBOW_FIRST)])
_HANDICAPS = np.repeat([1.0, 2.0, 2.0], 4)  # the rarer linkages must fit clearly better


class TwoLink(Geometry):
    """point = upper exp(i h1) + fore exp(i h2), with headings h = rates @ angles, and then sag.

    The upper link is fixed, since the camera's turn and zoom do all that it could. The values are
    the forearm and, for each joint, how it yields to the lever beyond it.
    """

    planar = True
    groups = (
        Group("forearm", 2, 0.3, moved_by="tool", jump=0.08),
        Group("sag", 4, 0.0015, adapts=True),
    )

    def __init__(self, rates: Array, upper: complex) -> None:
        self.rates = rates
        self.upper = upper

    @classmethod
    def starts(
        cls, limits: Array, options: ModelOptions, angles: Array, hands: Array
    ) -> Work[list[Start]]:
        """The hand is linear in the base and the two links, so each linkage is one small solve."""
        rows = np.linspace(0, len(angles) - 1, min(len(angles), _MOST_ROWS)).astype(int)
        angles, seen = angles[rows], hands[rows, 0] + 1j * hands[rows, 1]
        middle = complex(*np.median(hands[rows], axis=0))
        size = float(np.sort(np.abs(seen - middle))[2 * len(rows) // 3])
        if len(rows) < 4 or not 0 < size < np.inf:
            return []
        seen = (seen - middle) / size
        seen /= np.maximum(np.abs(seen) / 20, 1)
        rates = _DIRECT if len(rows) >= 8 else _DIRECT[:4]
        terms, misfits = _solve(rates, angles, seen)
        ranks = np.hypot(misfits, _LEAST_MISFIT) * _HANDICAPS[: len(rates)]
        yield 0.3
        best = np.argmin(ranks)
        if len(rows) >= 12 and misfits[best] > _ORDINARY_MISFIT * np.abs(terms[best, 1:]).sum():
            for linkage in (_SERIAL, _PARALLELOGRAM):
                geared = _with_ratios(linkage, _GEAR_RATIOS)
                more_terms, more_misfits = _solve(geared, angles, seen)
                keep = [np.argmin(more_misfits)]
                rates, terms = np.r_[rates, geared[keep]], np.r_[terms, more_terms[keep]]
                misfits = np.r_[misfits, more_misfits[keep]]
                ranks = np.r_[ranks, 2 * np.hypot(more_misfits[keep], _LEAST_MISFIT)]
                yield 2.0
        starts = []
        for index in np.argsort(ranks)[:4]:
            base, upper, fore = terms[index].tolist()
            reach = abs(upper) + abs(fore)
            if ranks[index] <= 1.7 * ranks.min() and reach > 0:
                origin = middle + size * base
                starts.append(
                    Start(
                        cls(rates[index], upper / reach),
                        np.array([fore.real, fore.imag, 0, 0, 0, 0]) / reach,
                        np.array([origin.real, origin.imag]),
                        size * reach,
                        float(misfits[index]) / reach,
                    )
                )
        return starts

    def points(self, values: Array, angles: Array) -> Array:
        fore, shoulder_sag, elbow_sag = values.view(complex).tolist()
        turns = np.exp(1j * (self.rates @ angles.T))
        forearm = fore * turns[1]
        rigid = self.upper * turns[0] + forearm
        return as_pairs(rigid + sag(rigid, shoulder_sag) + sag(forearm, elbow_sag))

    def linearise(self, values: Array, angles: Array) -> tuple[Array, Array, Array]:
        fore, shoulder_sag, elbow_sag = values.view(complex).tolist()
        turns = np.exp(1j * (self.rates @ angles.T))
        # By the two headings and the forearm's two values, first as if there were no sag.
        slopes = np.empty((8, len(angles)), dtype=complex)
        links = np.array([[1j * self.upper, 0], [0, 1j * fore], [0, 1], [0, 1j]])
        moves = links @ turns
        levers = np.array([[self.upper, fore], [0, fore]]) @ turns  # the whole arm, and the forearm
        gives = np.array([[shoulder_sag], [elbow_sag]]).conjugate()
        sideways, droops = 1j * levers, (levers * gives).real
        slopes[:4] = moves * (1 + 1j * droops[0]) + sideways[0] * (moves * gives[0]).real
        slopes[1:4] += moves[1:] * (1j * droops[1]) + sideways[1] * (moves[1:] * gives[1]).real
        slopes[4::2], slopes[5::2] = sideways * levers.real, sideways * levers.imag
        sagged = sideways * droops
        points = levers[0] + sagged[0] + sagged[1]
        return as_pairs(points), as_pairs(slopes[2:]), as_pairs(self.rates.T @ slopes[:2])

    def skeleton(self, values: Array, angles: Array) -> Array:
        elbow = self.upper * cmath.exp(1j * self.rates[0] @ angles)
        return np.array([[0, 0], [elbow.real, elbow.imag], self.points(values, angles[None])[0]])

    def describe(self, values: Array, covariance: Array, scale: float) -> dict[str, Any]:
        fore = complex(*values[:2])
        return {"link_ratio": abs(fore) / abs(self.upper)}

    def state(self) -> State:
        return {"rates": self.rates.copy(), "upper": [self.upper.real, self.upper.imag]}

    @classmethod
    def from_state(cls, limits: Array, options: ModelOptions, state: State) -> "TwoLink":
        return cls(restored(state["rates"], (2, 2)), complex(*restored(state["upper"], (2,))))

    def same_structure(self, other: Geometry) -> bool:
        return isinstance(other, TwoLink) and bool((self.rates == other.rates).all())


def sag(lever: Any, give: complex) -> Any:
    """How far the end of `lever` moves when its joint yields in proportion to the load's arm."""
    return 1j * lever * (lever * give.conjugate()).real


def _solve(rates: Array, angles: Array, seen: Complex) -> tuple[Any, Array]:
    """Base and links (linkages, 3) by reweighted least squares, and each linkage's misfit."""
    design = np.ones((len(rates), 3, len(angles)), dtype=complex)
    design[:, 1:] = np.exp(1j * (rates @ angles.T))
    weights = np.ones((len(rates), 1, len(angles)))
    ridge = np.diag([0.0, 1e-5, 1e-5])  # a short arc cannot tell the links apart
    typical_rank = min((len(angles) + 3) // 2, len(angles) - 1)
    for _ in range(3 if len(angles) < 8 else 4):
        weighted = design.conj() * weights
        terms = np.linalg.solve(
            weighted @ design.transpose(0, 2, 1) + ridge, weighted @ seen[:, None]
        )
        misses = np.abs(seen - terms.transpose(0, 2, 1) @ design)
        typical = np.partition(misses, typical_rank)[..., typical_rank, None] + 1e-9
        weights = 1 / (1 + (misses / (2 * typical)) ** 2) ** 2
    return terms[..., 0], np.sqrt(np.mean(np.minimum(misses, 2 * typical) ** 2, axis=(1, 2)) / 2)
