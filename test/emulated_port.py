"""A pseudo-terminal with an emulated device at its far end, and the simulated arm behind that."""

import dataclasses
import fcntl
import os
import select
import struct
import termios
import threading
import time
import tty

import numpy as np

from arm_learning.sim.arm import SimArm
from arm_learning.sim.settings import SimSettings
from mujoco_arm import MujocoArm


class EmulatedPort:
    """Subclasses turn bytes into replies. `path` is a link, as in /dev/serial/by-id.

    The arm is the built-in one, or MuJoCo's if it is given `physics`. A hand supports it at `pose`
    until a servo is powered. From then on, a limp joint falls.
    """

    def __init__(self, path, pose=(0.2, -0.3), clock=time.time, physics=None, **sim):
        self.path, self.clock = str(path), clock
        settings = SimSettings(**sim)
        self.arm = MujocoArm(settings, physics, pose) if physics else SimArm(settings, pose)
        self._supported_at = pose
        self.lock = threading.RLock()
        #: Faults. `silent`: replies are lost. `deaf`: so are requests. `garbled`: replies to spoil.
        self.silent = self.deaf = False
        self.garbled = 0
        self.baud = None  # None understands every rate
        #: The time and the joint angles asked for, at each change of goal.
        self.goals = []
        self._time = clock()
        self._thread = None
        self.plug_in()

    def plug_in(self):
        self._master, self._slave = os.openpty()
        tty.setraw(self._slave)
        fcntl.ioctl(self._master, termios.TIOCPKT, struct.pack("i", 1))
        os.symlink(os.ttyname(self._slave), self.path)
        self._buffer, self._plugged = bytearray(), True
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()

    def unplug(self):
        if self._plugged:
            self._plugged = False
            termios.tcflush(self._slave, termios.TCIFLUSH)  # wakes the thread
            self._thread.join()
            os.unlink(self.path)
            os.close(self._master)
            os.close(self._slave)

    def change(self, **sim):
        with self.lock:
            self.advance()
            self.arm.configure(dataclasses.replace(self.arm.settings, **sim))

    def move_by_hand(self, pose):
        with self.lock:
            self._supported_at = pose
            if isinstance(self.arm, MujocoArm):
                self.arm.place(pose)
            else:
                self.arm.shafts = np.array(pose, dtype=float)
                self.arm.close()

    def hand(self):
        with self.lock:
            return self.arm.hand(self.advance())

    def advance(self):
        before, self._time = self._time, max(self.clock(), self._time)
        self.arm.read(self._time)
        powered = self.powered[: len(self.arm.shafts)]
        if self._supported_at is not None:
            self.move_by_hand(self._supported_at)
        if any(powered):
            self._supported_at = None
        if isinstance(self.arm, MujocoArm):
            self.arm.power(powered)
        self.arm.write(self._time, self.targets(self._time - before))
        return self._time

    def send(self, reply):
        if self.garbled:
            self.garbled -= 1
            reply = self.spoil(bytearray(reply))
        if not self.silent:
            os.write(self._master, reply)

    def spoil(self, reply):
        reply[-3] ^= 0x10
        return reply

    def on_flush(self):
        """The host has emptied its input, as it does on opening the port."""

    def _serve(self):
        while self._plugged:
            select.select([self._master], [], [], 0.5)
            self.catch_up()

    def catch_up(self):
        """Take all that the host has sent. Some requests have no reply to wait for."""
        with self.lock:
            while self._plugged and select.select([self._master], [], [], 0)[0]:
                self._receive(os.read(self._master, 4096))

    def _receive(self, packet):
        if packet[0] & termios.TIOCPKT_FLUSHREAD:
            self.on_flush()
        if packet[0] or self.deaf or not self._baud_matches():
            return
        self._buffer += packet[1:]
        self.advance()
        while used := self.take(self._buffer):
            del self._buffer[:used]
        self.advance()

    def _baud_matches(self):
        speed = termios.tcgetattr(self._slave)[5]
        return self.baud is None or speed == getattr(termios, f"B{self.baud}")
