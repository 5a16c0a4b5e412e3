"""The registers of each family of smart servos, from their makers' control tables."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

TICKS_PER_TURN = 4096
RADIANS_PER_TICK = 2 * math.pi / TICKS_PER_TURN
CENTRE_TICK = TICKS_PER_TURN // 2
_MULTI_TURN_TICKS = 256 * TICKS_PER_TURN - 1
_RPM = 2 * math.pi / 60


def angle_of(ticks: float) -> float:
    """Zero is the middle of the encoder's turn, so its wrap is at ±π."""
    return (ticks - CENTRE_TICK) * RADIANS_PER_TICK


def ticks_of(angle: float) -> int:
    return CENTRE_TICK + round(angle / RADIANS_PER_TICK)


class Register(NamedTuple):
    """Little-endian. Four-byte registers are two's complement; others may have a sign bit."""

    address: int
    size: int
    sign_bit: int = 0

    def decode(self, data: list[int]) -> int:
        value = int.from_bytes(bytes(data), "little", signed=self.size == 4)
        if self.sign_bit and value >> self.sign_bit:
            return -(value & ((1 << self.sign_bit) - 1))
        return value


class Setup(NamedTuple):
    """What a servo's EEPROM says. `objection` is why it cannot be driven as it is."""

    model: str
    lowest: int  # ticks that it accepts as goals, on this side of the encoder's wrap
    highest: int
    multi_turn: bool  # it counts on through the wrap, even while it holds
    speed_unit: float  # rad/s
    objection: str | None


Read = Callable[[Register], int]


@dataclass(frozen=True, kw_only=True)
class Family:
    protocol: float
    baud_rates: tuple[int, ...]
    tool: str  # the maker's program for changing the EEPROM
    answer_writes: str  # the setting with which a servo replies to writes
    read_setup: Callable[[Read], Setup]
    torque: Register  # the first address that is not EEPROM
    acceleration: Register
    speed: Register
    goal: Register
    position: Register
    voltage: Register  # 0.1 V
    temperature: Register
    watchdog: Register | None  # it reads -1 once it has tripped
    fault_register: Register
    fault_names: Mapping[int, str]
    alert_bits: int  # of a reply's error byte; its other bits mean that the request was refused


def _dynamixel_setup(read: Read) -> Setup:
    mode, drive_mode, offset = read(Register(11, 1)), read(Register(10, 1)), read(Register(20, 4))
    model, multi_turn = read(Register(0, 2)), mode in (4, 5)
    if multi_turn:  # these modes ignore the position limits
        lowest, highest = -_MULTI_TURN_TICKS, _MULTI_TURN_TICKS
    else:
        offset = offset if abs(offset) <= 1024 else 0  # position mode ignores larger ones
        lowest = max(read(Register(52, 4)), offset)
        highest = min(read(Register(48, 4)), TICKS_PER_TURN - 1 + offset)
    objection = None
    if not 1000 <= model < 2000:
        objection = f"is model {model}, which does not have the X series' registers"
    elif mode != 3 and not multi_turn:
        objection = f"has operating mode {mode}; set it to 3 (position)"
    elif drive_mode & 4:
        objection = "has a time-based profile, which sets no speed limit; make it velocity-based"
    return Setup(
        model=f"Dynamixel model {model}",
        lowest=lowest,
        highest=highest,
        multi_turn=multi_turn,
        speed_unit=0.229 * _RPM,
        objection=objection,
    )


def _feetech_setup(read: Read) -> Setup:
    mode, phase, model = read(Register(33, 1)), read(Register(18, 1)), read(Register(3, 2))
    objection = None
    if read(Register(2, 1)):
        objection = "is big-endian, so it is an SCS servo and not an STS"
    elif mode != 0:
        objection = f"has operating mode {mode}; set it to 0 (position)"
    return Setup(
        model="STS3215" if model == 777 else f"Feetech model {model}",
        lowest=read(Register(9, 2)),
        highest=min(read(Register(11, 2)) or TICKS_PER_TURN, TICKS_PER_TURN - 1),  # 0: no limit
        multi_turn=False,
        speed_unit=RADIANS_PER_TICK * (1 if phase & 4 else 50),
        objection=objection,
    )


FAMILIES = {
    "dynamixel": Family(
        protocol=2.0,
        baud_rates=(57_600, 1_000_000, 115_200, 2_000_000, 3_000_000, 4_000_000),
        tool="DYNAMIXEL Wizard",
        answer_writes="Status Return Level (68) to 2",
        read_setup=_dynamixel_setup,
        torque=Register(64, 1),
        acceleration=Register(108, 4),
        speed=Register(112, 4),
        goal=Register(116, 4),
        position=Register(132, 4),
        voltage=Register(144, 2),
        temperature=Register(146, 1),
        watchdog=Register(98, 1),
        fault_register=Register(70, 1),
        fault_names={
            1: "a wrong voltage",
            4: "overheating",
            8: "an encoder fault",
            16: "an electrical fault",
            32: "an overload",
        },
        alert_bits=0x80,
    ),
    "feetech": Family(
        protocol=1.0,
        baud_rates=(1_000_000, 500_000, 115_200, 57_600, 38_400),
        tool="Feetech's FD",
        answer_writes="Response Status Level (8) to 1",
        read_setup=_feetech_setup,
        torque=Register(40, 1),
        acceleration=Register(41, 1),
        speed=Register(46, 2),
        goal=Register(42, 2, sign_bit=15),
        position=Register(56, 2, sign_bit=15),
        voltage=Register(62, 1),
        temperature=Register(63, 1),
        watchdog=None,
        fault_register=Register(65, 1),
        fault_names={
            1: "a wrong voltage",
            2: "an encoder fault",
            4: "overheating",
            8: "too much current",
            32: "an overload",
        },
        alert_bits=0xFF,
    ),
}
