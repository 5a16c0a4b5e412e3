"""The command with which a stream begins: the one that leaves the arm where it is.

A loaded servo rests short of its command, so beginning at the measured pose would let it sink.
"""

import math

import numpy as np

from arm_learning.control.joint_history import JointHistory
from arm_learning.control.limits import ArmLimits
from arm_learning.control.permission import LONGEST_HOLD
from arm_learning.control.servo_model import MAX_OFFSET, ServoModel
from arm_learning.control.stamps import STALE_SECONDS
from arm_learning.models.checks import restored
from arm_learning.models.learner import Array, State, Vector

_SETTLING = 1.5  # s after the last change of command, in which it accounts for the arm's motion
_UNMOVED = 0.006  # rad: four encoder steps


class Setpoint:
    """Remembers the last command, and where it left the arm."""

    def __init__(self, arm: ArmLimits, servos: ServoModel) -> None:
        self._arm, self._servos = arm, servos
        self._command: Vector | None = None
        self._pose: Vector | None = None
        self._changed_at = self._read_at = -math.inf
        self._settled = False

    @property
    def is_known(self) -> bool:
        return self._command is not None

    def commanded(self, now: float, command: Vector) -> None:
        if command != self._command:
            self._command, self._changed_at, self._settled = command, now, False

    def measured(self, now: float, joints: JointHistory) -> None:
        gap, self._read_at = now - self._read_at, now
        if not 0 <= gap <= LONGEST_HOLD:  # somebody may have moved the arm, or reset its world
            self.forget_command()
        if self._settled or self._command is None:
            return
        self._pose, waited = joints.pose if gap <= STALE_SECONDS else None, now - self._changed_at
        if self._pose is None or waited > _SETTLING:
            self._settled = True
        elif waited > STALE_SECONDS:
            self._settled = joints.was_still(joints.stamp - STALE_SECONDS, joints.stamp)

    def forget_command(self) -> None:
        """Unless the arm was seen to come to rest under it."""
        if not self._settled:
            self._command = self._pose = None

    def for_pose(self, pose: Vector) -> list[float]:
        command: Array = pose + self._servos.offset(pose)
        if (last := self._command) is not None:
            if self._pose is None:
                in_force = self._servos.may_hold(last, pose)
            elif np.abs(np.subtract(pose, self._pose)).max() <= _UNMOVED:
                in_force = abs(np.subtract(last, pose)) <= MAX_OFFSET
            else:
                in_force = abs(last - command) <= self._servos.friction + _UNMOVED
            command = np.where(in_force, last, command)
        low, high = np.transpose(self._arm.limits)
        return np.clip(command, np.minimum(low, pose), np.maximum(high, pose)).tolist()

    def state(self) -> State:
        return {"command": self._command, "pose": self._pose}

    def restore(self, state: State) -> None:
        shape = (len(self._arm.joints),)
        self._command, self._pose = (
            state[name] and restored(state[name], shape).tolist() for name in ("command", "pose")
        )
        self._settled = True
