"""How far each servo stays from its command, learned from commands and encoders alone.

    command - angle = load(angles) + friction sign(speed) + lag speed + inertia acceleration

Gravity's torque on a serial chain is linear in products of the joints' sines and cosines, so a
Kalman filter for each joint estimates it all. Neither a blocked joint nor one at its motor's top
speed may pass for a loaded one, or the offset would wind up.
"""

import itertools
import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from arm_learning.models.checks import restored
from arm_learning.models.learner import Array, Rows, State, Vector

#: rad. No working servo gives more, so a fault can make us push no harder than this.
MAX_OFFSET = 0.3
_MOST_TERMS = 340  # of the load, over all joints: four joints get every product
_WINDOW = 0.06  # s of readings that are averaged: short beside a soft arm's ringing
_LONGEST_WINDOW = 0.2  # s: a longer one has a gap in it
_SLOWEST = 0.03  # rad/s: an encoder step in each window
# Priors of the load and friction (rad), the lag (s) and the inertia (s²).
_LOAD_SIGMA, _FRICTION_SIGMA, _LAG_SIGMA, _INERTIA_SIGMA = 0.1, 0.03, 0.15, 0.01
_NOISE, _TIMING_NOISE = 0.004, 0.005  # rad and s, of one window
_LOAD_DRIFT = 0.003  # rad per √rad of travel: a payload, or terms that a long arm goes without
_FAST, _STEADY = 0.5, 0.15  # shares of a joint's top speed: the speed, and its change in a window
_BACKLOG = 0.03  # rad by which such a joint may trail for that reason
_OUTLIER = 3.0  # standard deviations
_NEGLIGIBLE = 0.004  # rad: about the error of the estimates
_FRICTION_SHARE = 0.95  # a joint that is pushed too hard overshoots, and must be turned round
_FRICTION = -3


class ServoModel:
    def __init__(self, joints: int) -> None:
        self._factors = _products(joints)
        terms = len(self._factors)
        load_sigma = _LOAD_SIGMA / math.sqrt(np.sum(self._load_terms([0.0] * joints) ** 2))
        sigmas = np.array([load_sigma] * terms + [_FRICTION_SIGMA, _LAG_SIGMA, _INERTIA_SIGMA])
        self._params = np.zeros((joints, len(sigmas)))
        self._trusted = self._params.copy()  # those that commands go by
        self._prior = np.diag(sigmas**2)
        self._covariance = np.tile(self._prior, (joints, 1, 1))
        self._readings: list[list[float]] = []
        self._windows: deque[Array] = deque(maxlen=3)
        self._friction = np.zeros(joints)
        self._top_speed = np.zeros(joints)
        self._overruns = np.zeros(joints, dtype=int)
        self._saturates = np.zeros(joints, dtype=bool)

    @property
    def friction(self) -> Array:
        """How far a command must pass the load's offset for the joint to move, in radians."""
        return self._friction

    @property
    def most_friction(self) -> Array:
        return self._friction + 2 * np.sqrt(self._covariance[:, _FRICTION, _FRICTION])

    def offset(self, pose: Vector | Array, travel: Vector | Array | float = 0.0) -> Array:
        """What to add to `pose` for the arm to be there, travelling in these directions."""
        load = _shrunk(self._trusted[:, :_FRICTION] @ self._load_terms(pose))
        offset = load + _FRICTION_SHARE * self._friction * travel
        return np.minimum(np.maximum(offset, -MAX_OFFSET), MAX_OFFSET)

    def observe(self, now: float, command: Vector, measured: Vector) -> None:
        readings = self._readings
        if readings and not 0 <= now - readings[0][0] < _LONGEST_WINDOW:
            readings.clear()
            self._windows.clear()
        if readings and now - readings[0][0] >= _WINDOW:
            self._windows.append(np.mean(readings, axis=0))
            readings.clear()
            if len(self._windows) == 3:
                self._update()
        readings.append([now, *command, *measured])

    def state(self) -> State:
        return {"params": self._trusted.copy(), "covariance": self._covariance.copy()}

    def restore(self, state: State) -> None:
        params = restored(state["params"], self._params.shape)
        self._covariance = restored(state["covariance"], self._covariance.shape)
        self._params = params.copy()
        self._trust(params)

    def _load_terms(self, pose: Vector | Array) -> Array:
        waves = np.array([1.0, *map(math.cos, pose), *map(math.sin, pose)])
        return waves[self._factors].prod(axis=1)

    def _update(self) -> None:
        windows = np.array(self._windows)
        times, (commands, angles) = windows[:, :1], np.split(windows[:, 1:], 2, axis=1)
        before, after = np.diff(angles, axis=0) / np.diff(times, axis=0)
        speed, seconds = (before + after) / 2, (times[2, 0] - times[0, 0]) / 2
        moving = (before * after > 0) & (np.minimum(abs(before), abs(after)) > _SLOWEST)
        if not moving.any():
            return
        self._top_speed = top = np.maximum(self._top_speed, abs(speed))
        asked = (commands[2] - commands[0]) / (2 * seconds) * np.sign(speed)
        fast = np.maximum(abs(speed), asked) > _FAST * top
        cruising = fast & (abs(after - before) < _STEADY * top)
        self._note_saturation(moving & cruising & (asked < _FAST * abs(speed)))
        moving &= ~(fast & self._saturates)
        terms = np.empty_like(self._params)
        terms[:, :_FRICTION] = self._load_terms(angles[1])
        terms[:, _FRICTION:] = np.transpose([np.sign(speed), speed, (after - before) / seconds])
        self._covariance[:, 0, 0] += _LOAD_DRIFT**2 * seconds * abs(speed).max()
        innovation = commands[1] - angles[1] - np.sum(terms * self._params, axis=1)
        cross = (self._covariance @ terms[..., None])[..., 0]
        variance = np.sum(terms * cross, axis=1) + _NOISE**2 + (_TIMING_NOISE * speed) ** 2
        # A cruising joint may be doing all it can. It can then only fall behind.
        variance += _BACKLOG**2 * (cruising & (innovation * speed > 0))
        # The further out an innovation is, the less it moves the estimate: it may be a contact.
        gain = cross * (moving / np.maximum(variance, (innovation / _OUTLIER) ** 2))[:, None]
        self._covariance -= gain[:, :, None] * cross[:, None, :]
        self._params += gain * innovation[:, None]
        # A push in the direction of travel waits until the joint has shown that it can slow down.
        push = np.sum((terms * (self._params - self._trusted))[:, : _FRICTION + 1], axis=1) * speed
        self._trust(np.where((cruising & (push > 0))[:, None], self._trusted, self._params))

    def _note_saturation(self, overrunning: NDArray[np.bool_]) -> None:
        """A joint that cruises on after its command has slowed was behind for want of speed."""
        self._overruns = (self._overruns + 1) * overrunning
        found = (self._overruns > 1) & ~self._saturates
        self._params[found], self._covariance[found] = 0.0, self._prior
        self._saturates |= found

    def _trust(self, params: Array) -> None:
        self._trusted = params
        self._friction = _shrunk(np.maximum(params[:, _FRICTION], 0.0))


def _products(joints: int) -> Rows:
    """Rows of indices into (1, cosines, sines): all products of as many joints as there is room."""
    order, terms = 0, 1
    while order < joints:
        terms += math.comb(joints, order + 1) * 2 ** (order + 1)
        if terms * joints > _MOST_TERMS:
            break
        order += 1
    waves = [(1 + joint, 1 + joints + joint) for joint in range(joints)]
    return np.array(
        [
            product + (0,) * (order + 1 - count)
            for count in range(order + 1)
            for some in itertools.combinations(waves, count)
            for product in itertools.product(*some)
        ]
    )


def _shrunk(angles: Array) -> Array:
    """The non-negative garrote: an arm with no droop is commanded exactly as it was planned."""
    return angles * (1 - _NEGLIGIBLE**2 / np.maximum(angles * angles, _NEGLIGIBLE**2))
