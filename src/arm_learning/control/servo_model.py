"""How far each servo stays from its command, learned from commands and encoders alone.

    command - angle = load(angles) + friction sign(speed)
                      + lag speed + delay (the command's speed) + inertia acceleration

Gravity's torque on a serial chain is linear in products of the joints' sines and cosines, so a
Kalman filter for each joint estimates it all. Neither a blocked joint, one at its motor's top speed
nor one whose messages are late may pass for a loaded one, or the offset would wind up.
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
_LOAD_SIGMA = 0.1  # rad, the prior
# The priors of the friction (rad), the lag and the delay (s), and the inertia (s²).
_MOTION_SIGMAS = 0.03, 0.15, 0.1, 0.01
_FRICTION = -len(_MOTION_SIGMAS)
_NOISE = 0.004  # rad, of one window
_TIMING_NOISE = 0.5  # of the longest wait for a message
_LOAD_DRIFT = 0.003  # rad per √rad of travel: a payload, or terms that a long arm goes without
_FAST, _STEADY = 0.5, 0.15  # shares of a joint's top speed: the speed, and its change in a window
_BACKLOG = 0.03  # rad by which a joint may trail because it can go no faster
_OUTLIER, _SIGNIFICANT = 3.0, 2.0  # standard deviations
_SCALE_WINDOWS = 20  # over which the innovations tell the true scale of the noise
_NEGLIGIBLE = 0.004  # rad: an offset this small is left to the corrections
_FRICTION_SHARE = 0.95  # a joint that is pushed too hard overshoots, and must be turned round
_SAVED = "params", "covariance", "scale", "saturates", "load_doubt"


class ServoModel:
    def __init__(self, joints: int) -> None:
        self._factors = _products(joints)
        load_sigma = _LOAD_SIGMA / np.linalg.norm(self._load_terms([0.0] * joints))
        self._prior = np.diag([*[load_sigma] * len(self._factors), *_MOTION_SIGMAS]) ** 2
        self._params = np.zeros((joints, len(self._prior)))
        self._covariance = np.tile(self._prior, (joints, 1, 1))
        self._scale = np.ones(joints)  # of all the variances
        self._readings: list[list[float]] = []
        self._windows: deque[Array] = deque(maxlen=3)
        self._top_speed = np.zeros(joints)
        self._overruns = np.zeros(joints, dtype=int)
        self._saturates = np.zeros(joints, dtype=bool)
        self._trust(self._params.copy(), np.full(joints, _SIGNIFICANT * _LOAD_SIGMA))

    def offset(self, pose: Vector | Array, travel: Vector | Array | float = 0.0) -> Array:
        """What to add to `pose` for the arm to be there, travelling in these directions."""
        load = _shrunk(self._trusted[:, :_FRICTION] @ self._load_terms(pose), self.load_doubt)
        offset = load + _FRICTION_SHARE * self.friction * travel
        return np.minimum(np.maximum(offset, -MAX_OFFSET), MAX_OFFSET)

    def may_hold(self, command: Vector, pose: Vector) -> NDArray[np.bool_]:
        """Which joints could be resting at `pose` under `command`, for all that is known so far."""
        loads, gap = self._load_terms(pose), np.subtract(command, pose)
        slack = _OUTLIER * self._load_sigma(loads) + self.most_friction + _NEGLIGIBLE
        return (abs(gap - self._params[:, :_FRICTION] @ loads) <= slack) & (abs(gap) <= MAX_OFFSET)

    def overshoot(self, acceleration: float) -> Array:
        """About how far each joint may swing past the end of a move that brakes this hard."""
        lag, delay, inertia = self._trusted[:, _FRICTION + 1 :].T
        swing = np.sqrt(np.maximum(inertia, 0.0))
        return acceleration * swing * np.maximum(2 * swing - abs(lag + delay), 0.0)

    def observe(self, now: float, command: Vector, measured: Vector, hiccup: float) -> None:
        """Take a reading. `hiccup` is how long messages have lately been held up, in seconds."""
        readings = self._readings
        if readings and not 0 <= now - readings[0][0] < _LONGEST_WINDOW:
            readings.clear()
            self._windows.clear()
        if readings and now - readings[0][0] >= _WINDOW:
            self._windows.append(np.mean(readings, axis=0))
            readings.clear()
            if len(self._windows) == 3:
                self._update(_TIMING_NOISE * hiccup)
        readings.append([now, *command, *measured])

    def state(self) -> State:
        parts = self._trusted, self._covariance, self._scale, self._saturates, self.load_doubt
        return {name: part.copy() for name, part in zip(_SAVED, parts, strict=True)}

    def restore(self, state: State) -> None:
        own = self.state()
        params, covariance, scale, saturates, doubt = (
            restored(state[name], own[name].shape) for name in _SAVED
        )
        self._params, self._covariance, self._scale = params, covariance, scale
        self._saturates = saturates > 0
        self._trust(params.copy(), doubt)

    def _load_terms(self, pose: Vector | Array) -> Array:
        waves = np.array([1.0, *map(math.cos, pose), *map(math.sin, pose)])
        return waves[self._factors].prod(axis=1)

    def _load_sigma(self, loads: Array) -> Array:
        covariance = self._covariance[:, :_FRICTION, :_FRICTION]
        return np.sqrt(abs(self._scale * (covariance @ loads @ loads)))

    def _update(self, timing_noise: float) -> None:
        windows = np.array(self._windows)
        times, (commands, angles) = windows[:, :1], np.split(windows[:, 1:], 2, axis=1)
        before, after = np.diff(angles, axis=0) / np.diff(times, axis=0)
        speed, seconds = (before + after) / 2, (times[2, 0] - times[0, 0]) / 2
        moving = (before * after > 0) & (np.minimum(abs(before), abs(after)) > _SLOWEST)
        if not moving.any():
            return
        asked, way = (commands[2] - commands[0]) / (2 * seconds), np.sign(speed)
        self._top_speed = top = np.maximum(self._top_speed, abs(speed))
        fastest = np.maximum(abs(speed), abs(asked))
        cruising = (fastest > _FAST * top) & (abs(after - before) < _STEADY * top)
        self._note_saturation(moving & cruising & (asked * way < _FAST * abs(speed)))
        moving &= ~(self._saturates & (fastest > _FAST * top))

        terms = np.empty_like(self._params)
        terms[:, :_FRICTION] = loads = self._load_terms(angles[1])
        terms[:, _FRICTION:] = np.transpose([way, speed, asked, (after - before) / seconds])
        self._covariance[:, 0, 0] += _LOAD_DRIFT**2 * seconds * abs(speed).max()
        innovation = commands[1] - angles[1] - np.sum(terms * self._params, axis=1)
        # A cruising joint may be doing all that it can, and then it can only fall behind.
        backlog = _BACKLOG * (cruising & (innovation * way > 0))
        noise = _NOISE**2 + (timing_noise * fastest) ** 2 + backlog**2
        self._correct(terms, innovation, noise, moving)

        # A push in the direction of travel waits until the joint has shown that it can slow down.
        push = np.sum((terms * (self._params - self._trusted))[:, : _FRICTION + 1], axis=1) * way
        trusted = np.where((cruising & (push > 0))[:, None], self._trusted, self._params)
        self._trust(trusted, _SIGNIFICANT * self._load_sigma(loads))

    def _correct(
        self, terms: Array, innovation: Array, noise: Array, used: NDArray[np.bool_]
    ) -> None:
        """The Kalman update. The further out an innovation is, the less it counts."""
        cross = (self._covariance @ terms[..., None])[..., 0]
        variance = np.sum(terms * cross, axis=1) + noise
        variance = np.maximum(variance, (innovation / _OUTLIER) ** 2 / self._scale)
        gain = cross * (used / variance)[:, None]
        self._covariance -= gain[:, :, None] * cross[:, None, :]
        self._params += gain * innovation[:, None]
        self._scale += used * (innovation**2 / variance - self._scale) / _SCALE_WINDOWS
        self._scale = np.maximum(self._scale, 1.0)

    def _note_saturation(self, overrunning: NDArray[np.bool_]) -> None:
        """A joint that cruises on after its command has slowed was behind for want of speed."""
        self._overruns = (self._overruns + 1) * overrunning
        found = (self._overruns > 1) & ~self._saturates
        self._params[found], self._trusted[found], self._covariance[found] = 0.0, 0.0, self._prior
        self._saturates |= found

    def _trust(self, params: Array, load_doubt: Array) -> None:
        """Let commands go by these parameters, wherever they differ from zero beyond doubt."""
        self._trusted = params
        #: How far off each load may be where the arm last moved, in radians.
        self.load_doubt: Array = np.maximum(load_doubt, _NEGLIGIBLE)
        doubt = _SIGNIFICANT * np.sqrt(abs(self._scale * self._covariance[:, _FRICTION, _FRICTION]))
        friction = np.maximum(params[:, _FRICTION], 0.0)
        #: How far a command must pass the load's offset for the joint to move, in radians,
        self.friction: Array = _shrunk(friction, np.maximum(doubt, _NEGLIGIBLE))
        #: and the most that this may be.
        self.most_friction: Array = np.minimum(friction + doubt, MAX_OFFSET / 3)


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


def _shrunk(angles: Array, least: Array) -> Array:
    """The non-negative garrote: zero up to `least`, and hardly changed far above it."""
    return angles * (1 - least**2 / np.maximum(angles * angles, least**2))
