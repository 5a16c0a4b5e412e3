"""The stream of commands: poses in, each servo's offset added, and all of it through the guard."""

import math
from collections.abc import Generator, Sequence
from typing import TypeVar

import numpy as np

from arm_learning.control.guard import MAX_STEP_SECONDS, Guard
from arm_learning.control.limits import ArmLimits
from arm_learning.control.motion import MinimumJerk, Sweep, Trajectory
from arm_learning.control.servo_model import ServoModel
from arm_learning.models.learner import Array, Vector

T = TypeVar("T")
#: Something that the arm does over many ticks. It yields each tick's pose, or None to brake.
Task = Generator[Vector | None, None, T]

_ARRIVED = 1e-5  # rad
_OFFSET_SECONDS = 0.08  # the time constant with which a new offset is taken up
_HELD_BACK = 0.03  # rad by which the guard trails a trajectory that then runs at half speed


class Stream:
    """An unbroken run of commands, from `command`, with the arm measured at `pose`.

    Tasks deal in poses, which is what the encoders are to read.
    """

    def __init__(
        self, arm: ArmLimits, servos: ServoModel, command: Vector, pose: Vector, now: float
    ) -> None:
        self.arm, self.servos, self.now = arm, servos, now
        self.guard = Guard(arm, command)
        #: Where the command puts the arm, and where it was last asked to.
        self.pose: Vector = list(pose)
        self.goal: Vector = self.pose
        self._offset = np.subtract(command, pose)
        self._travel = [0.0] * len(pose)
        self._seconds = self._shortfall = 0.0

    def step(self, now: float, task: Task[None] | None, speed_scale: float = 1.0) -> bool:
        """Advance `guard.position` by one tick of `task`. Returns whether the task goes on."""
        seconds, self.now = min(now - self.now, MAX_STEP_SECONDS), now
        # An offset that changes takes up some of the speed. Waiting for it keeps the arm on course.
        self._seconds = seconds * speed_scale / (1 + (self._shortfall / _HELD_BACK) ** 2)
        goal, going = None, task is not None
        try:
            goal = next(task) if task else None
        except StopIteration:
            going = False
        finally:
            self._advance(goal, seconds)
        return going

    def _advance(self, goal: Vector | None, seconds: float) -> None:
        if goal is None:
            self.pose = self.goal = (self.guard.step(None, seconds) - self._offset).tolist()
            self._shortfall = 0.0
            return
        steps = zip(self.goal, goal, self._travel, strict=True)
        self._travel = [math.copysign(1, b - a) if abs(b - a) > 1e-9 else s for a, b, s in steps]
        wanted = self.servos.offset(goal, self._travel)
        self._offset += (wanted - self._offset) * (seconds / _OFFSET_SECONDS)
        self.goal, command = goal, self._command_for(goal)
        sent = self.guard.step(command, seconds)
        self.pose, self._shortfall = (sent - self._offset).tolist(), math.dist(command, sent)

    def _command_for(self, pose: Vector) -> list[float]:
        return self.arm.clipped((pose + self._offset).tolist())

    def stop(self) -> Task[None]:
        """Brake, and creep back inside the limits if the arm is outside them."""
        while not self.guard.at_rest:
            yield None
        yield from self._arrive(self.pose)

    def hold(self, seconds: float) -> Task[None]:
        """Stay at the goal, and take up whatever the servos are found to give."""
        began = self.now
        while self.now - began < seconds:
            yield self.goal

    def ease(self, pose: Vector) -> Task[None]:
        """Move the command to where it holds the arm at `pose` and pushes neither way."""
        move = MinimumJerk(self.pose, pose, self.arm)
        for goal in self.play(move):
            self.goal, self._travel = goal or self.goal, [0.0] * len(pose)
            yield goal
        yield from self.hold(3 * _OFFSET_SECONDS)

    def play(self, trajectory: Trajectory) -> Task[None]:
        yield from self.follow(trajectory)
        yield from self._arrive(trajectory.at(trajectory.duration))

    def follow(self, trajectory: Trajectory) -> Task[None]:
        # Time is counted in steps, so a stalled process delays the move and makes no jump.
        elapsed = 0.0
        while elapsed < trajectory.duration:
            elapsed = min(elapsed + self._seconds, trajectory.duration)
            yield trajectory.at(elapsed)

    def go(self, route: Sequence[Array], profile: type[MinimumJerk | Sweep]) -> Task[None]:
        for pose in route:
            yield from self.play(profile(self.pose, pose, self.arm))

    def _arrive(self, pose: Vector) -> Task[None]:
        pose = self.arm.clipped(pose)
        while math.dist(self.guard.position, self._command_for(pose)) > _ARRIVED:
            yield pose
