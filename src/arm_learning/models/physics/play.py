"""Play whose side is set by the weight of a planar arm's links.

    torque_k = Re(moment_k exp(i heading_k)),  heading = rates @ (motors - delay velocities)
    load_j   = sum over k of rates_kj torque_k, over the most that it can be
    side_j   = tanh((load_j + friction_j direction_j) / _BAND)
    joint_j  = motor_j - play_j side_j

A moment is a complex number: its size is a link's first moment of mass, with all that the link
carries, and its phase is the link's heading from level when all joints are at zero. `play` is half
the full width, in radians. A joint is at one end of its play or the other, so `side` is a mean, and
the joint's variance about it is play² (1 - side²).
"""

import math
from cmath import rect
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from arm_learning.models.checks import restored
from arm_learning.models.learner import Array, State, Vector
from arm_learning.models.physics.camera import Complex, as_complex, as_pairs
from arm_learning.models.physics.geometry import Group

#: Of the greatest load. Under a lighter one, a link's inertia decides the side as much as weight.
_BAND = 0.15
#: This share of the masses' common factor is taken off, since that factor narrows the band. A few
#: crossings always look sharp, and a wrong side costs twice what the middle does.
_HELD = 0.6
_DELAY = 0.06  # s: about how long a link takes to fall across its play
SPREAD = 0.008  # rad: the half degree or so that hobby servos have either way
_UNEVEN_SPREAD = 0.003  # rad: the joints of one arm mostly have the same gears


class Motors(NamedTuple):
    """The near side of the play. Each is (poses, joints), and None stands for zeros."""

    angles: Array
    directions: Array | None
    velocities: Array | None


class Play:
    """The values turn gravity, scale and turn each moment, scale the friction, add to the delay,
    and give the play: first that of all joints, then what each has besides."""

    def __init__(self, rates: Array, moments: Complex, friction: float) -> None:
        self.rates, self.moments, self.friction = rates, moments, friction
        links, joints = rates.shape
        greatest = np.abs(moments) @ np.abs(rates)
        # A sliding joint turns no link, and so has no load here.
        self._levers = (rates / (_BAND * np.maximum(greatest, 1e-3 * greatest.max()))).T
        self.groups = (
            Group("play gravity", 1, 0.2),  # rad: a step of the search for it
            Group("play masses", links, 0.4),  # logarithms; likewise
            Group("play centres", links, 0.08),  # rad: a link's mass lies near its line
            Group("play friction", joints, 0.4),  # logarithms; a step of the search
            Group("play delay", 1, _DELAY / 2),
            Group("play", 1, SPREAD, adapts=True),
            Group("play uneven", joints, _UNEVEN_SPREAD),
        )
        self.size = sum(group.size for group in self.groups)

    def split(self, values: Array) -> tuple[Complex, Array, Array]:
        """The moments, and each joint's friction and play."""
        links, joints = self.rates.shape
        masses, centres = values[1 : 1 + 2 * links].reshape(2, links)
        moments = self.moments * np.exp(masses - _HELD * masses.mean() + 1j * (values[0] + centres))
        friction = self.friction * np.exp(values[1 + 2 * links : -joints - 2])
        return moments, friction, values[-joints - 1] + values[-joints:]

    def loads(self, values: Array, motors: Motors) -> tuple[Complex, Array]:
        """The links' turned moments (links, poses), and the friction (joints, poses) in bands."""
        (moments, friction, _), (angles, directions, velocities) = self.split(values), motors
        if velocities is not None:
            angles = angles - (_DELAY + values[-len(friction) - 2]) * velocities
        drags = np.zeros_like(angles) if directions is None else directions * (friction / _BAND)
        return moments[:, None] * np.exp(1j * (self.rates @ angles.T)), drags.T

    def sides(self, turned: Complex, drags: Array) -> Array:
        """(..., joints, poses), from `loads`."""
        return np.tanh(self._levers @ turned.real + drags)

    def errors(self, values: Array, motors: Motors) -> Array:
        """joint - motor: (poses, joints)."""
        return -self.split(values)[2] * self.sides(*self.loads(values, motors)).T

    def variances(self, values: Array, motors: Motors) -> Array:
        """Of `errors`."""
        return self.split(values)[2] ** 2 - self.errors(values, motors) ** 2

    def derivatives(self, values: Array, motors: Motors, by_joints: Array) -> tuple[Array, Array]:
        """Derivatives (..., poses, dims) by the values and the motors, from those by the joints."""
        turned, drags = self.loads(values, motors)
        sides = self.sides(turned, drags)
        by_loads = by_joints * (self.split(values)[2][:, None] * (sides * sides - 1))[..., None]
        by_torques = np.tensordot(self._levers.T, by_loads, 1)
        by_headings, by_play = by_torques * -turned.imag[..., None], by_joints * -sides[..., None]
        by_angles = np.tensordot(self.rates.T, by_headings, 1)
        by_masses = by_torques * turned.real[..., None]
        speeds = 0 * sides if motors.velocities is None else motors.velocities.T
        by_values = (
            by_headings.sum(axis=0, keepdims=True),
            by_masses - _HELD * by_masses.mean(axis=0),
            by_headings,
            by_loads * drags[..., None],
            (by_angles * -speeds[..., None]).sum(axis=0, keepdims=True),
            by_play.sum(axis=0, keepdims=True),
            by_play,
        )
        return np.concatenate(by_values), by_joints + by_angles

    def for_pair(self, values: Array) -> Callable[[float, float, float, float], Vector]:
        """For two motors and their directions, in floats: the joints, then their Jacobian."""
        (upper, fore), friction, (play_a, play_b) = (part.tolist() for part in self.split(values))
        drag_a, drag_b = friction[0] / _BAND, friction[1] / _BAND
        r11, r12, r21, r22 = self.rates.ravel().tolist()
        l11, l12, l21, l22 = self._levers.ravel().tolist()

        def settle(a: float, b: float, direction_a: float, direction_b: float) -> Vector:
            one, two = upper * rect(1.0, r11 * a + r12 * b), fore * rect(1.0, r21 * a + r22 * b)
            side_a = math.tanh(l11 * one.real + l12 * two.real + drag_a * direction_a)
            side_b = math.tanh(l21 * one.real + l22 * two.real + drag_b * direction_b)
            give_a, give_b = play_a * (1 - side_a * side_a), play_b * (1 - side_b * side_b)
            a_one, a_two = give_a * l11 * one.imag, give_a * l12 * two.imag
            b_one, b_two = give_b * l21 * one.imag, give_b * l22 * two.imag
            return (
                a - play_a * side_a,
                b - play_b * side_b,
                1 + a_one * r11 + a_two * r21,
                a_one * r12 + a_two * r22,
                b_one * r11 + b_two * r21,
                1 + b_one * r12 + b_two * r22,
            )

        return settle

    def state(self) -> State:
        moments = as_pairs(self.moments).copy()
        return {"rates": self.rates.copy(), "moments": moments, "friction": self.friction}

    @classmethod
    def from_state(cls, joints: int, state: State) -> "Play":
        rates = restored(state["rates"], (-1, joints))
        moments = as_complex(restored(state["moments"], (len(rates), 2)))
        return cls(rates, moments, restored(state["friction"], ()).item())
