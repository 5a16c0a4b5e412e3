"""An Arduino that runs StandardFirmata, from the protocol's document and Arduino's Servo class."""

import csv

import numpy as np

from emulated_port import EmulatedPort

OUTPUT, SERVO = 1, 4
START, END = 0xF0, 0xF7
PINS = 20


def even_servo(pulse):
    return (pulse - 1500) / 570


def measured_servos(shared_data):
    """Each real servo's angle for a pulse, zero at 1500 µs, from the public tables."""
    with open(next((shared_data / "servo_tables").glob("*.csv"))) as file:
        rows = list(csv.DictReader(file))

    def curve(servo):
        points = [(r["pulse_width_us"], r["angle_deg"]) for r in rows if r["servo"] == servo]
        pulses, degrees = np.array(sorted(np.array(points, dtype=float).tolist())).T
        angles = np.radians(degrees - np.interp(1500, pulses, degrees))
        return lambda pulse: float(np.interp(pulse, pulses, angles))

    return [curve("1"), curve("2")]


class FirmataBoard(EmulatedPort):
    def __init__(self, path, pins=(9, 10), curves=(even_servo,) * 2, resets=True, **options):
        self.pins, self.curves, self.resets = pins, curves, resets
        #: Every pulse width that each joint's servo has been left with.
        self.pulses_seen = {pin: [] for pin in pins}
        self._clear()
        super().__init__(path, **{"pose": (0.0, 0.0), "servo_lag": 0.06, **options})

    @property
    def powered(self):
        return [pin in self._pulses for pin in self.pins]

    def restart(self):
        with self.lock:
            self._clear()
            self.send(b"\xf9\x02\x05")
            self._sysex(0x79, b"")

    def on_flush(self):
        if self.resets:  # opening the port pulls the reset line
            self.restart()

    def spoil(self, reply):
        return reply[:-2]  # there is no checksum to break, so bytes go missing

    def targets(self, seconds):
        for pin, seen in self.pulses_seen.items():
            if pin in self._pulses and seen[-1:] != [self._pulses[pin]]:
                seen.append(self._pulses[pin])
        return [
            curve(self._pulses[pin]) if pin in self._pulses else angle
            for pin, curve, angle in zip(self.pins, self.curves, self.arm.shafts, strict=True)
        ]

    def take(self, buffer):
        if buffer[:1] == bytes([START]):
            end = buffer.find(END)
            if end > 0:
                self._sysex(buffer[1], buffer[2:end])
            return end + 1
        if buffer and (buffer[0] & 0xF0 == 0xE0 or buffer[0] == 0xF4):
            if len(buffer) < 3:
                return 0
            if buffer[0] != 0xF4:
                self._write(buffer[0] & 0x0F, buffer[1] | buffer[2] << 7)
            elif buffer[2] == SERVO:
                self._attach(buffer[1], 544, 2400)
            else:
                self._pulses.pop(buffer[1], None)
            return 3
        return min(len(buffer), 1)

    def _clear(self):
        self._pulses, self._ranges, self._states = {}, {}, {}

    def _sysex(self, command, data):
        if command == 0x79:
            self._answer(0x79, [2, 5, *"StandardFirmata.ino".encode("utf-16-le")])
        elif command == 0x6B:
            modes = [0, 1, 11, 1, OUTPUT, 1, SERVO, 14, 0x7F]
            self._answer(0x6C, [0x7F, 0x7F, *modes * (PINS - 2)])
        elif command == 0x6D:
            state = self._states.get(data[0], 0)
            mode = SERVO if data[0] in self._pulses else OUTPUT
            self._answer(0x6E, [data[0], mode, state & 0x7F, *([state >> 7] if state >> 7 else [])])
        elif command == 0x70:
            self._attach(data[0], data[1] | data[2] << 7, data[3] | data[4] << 7)
        elif command == 0x6F:
            self._write(data[0], sum(part << 7 * place for place, part in enumerate(data[1:])))

    def _answer(self, command, data):
        self.send(bytes([START, command, *data, END]))

    def _attach(self, pin, low, high):
        def stored(usual, wanted):  # in a signed byte, in steps of 4 µs
            return usual - 4 * ((int((usual - wanted) / 4) + 128) % 256 - 128)

        self._ranges[pin] = stored(544, low), stored(2400, high)
        self._pulses[pin], self._states[pin] = 1500, 0

    def _write(self, pin, value):
        if pin not in self._pulses:
            return
        low, high = self._ranges[pin]
        self._states[pin] = value
        if value < 544:  # taken for degrees
            value = low + min(value, 180) * (high - low) // 180
        self._pulses[pin] = min(max(value, low), high)
        if pin == self.pins[-1] and all(self.powered):
            self.goals.append((self._time, [(self._pulses[p] - 1500) / 600 for p in self.pins]))
