"""Dynamixel XL330 and Feetech STS3215 buses, from the makers' control tables.

They share no code or constant with the driver, and keep the real servos' traps.
"""

import math
import struct

from emulated_port import EmulatedPort

PING, READ, WRITE, SYNC_READ, SYNC_WRITE = 1, 2, 3, 0x82, 0x83
TICK = math.tau / 4096


class Servo:
    """`zero` is the encoder's reading when the joint is at angle 0."""

    def __init__(self, zero):
        self.zero = zero
        self.memory = bytearray(256)
        self.aim = None  # ticks, on its way to the goal; None while limp
        self.ticks = zero
        self.false_readings = []
        for name, value in self.EEPROM.items():
            self[name] = value
        self.restart()

    def restart(self):
        """Power comes on. The goal is 0, so torque alone would fling the arm."""
        self.memory[self.TABLE["torque"][0] :] = bytes(256 - self.TABLE["torque"][0])
        self["voltage"], self["temperature"], self.aim = 50, 31, None
        self["reply_level"] = self.ANSWERS_WRITES

    def __getitem__(self, name):
        address, size = self.TABLE[name]
        return int.from_bytes(self.memory[address : address + size], "little", signed=size == 4)

    def __setitem__(self, name, value):
        address, size = self.TABLE[name]
        self.memory[address : address + size] = value.to_bytes(size, "little", signed=size == 4)

    def read(self, address, size):
        ticks = self.ticks
        if address == self.TABLE["position"][0] and self.false_readings:
            ticks = self.false_readings.pop(0)
        self["position"] = self.reading(ticks)
        return bytes(self.memory[address : address + size])

    def target(self, angle, seconds):
        self.ticks = self.zero + round(angle / TICK)
        if not self["torque"]:
            self.aim = None
            return angle
        aim = self.ticks if self.aim is None else self.aim
        reach = (self["speed"] * self.speed_unit() or 8.0) * seconds / TICK
        self.aim = aim + min(max(self["goal"] - aim, -reach), reach)
        return (self.aim - self.zero) * TICK


class Xl330(Servo):
    TABLE = {
        "model": (0, 2),
        "drive_mode": (10, 1),
        "mode": (11, 1),
        "offset": (20, 4),
        "highest": (48, 4),
        "lowest": (52, 4),
        "torque": (64, 1),
        "reply_level": (68, 1),
        "fault": (70, 1),
        "watchdog": (98, 1),
        "acceleration": (108, 4),
        "speed": (112, 4),
        "goal": (116, 4),
        "position": (132, 4),
        "voltage": (144, 2),
        "temperature": (146, 1),
    }
    EEPROM = {"model": 1200, "mode": 3, "highest": 4095}
    ANSWERS_WRITES = 2

    def speed_unit(self):
        return 0.229 * math.tau / 60

    def reading(self, ticks):
        return ticks  # counts on through the wrap while the torque is off

    def error(self):
        return 0x80 if self["fault"] else 0

    def write(self, name, value):
        if name == "goal":
            if self["watchdog"] == 255:
                return 4  # data range
            if self["mode"] == 3 and not self["lowest"] <= value <= self["highest"]:
                return 6  # data limit
            self["torque"] |= bool(self["drive_mode"] & 8 and not self["fault"])
        if not (name == "torque" and self["fault"]):
            self[name] = value
        return 0


class Sts3215(Servo):
    TABLE = {
        "endian": (2, 1),
        "model": (3, 2),
        "reply_level": (8, 1),
        "lowest": (9, 2),
        "highest": (11, 2),
        "phase": (18, 1),
        "mode": (33, 1),
        "torque": (40, 1),
        "acceleration": (41, 1),
        "goal": (42, 2),
        "speed": (46, 2),
        "position": (56, 2),
        "voltage": (62, 1),
        "temperature": (63, 1),
        "fault": (65, 1),
    }
    EEPROM = {"model": 777, "highest": 4095, "phase": 12}
    ANSWERS_WRITES = 1

    def speed_unit(self):
        return (0.0146 if self["phase"] & 4 else 0.732) * math.tau / 60

    def reading(self, ticks):
        if not self["phase"] & 16:
            return ticks % 4096
        return ticks if ticks >= 0 else 0x8000 | -ticks

    def error(self):
        return self["fault"]

    def write(self, name, value):
        if name == "goal":  # assume the worst: it is clamped, and powers even a tripped servo
            value = min(max(value, self["lowest"]), self["highest"])
            self["torque"], self["fault"] = 1, 0
        self[name] = value
        return 0


class SmartServos(EmulatedPort):
    def __init__(self, path, ids=(1, 2), zeros=None, **options):
        """The first `ids` turn the arm's joints, and the rest turn nothing."""
        zeros = zeros or [2048] * len(ids)
        self.servos = {servo: self.SERVO(zero) for servo, zero in zip(ids, zeros, strict=True)}
        #: Each write as (servo, register, value); a register not in our table is its address.
        self.writes = []
        #: Each time that torque came on: (servo, ticks from the goal, speed limit in rad/s).
        self.power_ups = []
        self.requests = 0
        self._heard = math.inf
        super().__init__(path, **options)

    @property
    def powered(self):
        return [bool(servo["torque"]) for servo in self.servos.values()]

    def overload(self, servo):
        with self.lock:
            self.servos[servo]["fault"], self.servos[servo]["torque"] = 32, 0

    def targets(self, seconds):
        pairs = zip(self.servos.values(), self.arm.shafts.tolist(), strict=False)
        return [servo.target(angle, seconds) for servo, angle in pairs]

    def execute(self, address_size, to, instruction, data):
        def split(data):
            fields = struct.unpack_from("<HH" if address_size == 2 else "BB", data)
            return *fields, data[2 * address_size :]

        self.check_watchdogs(self._time - self._heard)
        self._heard, self.requests = self._time, self.requests + 1
        if instruction == SYNC_WRITE:
            address, size, rest = split(data)
            for start in range(0, len(rest), size + 1):
                self._write(rest[start], address, rest[start + 1 : start + 1 + size])
            goals = [(servo["goal"] - 2048) * TICK for servo in self.servos.values()]
            self.goals.append((self._time, goals[:2]))
        elif instruction == SYNC_READ:
            address, size, ids = split(data)
            for servo in ids:
                if servo not in self.servos:
                    break  # each waits for the one before it
                self.reply(servo, 0, self.servos[servo].read(address, size))
        elif to in self.servos and instruction == READ:
            self.reply(to, 0, self.servos[to].read(*split(data)[:2]))
        elif to in self.servos and instruction == WRITE:
            address = int.from_bytes(data[:address_size], "little")
            error = self._write(to, address, data[address_size:])
            if self.servos[to]["reply_level"] == self.SERVO.ANSWERS_WRITES:
                self.reply(to, error, b"")

    def check_watchdogs(self, silence):
        pass

    def _write(self, number, address, data):
        servo = self.servos.get(number)
        if servo is None:
            return 0
        name = {place: name for name, place in servo.TABLE.items()}.get((address, len(data)))
        value = int.from_bytes(data, "little", signed=len(data) == 4)
        self.writes.append((number, name or address, value))
        limp = not servo["torque"]
        error = servo.write(name, value) if name else 0
        if limp and servo["torque"]:
            speed = servo["speed"] * servo.speed_unit() or math.inf
            self.power_ups.append((number, abs(servo["goal"] - servo.ticks), speed))
        return error


def crc16(data):
    crc = 0
    for byte in data:
        crc ^= byte << 8
        for _ in range(8):
            crc = (crc << 1 ^ (0x8005 if crc & 0x8000 else 0)) & 0xFFFF
    return crc


class DynamixelBus(SmartServos):
    """Protocol 2.0."""

    SERVO = Xl330
    HEADER = b"\xff\xff\xfd\x00"

    def take(self, buffer):
        if len(buffer) < 7:
            return 0
        if buffer[:4] != self.HEADER:
            return 1
        end = 7 + int.from_bytes(buffer[5:7], "little")
        if len(buffer) < end:
            return 0
        if crc16(buffer[: end - 2]) == int.from_bytes(buffer[end - 2 : end], "little"):
            data = bytes(buffer[8 : end - 2]).replace(b"\xff\xff\xfd\xfd", b"\xff\xff\xfd")
            self.execute(2, buffer[4], buffer[7], data)
        return end

    def reply(self, servo, error, data):
        body = bytes([0x55, error | self.servos[servo].error()]) + data
        body = body.replace(b"\xff\xff\xfd", b"\xff\xff\xfd\xfd")
        packet = self.HEADER + struct.pack("<BH", servo, len(body) + 2) + body
        self.send(packet + struct.pack("<H", crc16(packet)))

    def check_watchdogs(self, silence):
        for servo in self.servos.values():
            if (
                servo["torque"]
                and 0 < servo["watchdog"] < 128
                and silence > 0.02 * servo["watchdog"]
            ):
                servo["watchdog"], servo["goal"] = 255, servo.ticks


class FeetechBus(SmartServos):
    SERVO = Sts3215

    def take(self, buffer):
        if len(buffer) < 4:
            return 0
        if buffer[:2] != b"\xff\xff":
            return 1
        end = 4 + buffer[3]
        if len(buffer) < end:
            return 0
        if sum(buffer[2:end]) % 256 == 255:
            self.execute(1, buffer[2], buffer[4], bytes(buffer[5 : end - 1]))
        return end

    def reply(self, servo, error, data):
        body = bytes([servo, len(data) + 2, self.servos[servo].error()]) + data
        self.send(b"\xff\xff" + body + bytes([~sum(body) & 0xFF]))
