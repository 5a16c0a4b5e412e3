"""The control loop wired to the built-in arm and camera, in simulated time and with no ROS."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from arm_learning.control.events import Event
from arm_learning.control.loop import READY, Loop
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.errors import InputError
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.options import ModelOptions
from arm_learning.sim.arm import SimArm
from arm_learning.sim.camera import SimCamera
from arm_learning.sim.samples import random_poses
from arm_learning.sim.settings import SimSettings

TICK = 0.01  # s
_WORK_A_TICK = 4  # pieces: about what the node has time for


class Rig:
    """`Rig(SimSettings(seed=3), method="trig")`: the keywords are those of `LoopSettings`.

    `sim` may also be an arm that is already made.
    """

    def __init__(self, sim: SimSettings | SimArm, **loop_settings: Any) -> None:
        self.arm = sim if isinstance(sim, SimArm) else SimArm(sim)
        self.camera = SimCamera(self.arm)
        low, high = self.arm.truth.limits.T.tolist()
        arm = {"joints": self.arm.settings.joints, "lower_limits": low, "upper_limits": high}
        settings = LoopSettings(**{**arm, "max_speed": 2.0, "autostart": True, **loop_settings})
        options = dataclasses.asdict(ModelOptions.picked_from(settings))
        self.loop = Loop(settings, Kinematics(settings.limits, **options))
        self.now = 1000.0
        self.first_command = math.nan
        #: False cuts the joint states off.
        self.joints_connected = True
        self.command: Sequence[float] | None = None
        self.events: list[Event] = []
        self._next_frame = self.now + TICK / 3

    def change(self, **sim_settings: Any) -> None:
        self.arm.configure(dataclasses.replace(self.arm.settings, **sim_settings))

    def step(self) -> None:
        """One tick. `command` is then what the loop sent, if anything."""
        loop, arm = self.loop, self.arm
        self.now += TICK
        while self._next_frame <= self.now:
            self.camera.capture(self._next_frame)
            self._next_frame += 1 / arm.settings.camera_rate
        angles = arm.read(self.now)
        if self.joints_connected:
            loop.on_joints(self.now, self.now, arm.settings.joints, angles)
        for stamp, hand in self.camera.arrivals(self.now):
            loop.on_hand(self.now, stamp, hand)
        self.command = loop.tick(self.now)
        if self.command is not None:
            arm.write(self.now, self.command)
            self.first_command = min(self.now, self.first_command)
        for _ in range(_WORK_A_TICK):
            if not loop.work():
                break
        self.events += loop.take_events()

    def run(self, seconds: float, until: Callable[[], object] = lambda: False) -> bool:
        """Run for `seconds`, or `until` something holds. Returns whether it came to hold."""
        for _ in range(round(seconds / TICK)):
            self.step()
            if until():
                return True
        return False

    def run_until(self, state: str, seconds: float = 60.0) -> bool:
        return self.run(seconds, lambda: self.loop.state == state)

    def reach(self, target: Sequence[float], seconds: float = 120.0) -> float:
        """Reach, and return the true miss in pixels. Raises `InputError` if it is refused."""
        if refusal := self.loop.on_target(self.now, target):
            raise InputError(refusal)
        self.run_until(READY, seconds)
        return math.dist(self.arm.hand(self.now), target)

    def targets(self, count: int, seed: int = 0) -> list[list[float]]:
        """Places that the true arm can reach."""
        poses = random_poses(self.arm.truth, count, np.random.default_rng(seed))
        return self.arm.truth.hand(0.9 * poses).tolist()
