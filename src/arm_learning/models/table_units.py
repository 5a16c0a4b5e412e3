"""Millimetres on the table, from an uncalibrated camera and one known length.

A joint moves the hand on a circle, so fitting the arm also finds how the camera sees the table, up
to a scale. The origin is the shoulder. x runs along the first link when its joint reads zero, and y
is the way that the link turns as the reading rises: the frame belongs to the arm, not the camera.
"""

import cmath
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from arm_learning.errors import InputError
from arm_learning.models.checks import as_rows
from arm_learning.models.learner import Array, Learner
from arm_learning.models.options import ModelOptions

if TYPE_CHECKING:
    from arm_learning.models.physics.fit import Fit

_PHYSICAL = ("auto", "physical")
_SHORTEST_LINK = 1e-3  # in reaches
_DRAWS = 32


def check_known_length(options: ModelOptions, joints: int) -> None:
    """Refuse settings under which `known_length` could never be used."""
    if options.method not in _PHYSICAL:
        raise InputError(
            f"known_length needs method auto or physical: {options.method} learns no links"
        )
    if options.dims != 2:
        raise InputError(f"known_length is for planar arms, but dims is {options.dims}")
    if 1 in options.prismatic:
        raise InputError("known_length needs an arm whose first joint turns")
    links = joints + sum(rule.strip().lower().startswith("after") for rule in options.coupled)
    if options.known_link > links:
        raise InputError(f"known_link is {options.known_link}, but the arm has {links} links")


class TableUnits:
    """Converts between the hand's unit and millimetres, as of one fit: it does not go on learning.

    Link `link` is `length` mm long, from axis to axis, or from the last axis to the marker. Link 0
    stands for all of them together.
    """

    def __init__(self, fit: "Fit", limits: Array, length: float, link: int) -> None:
        self._fit, self._limits, self._length, self._link = fit, limits, length, link
        model, values = fit.model, fit.values
        zero = np.clip(0.0, *limits.T)
        poses = zero + np.vstack([np.zeros(len(zero)), 1e-3 * np.eye(len(zero))[:2]])
        shape = model.split(values)[1]
        skeletons = [model.geometry.skeleton(shape, q) for q in model.joint_angles(values, poses)]
        places = np.array(skeletons) @ [1, 1j]
        links = np.abs(np.diff(places[0]))
        known = links[link - 1] if link else links.sum()
        if known < _SHORTEST_LINK:
            raise InputError(f"link {link} was learned to have no length; measure another")
        # The first link that has a length gives the direction.
        first = np.diff(places)[:, np.argmax(links > min(_SHORTEST_LINK, links.max() / 2))]
        turn = max((cmath.phase(later / first[0]) for later in first[1:]), key=abs)
        along = first[0] / abs(first[0])
        across = along * (1j if turn > 0 else -1j)
        axes = np.array([[along.real, across.real], [along.imag, across.imag]])
        self._shoulder = skeletons[0][0]
        self._per_reach = float(length / known)
        self._to_mm, self._from_mm = axes * self._per_reach, axes.T / self._per_reach
        #: Each link's length in mm.
        self.links: Array = links * self._per_reach

    @classmethod
    def of(cls, learner: Learner, length: float, link: int) -> "TableUnits | None":
        """For the learner's present fit; None while it has none."""
        fit = getattr(learner, "fitted", None)
        return None if fit is None else cls(fit, learner.limits, length, link)

    def to_mm(self, hands: ArrayLike) -> Array:
        """One position or many, in the hand's unit, as millimetres."""
        rows, bare = as_rows(hands, 2, "hand")
        with np.errstate(all="ignore"):
            points = self.plane_to_mm(self._fit.model.to_plane(self._fit.values, rows))
        return points[0] if bare else points

    def from_mm(self, points: ArrayLike) -> Array:
        """One position or many, in millimetres, in the hand's unit.

        Far beyond the arm, the learned lens folds back on itself and could show a point as within
        reach. Such points give NaN.
        """
        rows, bare = as_rows(points, 2, "position")
        with np.errstate(all="ignore"):
            flat = self._shoulder + rows @ self._from_mm
            hands = self._fit.model.from_plane(self._fit.values, flat)
            astray = np.linalg.norm(self.to_mm(hands) - rows, axis=1)
        hands[~(astray < 0.01 * self._per_reach)] = np.nan
        return hands[0] if bare else hands

    def distance(self, hands: ArrayLike, others: ArrayLike) -> Array:
        """Millimetres between positions that are in the hand's unit."""
        return np.linalg.norm(self.to_mm(hands) - self.to_mm(others), axis=-1)

    def plane_to_mm(self, points: Array) -> Array:
        """Points in the frame of the fit's geometry, as millimetres."""
        return (points - self._shoulder) @ self._to_mm

    def relative_error(self) -> float:
        """The standard error of a distance across the workspace, as a share of that distance."""
        fit = self._fit
        hands = fit.rows[fit.weights > 0.5, -2:][:: 1 + len(fit.rows) // 40]
        others = np.roll(hands, len(hands) // 2, axis=0)
        distances, changes = self.distance(hands, others), []
        small = 0.01  # so that each draw stays where the fit is linear
        for draw in np.random.default_rng(0).normal(0, small, (_DRAWS, len(fit.values))):
            drawn = fit.copy()
            drawn.values = fit.values + draw @ fit.root
            units = TableUnits(drawn, self._limits, self._length, self._link)
            changes.append(units.distance(hands, others) - distances)
        return float(np.sqrt(np.mean(np.square(changes)) / np.mean(distances**2)) / small)
