"""An arm of hobby servos. It has no encoders: the commanded angle stands in for the measured."""

import itertools
from collections.abc import Sequence

from arm_learning.devices.firmata_board import FirmataBoard
from arm_learning.devices.serial_port import NoReply
from arm_learning.devices.servo_settings import LONGEST_PULSE, SHORTEST_PULSE, ServoSettings
from arm_learning.errors import InputError

_SETUP_REPLY_SECONDS = 0.5
_RESTARTED = "the board restarted and let go of the servos; give them a power supply of their own"


class FirmataArm:
    def __init__(self, settings: ServoSettings) -> None:
        self.read_error = ""
        self.alarm: str | None = None
        self._settings = settings
        self._pulses = self._pulses_for(settings.start_pose)
        self._attached: set[int] = set()
        self._engaged = False
        self._turns = itertools.cycle(settings.pins)
        self._board = FirmataBoard(settings.port, settings.baud)
        try:
            self._check_pins()
        except BaseException:
            self._board.close()
            raise
        self._starts = self._board.starts

    def read(self, now: float) -> list[float] | None:
        """The commanded pose, as long as the board confirms it, one pin at a time."""
        try:
            for pin in [next(self._turns)] if self._engaged else self._settings.pins:
                self._confirm(pin)
        except NoReply as error:
            self.read_error = f"{error}; check the USB cable"
            return None
        finally:
            if self._attached and self._board.starts != self._starts:
                self.alarm = _RESTARTED
        return self._pose()

    def starting_goal(self, now: float) -> list[float]:
        return self._pose()

    def holds(self) -> bool:
        return len(self._attached) == len(self._pulses)

    def check_writes(self) -> None:
        """Firmata confirms no write, and the only one that could be read back powers a servo."""

    def engage(self, now: float) -> list[float]:
        settings = self._settings
        lows, highs = map(self._pulses_for, (settings.lower_limits, settings.upper_limits))
        limp = {pin: pulse for pin, pulse in self._pulses.items() if pin not in self._attached}
        if not self._attached:
            self._starts = self._board.starts
        self._board.attach(limp, {pin: (lows[pin], highs[pin]) for pin in limp})
        for pin, pulse in self._pulses.items():
            if self._board.pulse_of(pin, _SETUP_REPLY_SECONDS) != pulse:
                raise InputError(f"the board did not start a servo on pin {pin}")
            self._attached.add(pin)
        self._engaged = True
        return self._pose()

    def write(self, now: float, angles: Sequence[float]) -> None:
        self._pulses = self._pulses_for(angles)
        self._board.write(self._pulses)

    def inspect(self) -> None:
        """Hobby servos tell nothing about themselves."""

    def disengage(self) -> None:
        self._engaged = False

    def health(self) -> dict[str, str]:
        pulses = {f"pin {pin} pulse": f"{pulse} µs" for pin, pulse in self._pulses.items()}
        return {"firmware": self._board.firmware} | pulses

    def close(self) -> None:
        self._board.close()

    def _confirm(self, pin: int) -> None:
        pulse = self._board.pulse_of(pin)
        if pin not in self._attached or pulse == self._pulses[pin]:
            return
        # Firmata has no checksum, so only a repeated answer is believed.
        if pulse != self._board.pulse_of(pin):
            raise NoReply("the board's replies are garbled")
        if pulse is None:
            self.alarm = _RESTARTED
        if pulse is None or self._engaged or not SHORTEST_PULSE <= pulse <= LONGEST_PULSE:
            raise NoReply(f"pin {pin} has not taken its goal")
        self._pulses = self._pulses | {pin: pulse}  # it missed our last goals, and so did the arm

    def _pose(self) -> list[float]:
        return [self._settings.angle(pulse) for pulse in self._pulses.values()]

    def _pulses_for(self, angles: Sequence[float]) -> dict[int, int]:
        angles = self._settings.roundable(angles, 1 / self._settings.pulse_per_radian)
        return dict(zip(self._settings.pins, map(self._settings.pulse, angles), strict=True))

    def _check_pins(self) -> None:
        capable = self._board.servo_pins()
        for pin in self._settings.pins:
            if pin not in capable:
                raise InputError(f"pin {pin} cannot drive a servo; on this board, {capable} can")
            # A board that did not restart still holds the last run's pose: go on from there.
            pulse = self._board.pulse_of(pin, _SETUP_REPLY_SECONDS)
            if pulse is not None and not SHORTEST_PULSE <= pulse <= LONGEST_PULSE:
                raise InputError(f"another program left a servo on pin {pin}; reset the board")
            if pulse is not None:
                self._pulses = self._pulses | {pin: pulse}
                self._attached.add(pin)
