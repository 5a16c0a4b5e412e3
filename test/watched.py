"""Checks every command of a stream against the promises made for it."""

import numpy as np

from arm_learning.control.events import Notice, Reach
from arm_learning.sim.rig import TICK, Rig
from arm_learning.sim.settings import SimSettings
from mujoco_arm import MujocoArm


class StreamCheck:
    def __init__(self, arm):
        self._arm = arm
        self._low, self._high = np.transpose(arm.limits)
        self._last = None

    def pause(self):
        self._last = None

    def check(self, now, command, start, within=0.0):
        command = np.array(command)
        assert np.isfinite(command).all()
        if self._last is None:
            assert np.abs(command - start).max() <= within, "a stream starts where the arm is"
            self._last = now, command, np.zeros_like(command), 1.0
            return
        then, before, was, last_seconds = self._last
        seconds = now - then
        velocity = (command - before) / seconds
        assert np.all(command >= np.minimum(self._low, before))
        assert np.all(command <= np.maximum(self._high, before))
        assert np.abs(velocity).max() <= self._arm.max_speed * (1 + 1e-6)
        if max(seconds, last_seconds) < 0.0201:  # a stalled process slows the arm down
            assert np.abs(velocity - was).max() <= self._arm.acceleration * seconds * 1.001
        self._last = now, command, velocity, seconds


class WatchedRig(Rig):
    def __init__(self, sim=None, physics=None, **loop_settings):
        """With `physics`, the arm is MuJoCo's."""
        joints = ("shoulder", "elbow", "wrist")[: len(physics.links) if physics else 2]
        sim = SimSettings(**{"seed": 1, "joints": joints, **(sim or {})})
        super().__init__(MujocoArm(sim, physics) if physics else sim, **loop_settings)
        self._check = StreamCheck(self.loop.settings)
        self._droop = 0.3 if physics or sim.droop or sim.stiction else 0.0
        self.commands = []
        #: How far the arm itself has been past a limit, in radians.
        self.beyond_limits = 0.0
        if not self.loop.settings.encoders:  # the joint states repeat the commands
            read = self.arm.read
            self.arm.read = lambda now: self.commands[-1] if self.commands else read(now)

    def step(self):
        super().step()
        pose = self.arm.shafts
        self.beyond_limits = max(self.beyond_limits, *abs(pose - self.loop.settings.clipped(pose)))
        if self.command is None:
            self._check.pause()
        else:
            self._check.check(self.now, self.command, self.loop.angles, self._droop + 0.007)
            self.commands.append(self.command)

    def get_ready(self):
        if not self.loop.enabled:
            self.loop.enable(self.now, True)
        assert self.run_until("ready", 120), self.loop.reason
        self.run(0.5)
        return self

    def freeze(self, seconds):
        """The learner's process stops, and on waking finds the oldest readings still queued."""
        queued = []
        for _ in range(round(seconds / TICK)):
            self.now += TICK
            queued.append((self.now, self.arm.read(self.now)))
        for stamp, angles in queued[:3]:
            self.loop.on_joints(self.now, stamp, self.loop.settings.joints, angles)
        self._next_frame = self.now

    def speed(self):
        if self.loop.stream is None:
            return 0.0
        return max(map(abs, self.loop.stream.guard.velocity))

    def run_to_full_speed(self):
        assert self.run(20, lambda: self.speed() > 0.9 * self.loop.settings.max_speed)
        self.run(0.1)

    def stands_still(self, seconds=2.0):
        self.run(0.4)
        before = self.arm.read(self.now), len(self.commands)
        self.run(seconds)
        sent = self.commands[before[1] :]
        return np.allclose(self.arm.read(self.now), before[0], atol=0.01) and (
            not sent or np.ptp(sent, axis=0).max() < 1e-9
        )

    @property
    def notices(self):
        return " | ".join(event.text for event in self.events if isinstance(event, Notice))

    @property
    def reaches(self):
        return [event for event in self.events if isinstance(event, Reach)]
