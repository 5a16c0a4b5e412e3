"""The servo driver and its real library on an emulated bus, in simulated time and with no ROS."""

import math

import numpy as np
import pytest

from arm_learning.control.guard import Guard
from arm_learning.control.loop import READY, Loop
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.devices import firmata_board, smart_bus
from arm_learning.devices.servo_driver import ServoDriver
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.models.kinematics import Kinematics
from arm_learning.sim.camera import SimCamera
from arm_learning.storage.configs import read_config
from arm_learning.storage.share import config_path
from emulated_firmata import FirmataBoard
from emulated_smart_servos import DynamixelBus, FeetechBus
from mujoco_arm import ARMS

BUSES = {"dynamixel": DynamixelBus, "feetech": FeetechBus, "firmata": FirmataBoard}
SMART = ["dynamixel", "feetech"]
TICK = 0.01
RESOLUTION = 0.0017  # rad: an encoder step, or a microsecond of pulse
#: Changes to a shipped config, for the emulated buses' default arm. Feetech's is for an SO-101.
TWO_SERVOS = {
    "feetech": {
        "servo_ids": [1, 2],
        "hold_ids": [],
        "lower_limits": [-0.8, -1.0],
        "upper_limits": [0.8, 1.0],
    }
}
#: Options of a bus, for a vertical arm on soft servos.
LOADS = {
    "built-in": {"droop": 0.1},
    "built-in, sticky": {"droop": 0.1, "stiction": 0.05},
    "MuJoCo": {"physics": ARMS["vertical"]},
    "MuJoCo, sticky": {"physics": ARMS["sticky"]},
}


def emulate(kind, path, **options):
    pytest.importorskip("pyfirmata2" if kind == "firmata" else "dynamixel_sdk")
    return BUSES[kind](path, **options)


def shipped(kind):
    return read_config(config_path(f"{kind}.yaml"), ("servo_arm", "tracker", "learner"))


def two_servo_config(kind):
    sections, changes = shipped(kind), TWO_SERVOS.get(kind, {})
    sections["servo_arm"] |= changes
    sections["learner"] |= {name: changes[name] for name in changes if name.endswith("limits")}
    return sections


def check_goals(goals, settings, slack=0.0):
    """No goal is out of limits or a jump. `slack` is the seconds by which times may be off."""
    times, angles = np.array([t for t, _ in goals]), np.array([a for _, a in goals])
    assert (angles >= np.array(settings.lower_limits) - 1e-9).all()
    assert (angles <= np.array(settings.upper_limits) + 1e-9).all()
    seconds = np.minimum(np.diff(times) + slack, 0.08)[:, None]
    assert (abs(np.diff(angles, axis=0)) <= settings.max_speed * seconds + RESOLUTION).all()


def check_braking(goals, fault_time, max_speed):
    """Goals that moved at full speed slow down within 0.3 s, and stop within 0.5 s."""
    times, angles = np.array([t for t, _ in goals]), np.array([a for _, a in goals])

    def speed(start, end):
        ends = [np.interp([fault_time + start, fault_time + end], times, a) for a in angles.T]
        return abs(np.diff(ends)).max() / (end - start)

    assert speed(-0.1, 0) > 0.9 * max_speed
    assert speed(0.27, 0.33) < 0.85 * max_speed
    assert speed(0.5, 0.6) == 0


class Bench:
    def __init__(self, kind, folder, monkeypatch, **bus_options):
        self.now = 1000.0
        self.kind, self._monkeypatch = kind, monkeypatch
        self.bus = emulate(kind, folder / "port", clock=lambda: self.now, **bus_options)
        self.driver = self.loop = self.pose = self.commander = self.goal = None
        self.config = two_servo_config(kind)
        self.frozen = False  # the driver does not run
        self._queue = None  # commands that wait for it
        self.wait_for_replies(True)

    def wait_for_replies(self, patiently):
        """A busy machine must not look like a silent bus, nor a silent bus slow the tests."""
        for module in firmata_board, smart_bus:
            self._monkeypatch.setattr(module, "REPLY_SECONDS", 2 if patiently else 0.003)

    def cut(self, fault):
        """Start a fault, `silent` or `deaf`, or end it with None."""
        self.bus.silent, self.bus.deaf = fault == "silent", fault == "deaf"
        self.wait_for_replies(fault is None)

    def start(self, **settings):
        values = self.config["servo_arm"] | {"port": self.bus.path} | settings
        self.settings = ServoSettings.from_mapping(values)
        self.driver = ServoDriver(self.settings)
        self.run(0.02)
        return self

    def restart(self, killed=False):
        """A new driver with the same settings. One that is killed writes nothing more."""
        self.cut("deaf" if killed else None)
        self.driver.close()
        self.bus.catch_up()
        self.cut(None)
        self.frozen = True
        self.run(1)
        self.frozen = False
        self.driver = ServoDriver(self.settings)
        self.run(0.02)

    def freeze(self, seconds, backlog=0.0):
        """Stop the driver's process. The commands sent meanwhile then take `backlog` to come in."""
        self._queue = queue = []
        self.frozen = True
        self.run(seconds)
        self.frozen, batch = False, 2 + math.ceil(len(queue) / (1 + backlog / TICK))
        while queue:
            self.step()  # the servos' thread may be the first to wake
            for stamp, angles in queue[:batch]:
                self._deliver(stamp, angles)
            del queue[:batch]
        self._queue = None

    def steer(self, goal, start=None):
        """A smooth stream that begins at `start`, or at the measured pose."""
        self.commander = self.commander or Guard(self.settings, start or self.pose)
        self.goal = goal

    def at_full_speed(self):
        self.steer(self.settings.upper_limits)
        self.run(0.5)
        return self

    def command(self, angles):
        if self._queue is None:
            self._deliver(self.now, angles)
        else:
            self._queue.append((self.now, angles))

    def _deliver(self, stamp, angles):
        self.driver.follower.stream.add(self.now, stamp, self.settings.joints, angles)

    def step(self):
        self.now += TICK
        if self.commander:
            self.command(self.commander.step(self.goal, TICK))
        if self.loop:
            self._step_learner()
        if self.frozen:
            return
        self.pose = self.driver.step(self.now)
        self.driver.inspect(self.now)
        self.bus.catch_up()
        if self.loop and self.pose:
            self.loop.on_joints(self.now, self.now, self.settings.joints, self.pose)

    def run(self, seconds, until=lambda: False):
        for _ in range(round(seconds / TICK)):
            self.step()
            if until():
                return True
        return False

    def add_learner(self, **settings):
        settings = LoopSettings.from_mapping(self.config["learner"] | settings)
        self.loop = Loop(settings, Kinematics(settings.limits))
        self._camera, self._next_frame = SimCamera(self.bus.arm), self.now
        return self.loop

    def learn(self, seconds=180):
        self.loop.enable(self.now, True)
        assert self.run(seconds, lambda: self.loop.state == READY), self.loop.reason

    def reach(self, target):
        """The true miss, in pixels."""
        assert (refusal := self.loop.on_target(self.now, target)) is None, refusal
        self.step()
        assert self.run(60, lambda: self.loop.state == READY), self.loop.reason
        self.run(0.3)
        return math.dist(self.bus.hand(), target)

    def sinking(self, rounds=5):
        """The most that a joint moves over rounds of disable and enable, two with a restart."""
        self.run(0.5)
        before, most = self.bus.arm.shafts.copy(), 0.0
        for turn in range(rounds):
            self.loop.enable(self.now, False)
            self.run(0.6)
            if turn % 2 and self.settings.encoders:  # an Arduino would restart too, and let go
                self.restart(killed=turn == 3)
                self.run(0.5)
            self.loop.enable(self.now, True)
            self.run(0.6)
            assert self.driver.state == "following commands", self.loop.reason
            most = max(most, abs(self.bus.arm.shafts - before).max())
        return most

    def _step_learner(self):
        if self.now >= self._next_frame:
            self._next_frame += 1 / 30
            with self.bus.lock:
                self._camera.capture(self.bus.advance())
        for stamp, hand in self._camera.arrivals(self.now):
            self.loop.on_hand(self.now, stamp, hand)
        if command := self.loop.tick(self.now):
            self.command(command)
        for _ in range(4):
            self.loop.work()

    def close(self):
        self.wait_for_replies(not (self.bus.silent or self.bus.deaf))
        if self.driver:
            self.driver.close()
        self.bus.unplug()


def reachable_targets(bus, settings, count, seed=0, share=0.9):
    """Where the true arm puts its hand for commands that the learner has not tried."""
    low, high = np.array(settings.limits).T
    poses = (low + high) / 2 + share / 2 * (high - low) * np.random.default_rng(seed).uniform(
        -1, 1, (count, len(low))
    )
    if isinstance(bus, FirmataBoard):
        poses = [[f(settings.pulse(x)) for f, x in zip(bus.curves, p, strict=True)] for p in poses]
    return bus.arm.truth.hand(poses).tolist()
