"""Notices when the arm does not do as it is told."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from arm_learning.control.events import Sample
from arm_learning.control.stream import Stream
from arm_learning.errors import InputError
from arm_learning.models.learner import Array, Vector

#: rad by which a healthy joint may stick, beyond the friction that it has shown while moving.
STICTION = 0.06
_STALL_SECONDS = 0.16  # longer than a driver's dead time
_STALL_SHARE = 0.12  # of the travel asked for: even a slow servo does more in that time
_MOVED = 0.003  # rad: two encoder steps
_ASKED = 0.01  # rad
#: Noises within which a hand counts as standing still.
STILL_NOISES = 5.0
_STILL_FRAMES, _LONGEST_STILL = 3, 1.5
_LOOK_ALIKE = 5.0  # clear distances from the model: a blocked hand is noticed before it is so far
_SLOWEST_LAG = 0.8  # s
_WAY_BACK = 4.0  # s of the arm's way, along which it may back off
_ASTRAY = 0.2  # rad
_CHECK_EVERY = 0.018  # s
_HICCUPS = 3.0  # commands may be held up for longer than readings were
_HICCUP_FADES = 5.0  # s
HAND_STILL = "the hand does not follow the commands: the arm may be blocked or unplugged"


class NotFollowing(InputError):
    @classmethod
    def joint(cls, name: str, reading: float, asked: float) -> "NotFollowing":
        return cls(
            f"{name} does not follow its commands: it is at {reading:.2f} rad, not {asked:.2f}. "
            "It may be blocked, unplugged, reversed or slower than max_speed"
        )


class _Joint:
    """A joint's pose as asked for, its command and its reading, when it last moved."""

    def __init__(self, pose: float, command: float, reading: float, step: float = 0.0) -> None:
        self.pose, self.command, self.reading, self.step = pose, command, reading, step
        self.asked_at = math.inf


class FollowWatch:
    """Compares encoders with the poses asked for. Lag, droop and stiction are allowed; a stall or
    a joint gone astray is not.
    """

    def __init__(self, stream: Stream) -> None:
        self._stream, now, pose = stream, stream.now, stream.pose
        self._joints = [*map(_Joint, pose, stream.guard.position, pose)]
        self._poses: deque[tuple[float, Vector]] = deque([(now, pose)])
        self._read_at = self._checked_at = now
        self._least_age = math.inf
        #: How long messages have lately been held up, in seconds.
        self.hiccup = 0.0
        self._suspect = False

    @property
    def unanswered(self) -> Array:
        """The travel that each joint has been asked for since it last moved."""
        return np.subtract(self._poses[-1][1], [joint.pose for joint in self._joints])

    def slack_pose(self, measured: Vector) -> list[float]:
        """`measured`, as far as that lies beside the way that the arm was lately asked to come."""
        recent = np.array([[j.pose for j in self._joints], *(pose for _, pose in self._poses)])
        # A reading that has jumped shows no way back.
        lost = abs(recent[-1] - measured) > self._stream.arm.max_speed * _SLOWEST_LAG + _ASTRAY
        near = np.clip(measured, recent.min(0) - _ASTRAY, recent.max(0) + _ASTRAY)
        return np.where(lost, recent[-1], near).tolist()

    def commanded(self) -> None:
        now, pose = self._stream.now, self._stream.pose
        self.hiccup = max(self.hiccup, now - self._poses[-1][0])
        self._poses.append((now, pose))
        while now - self._poses[0][0] > _WAY_BACK:
            self._poses.popleft()

    def problem(self, now: float, stamp: float, measured: Vector) -> NotFollowing | None:
        # A busy computer holds up commands as it does readings, and the arm stops for want of them.
        self._least_age = min(self._least_age + 0.01 * (now - self._read_at), now - stamp)
        late = max(now - self._read_at, now - stamp - self._least_age)
        faded = self.hiccup * math.exp((self._read_at - now) / _HICCUP_FADES)
        self._read_at, self.hiccup = now, min(max(faded, late), _SLOWEST_LAG / 2)
        if now - self._checked_at < _CHECK_EVERY:
            return None
        self._checked_at, stream = now, self._stream
        failing = [
            j
            for j, reading in enumerate(measured)
            if self._stalls(j, now, reading) or self._strays(j, now, reading)
        ]
        confirmed, self._suspect = self._suspect and failing, bool(failing)
        if not confirmed:
            return None
        joint = failing[0]
        return NotFollowing.joint(stream.arm.joints[joint], measured[joint], stream.pose[joint])

    def _stalls(self, index: int, now: float, reading: float) -> bool:
        stream, joint = self._stream, self._joints[index]
        pose, command = stream.pose[index], stream.guard.position[index]
        asked, moved = abs(pose - joint.pose), abs(reading - joint.reading)
        if moved > max(_MOVED, _STALL_SHARE * asked):
            self._joints[index] = _Joint(pose, command, reading, reading - joint.reading)
            return False
        joint.asked_at = min(joint.asked_at, now) if asked > _ASKED else math.inf
        patience = min(_STALL_SECONDS + _HICCUPS * self.hiccup, _SLOWEST_LAG)
        if asked <= STICTION + _ASKED or now - joint.asked_at <= patience:
            return False
        pushed, dead_band = command - joint.command, STICTION
        if pushed * joint.step <= 0:  # to turn round, the command crosses the friction twice
            dead_band += 2 * stream.servos.most_friction[index]
        return moved < _STALL_SHARE * (abs(pushed) - dead_band)

    def _strays(self, joint: int, now: float, reading: float) -> bool:
        toward = math.copysign(1, self._poses[-1][1][joint] - reading)
        for time, pose in reversed(self._poses):
            if (pose[joint] - reading) * toward <= _ASTRAY:
                return False
            if now - time > _SLOWEST_LAG + self.hiccup:
                break
        return True


class SightWatch:
    """For arms with no encoders: notices a hand that stands still when the model says it moves."""

    def __init__(self, predict: Callable[[Sample], Vector]) -> None:
        self._predict = predict
        #: Since the hand last moved, each with the pose of an arm that sticks as much as any may.
        self._still: deque[tuple[Sample, Array]] = deque()
        self._dragged: Array | None = None

    @property
    def still_since(self) -> float:
        return self._still[0][0].time if self._still else math.inf

    def problem(self, sample: Sample, noise: float, clearly: float, stiction: float) -> str | None:
        """`clearly` is a distance that the model's error does not account for, and `stiction` the
        radians by which a joint may stick without the model knowing it yet."""
        still, angles = self._still, np.array(sample.angles)
        dragged = angles if self._dragged is None else self._dragged
        self._dragged = dragged = np.clip(dragged, angles - stiction, angles + stiction)
        while still and not (
            0 <= sample.time - self.still_since <= _LONGEST_STILL
            and math.dist(still[0][0].hand, sample.hand) <= STILL_NOISES * noise
        ):
            still.popleft()
        still.append((sample, dragged))
        first, was = still[0]
        if len(still) < _STILL_FRAMES or np.abs(dragged - was).max() < 2 * stiction:
            return None
        seen = math.dist(first.hand, sample.hand)
        before = self._predict(first)
        if math.dist(before, first.hand) > _LOOK_ALIKE * clearly:
            return None
        if math.dist(before, self._predict(sample)) > max(clearly, 4 * seen):
            return HAND_STILL
        return None
