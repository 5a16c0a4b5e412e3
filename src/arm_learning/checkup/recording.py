"""Asks the user to move the arm by hand, and records how far."""

import contextlib
import os
import select
import sys
import termios
import time
from collections.abc import Callable

from arm_learning.checkup.travel import Travel
from arm_learning.devices.control_tables import angle_of
from arm_learning.devices.serial_port import PORT_ERRORS, NoReply
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.devices.smart_arm import usable_range
from arm_learning.devices.smart_bus import SmartBus
from arm_learning.errors import InputError

_POLL_SECONDS = 0.01
_SHOW_SECONDS = 0.1


def record_servos(settings: ServoSettings) -> Travel:
    ids = settings.servo_ids
    try:
        with contextlib.closing(SmartBus(settings.bus, settings.port, settings.baud)) as bus:
            setups = [bus.read_setup(servo) for servo in ids]
            for servo, setup in zip(ids, setups, strict=True):
                if setup.objection:  # another kind of servo has something else at `torque`
                    raise InputError(f"servo {servo} {setup.objection}")
            travel = Travel(settings.joints, list(map(usable_range, setups)))
            if any(bus.read(servo, bus.family.torque) for servo in ids):
                _say("The servos are holding the arm. Support it, then press Enter to let go.")
                _wait_for_enter(lambda: None)
                for servo in ids:
                    bus.write(servo, bus.family.torque, 0)

            def sample() -> None:
                with contextlib.suppress(NoReply):
                    travel.add([angle_of(ticks) for ticks in bus.read_positions(ids)])

            record(travel, sample)
    except PORT_ERRORS as error:
        raise InputError(f"lost {settings.port} while recording ({error})") from error
    return travel


def record(travel: Travel, sample: Callable[[], None]) -> None:
    """Call `sample`, which adds to `travel`, until the user is done."""
    _say("Move each joint to both ends of the travel that is safe, then press Enter.")
    shown = time.monotonic()

    def sample_and_show() -> None:
        nonlocal shown
        sample()
        if sys.stderr.isatty() and time.monotonic() - shown > _SHOW_SECONDS:
            shown = time.monotonic()
            print(f"\r{travel}\x1b[K", end="", file=sys.stderr, flush=True)

    _wait_for_enter(sample_and_show)


def _say(text: str) -> None:
    print(f"\n{text}", file=sys.stderr, flush=True)


def _wait_for_enter(meanwhile: Callable[[], None]) -> None:
    keyboard = sys.stdin.fileno()
    if os.isatty(keyboard):
        termios.tcflush(keyboard, termios.TCIFLUSH)  # an earlier Enter must not drop the arm
    while True:
        meanwhile()
        if select.select([keyboard], [], [], _POLL_SECONDS)[0]:
            key = os.read(keyboard, 1)
            if not key:
                raise InputError("recording needs a terminal, to press Enter in")
            if key == b"\n":
                return
