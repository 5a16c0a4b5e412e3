"""Sets the registers that the driver needs, and puts them back for the next program."""

import contextlib
from collections.abc import Mapping

from arm_learning.devices.control_tables import Register
from arm_learning.devices.serial_port import PORT_ERRORS, NoReply
from arm_learning.devices.smart_bus import SmartBus
from arm_learning.errors import InputError

#: What each register held before we changed it, by servo and register.
Originals = dict[tuple[int, Register], int]

_TRIPPED = 255


def override(
    bus: SmartBus, servo: int, values: Mapping[Register, int], originals: Originals
) -> None:
    """Write `values` to registers for which 0 means off, and note what they held."""
    for register, value in values.items():
        found = bus.read(servo, register)
        # Our own value is what a run that was killed has left, and a tripped watchdog is no value.
        left_over = found == value or (register == bus.family.watchdog and found == _TRIPPED)
        if (original := 0 if left_over else found) != value:
            originals.setdefault((servo, register), original)
        bus.write(servo, register, value)
        if bus.read(servo, register) != value:
            raise InputError(f"servo {servo} did not take {value} at address {register.address}")


def restore(bus: SmartBus, originals: Originals) -> None:
    """Whatever cannot be written now stays in `originals`."""
    for (servo, register), value in list(originals.items()):
        with contextlib.suppress(NoReply, *PORT_ERRORS):
            bus.write(servo, register, value, tries=2)
            del originals[servo, register]
