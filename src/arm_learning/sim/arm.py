"""The built-in arm in motion: servos that lag, droop and stick, stepped encoders and backlash."""

import math
from collections.abc import Sequence

import numpy as np

from arm_learning.sim.samples import random_poses, take_up_backlash
from arm_learning.sim.settings import SimSettings
from arm_learning.sim.truth import Array, TrueArm

_BEARING_FRICTION = 0.02  # of the greatest load: a lighter one leaves the play to the travel


class SimArm:
    """An `ArmBackend`. It starts at `pose`, or at a pose drawn from the seed."""

    def __init__(self, settings: SimSettings, pose: Sequence[float] | None = None) -> None:
        self.configure(settings)
        draw = np.random.default_rng([settings.seed, 1])
        self.shafts = random_poses(self.truth, 1, draw)[0] / 2 if pose is None else np.array(pose)
        self._goal = self._holding_goal()
        self._sides = np.zeros(len(self.shafts))
        self._time: float | None = None

    def configure(self, settings: SimSettings) -> None:
        """Change the arm or the camera, even in mid-motion."""
        truth = TrueArm(settings.seed, len(settings.joints), settings.wear)
        if -1 not in settings.reversed_joints:
            numbers = np.arange(1, len(settings.joints) + 1)
            truth.signs = np.where(np.isin(numbers, settings.reversed_joints), -1.0, 1.0)
        if settings.backlash >= 0:
            truth.backlash[:] = settings.backlash
        if settings.camera_tilt >= 0:
            truth.tilt = settings.camera_tilt
        if settings.distortion >= 0:
            truth.distortion = settings.distortion
        if settings.mirrored != "drawn":
            truth.mirrored = settings.mirrored == "always"
        truth.tool = np.array(settings.tool_offset)
        truth.aim += settings.camera_shift
        truth.biases[-1] += settings.joint_slip
        self.settings, self.truth = settings, truth

    def read(self, now: float) -> list[float]:
        self._advance(now)
        if not self.settings.encoder_steps:
            return self.shafts.tolist()
        step = math.tau / self.settings.encoder_steps
        return [round(angle / step) * step for angle in self.shafts.tolist()]

    def write(self, now: float, angles: Sequence[float]) -> None:
        self._advance(now)
        self._goal = np.array(angles, dtype=float)

    def close(self) -> None:
        self._goal = self._holding_goal()

    def hand(self, now: float) -> Array:
        """Where the hand truly is, in noise-free pixels."""
        self._advance(now)
        return self.truth.hand(self.shafts, self._sides)

    def _advance(self, now: float) -> None:
        seconds, self._time = now - (now if self._time is None else self._time), now
        if seconds <= 0 or self.settings.blocked:
            return
        settings, loads = self.settings, self._loads()
        gap = self._goal - settings.droop * loads - self.shafts
        gap -= np.clip(gap, -settings.stiction, settings.stiction)
        step = gap * -math.expm1(-seconds / (settings.servo_lag or 1e-9))
        self.shafts = self.shafts + step
        dragged = take_up_backlash(self.truth, self._sides, step)
        self._sides = np.where(np.abs(loads) > _BEARING_FRICTION, np.sign(loads), dragged)

    def _loads(self) -> Array:
        return self.truth.loads(self.shafts) if self.settings.droop else np.zeros_like(self.shafts)

    def _holding_goal(self) -> Array:
        return self.shafts + self.settings.droop * self._loads()
