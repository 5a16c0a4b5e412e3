"""Servo pulses on an Arduino that runs Firmata, through pyFirmata2."""

import contextlib
import time
from collections.abc import Callable, Mapping
from typing import Any

from arm_learning.devices.serial_port import (
    PORT_ERRORS,
    REPLY_SECONDS,
    WRITE_TIMEOUT_SECONDS,
    NoReply,
    PortClaim,
    library,
)

# Opening the port resets most boards, and bytes sent meanwhile can keep them in the bootloader.
BOOTLOADER_SECONDS = 2.0
START_SECONDS = 7.0
_NO_PINS: dict[str, tuple[int, ...]] = {"analog": (), "digital": (), "pwm": (), "disabled": ()}


class FirmataBoard:
    """Uses the library's messages but not its pins, which attach at 0° and stop at pin 15."""

    def __init__(self, path: str, baud: int) -> None:
        #: Counts the version reports, which the board sends unasked each time it starts.
        self.starts = 0
        self._lib = library("pyfirmata2.pyfirmata2", "pyfirmata2")
        self._replies: dict[int, tuple[int, ...]] = {}
        self._board: Any = None
        self._claim = PortClaim(path)
        try:
            self._connect(path, baud)
        except BaseException:
            self.close()
            raise

    @property
    def firmware(self) -> str:
        version = ".".join(map(str, self._board.firmware_version))
        return f"{self._board.firmware} {version}"

    def close(self) -> None:
        if self._board is not None:
            with contextlib.suppress(*PORT_ERRORS):
                self._board.sp.close()
        self._claim.release()

    def servo_pins(self) -> list[int]:
        reply = self._ask(self._lib.CAPABILITY_QUERY, [], self._lib.CAPABILITY_RESPONSE, 1.0)
        pins = bytes(reply).split(b"\x7f")  # each a list of (mode, resolution)
        return [pin for pin, modes in enumerate(pins) if self._lib.SERVO in modes[::2]]

    def pulse_of(self, pin: int, seconds: float = 0.0) -> int | None:
        """The value that the board last took for a pin, or None if that drives no servo."""
        lib = self._lib
        reply = self._ask(lib.PIN_STATE_QUERY, [pin], lib.PIN_STATE_RESPONSE, seconds)
        if len(reply) < 3:
            raise NoReply("the board's reply is garbled")
        value = sum(part << 7 * place for place, part in enumerate(reply[2:]))
        return value if reply[1] == lib.SERVO else None

    def attach(self, pulses: Mapping[int, int], ranges: Mapping[int, tuple[int, int]]) -> None:
        """Start the pulses, in µs. The board itself keeps each within its range from then on."""
        lib, burst = self._lib, bytearray()
        for pin, pulse in pulses.items():
            # The Servo library stores each end in a byte, in steps of 4 µs from 544 and 2400.
            low, high = min(ranges[pin][0], 1000), max(ranges[pin][1] + 3, 1900)
            config = [lib.SERVO_CONFIG, pin, *lib.to_two_bytes(low), *lib.to_two_bytes(high)]
            for message in (config, [lib.EXTENDED_ANALOG, pin, *lib.to_two_bytes(pulse)]):
                burst += bytes([lib.START_SYSEX, *message, lib.END_SYSEX])
        # One write: a pin gives the default 1500 µs from its attachment until its first value.
        self._board.sp.write(burst)

    def write(self, pulses: Mapping[int, int]) -> None:
        for pin, pulse in pulses.items():
            self._board.send_sysex(self._lib.EXTENDED_ANALOG, [pin, *self._lib.to_two_bytes(pulse)])

    def _connect(self, path: str, baud: int) -> None:
        lib = self._lib
        # The library would spin for a fixed 5 s, and not check that anything had answered.
        vars(lib)["BOARD_SETUP_WAIT_TIME"] = 0
        # Its handlers are shared between boards, and its destructor fails if the port did.
        own = {"_command_handlers": {}, "__del__": lambda _: None}
        kind: Any = type("Board", (lib.Board,), own)
        self._board = kind.__new__(kind)
        self._board.sp = contextlib.ExitStack()  # something to close if the port does not open
        with contextlib.suppress(TypeError, IndexError):  # as in _listen
            self._board.__init__(path, _NO_PINS, baud, timeout=0.02)
        self._board.sp.write_timeout = WRITE_TIMEOUT_SECONDS
        self._board.add_cmd_handler(lib.REPORT_VERSION, self._on_version)
        for response in (lib.CAPABILITY_RESPONSE, lib.PIN_STATE_RESPONSE):
            self._board.add_cmd_handler(response, self._keeper(response))
        deadline, wait = time.monotonic() + START_SECONDS, BOOTLOADER_SECONDS
        while not self._listen(lambda: self._board.firmware is not None, wait):
            if time.monotonic() > deadline:
                raise NoReply(
                    f"no Firmata answers on {path} at {baud} baud; upload StandardFirmata with "
                    "the Arduino IDE (File > Examples > Firmata)"
                )
            self._board.send_sysex(lib.QUERY_FIRMWARE, [])
            wait = 0.5

    def _on_version(self, major: int, minor: int) -> None:
        self.starts += 1

    def _keeper(self, response: int) -> Callable[..., None]:
        def keep(*data: int) -> None:
            self._replies[response] = data

        return keep

    def _ask(self, query: int, data: list[int], response: int, seconds: float) -> tuple[int, ...]:
        self._listen(lambda: not self._board.bytes_available(), REPLY_SECONDS)  # late replies
        self._replies.pop(response, None)
        self._board.send_sysex(query, data)

        def answered() -> bool:
            return response in self._replies and list(self._replies[response][: len(data)]) == data

        if not self._listen(answered, seconds or REPLY_SECONDS):
            raise NoReply("the board does not answer")
        return self._replies[response]

    def _listen(self, done: Callable[[], bool], seconds: float) -> bool:
        deadline = time.monotonic() + seconds
        while not done():
            if time.monotonic() > deadline:
                return False
            with contextlib.suppress(TypeError, IndexError):  # the library, on a message cut short
                self._board.iterate()
        return True
