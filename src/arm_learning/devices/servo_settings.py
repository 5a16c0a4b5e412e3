"""What `servo_arm_node` needs to know about a physical arm."""

from collections.abc import Sequence
from dataclasses import dataclass

from arm_learning.control.limits import ArmLimits
from arm_learning.errors import InputError
from arm_learning.settings import setting

FACTORY_BAUD_RATES = {"dynamixel": 57_600, "feetech": 1_000_000, "firmata": 57_600}
CENTRE_PULSE = 1500.0
# Arduino's Servo library takes any smaller number for degrees: 543 would swing to the far end.
SHORTEST_PULSE = 544
LONGEST_PULSE = 2600
MAX_SERVO_ID = 252
_LED_PIN = 13


@dataclass(frozen=True, kw_only=True)
class ServoSettings(ArmLimits):
    bus: str = setting(help="kind of servos", choices=FACTORY_BAUD_RATES)
    port: str = setting(help="serial port, such as /dev/ttyUSB0")
    baud_rate: int = setting(0, help="speed of the port; 0 is the factory's", unit="baud", low=0)
    servo_ids: tuple[int, ...] = setting(
        (), help="dynamixel, feetech: id of each joint's servo", low=0, high=MAX_SERVO_ID
    )
    hold_ids: tuple[int, ...] = setting(
        (), help="dynamixel, feetech: other servos, to hold still", low=0, high=MAX_SERVO_ID
    )
    max_temperature: float = setting(
        65.0, help="dynamixel, feetech: a hotter servo stops the arm", unit="°C", low=30, high=100
    )
    pins: tuple[int, ...] = setting((), help="firmata: pin of each joint's servo", low=2, high=127)
    start_pose: tuple[float, ...] = setting(
        (), help="firmata: where you place the arm before enabling it", unit="rad"
    )
    pulse_per_radian: float = setting(
        600.0,
        help="firmata: rough scale of the pulse, which is 1500 µs at angle 0",
        unit="µs/rad",
        low=100,
        high=2000,
    )
    command_timeout: float = setting(
        0.15, help="the arm brakes when commands pause this long", unit="s", low=0.05, high=0.25
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        needed = ("servo_ids",) if self.encoders else ("pins", "start_pose")
        for name in ("servo_ids", "pins", "start_pose"):
            values = getattr(self, name)
            if name not in needed and values:
                raise InputError(f"{name} does not apply to a {self.bus} arm: use {needed[0]}")
            if name in needed and len(values) != len(self.joints):
                raise InputError(f"{name} has {len(values)} values for {len(self.joints)} joints")
            if name != "start_pose" and len(set(values)) < len(values):
                raise InputError(f"{name} must all differ, not be {list(values)}")
        if self.hold_ids and not self.encoders:
            raise InputError("hold_ids does not apply to a firmata arm")
        if both := sorted(set(self.hold_ids) & set(self.servo_ids)):
            raise InputError(f"servo_ids and hold_ids both have {both}")
        if _LED_PIN in self.pins:
            raise InputError(
                f"pins has {_LED_PIN}, which Firmata pulses to blink the LED each time the board "
                "starts, so that servo would move unasked; wire it to another pin"
            )
        if not self.encoders:
            self._check_pulses()

    def _check_pulses(self) -> None:
        for joint, start, (low, high) in zip(
            self.joints, self.start_pose, self.limits, strict=True
        ):
            if not low <= start <= high:
                raise InputError(
                    f"start_pose puts {joint} at {start:g}, outside its limits {low:g} to {high:g}"
                )
            if self.pulse(low) < SHORTEST_PULSE or self.pulse(high) > LONGEST_PULSE:
                raise InputError(
                    f"the limits of {joint} need pulses of {self.pulse(low)} to {self.pulse(high)} "
                    f"µs, but only {SHORTEST_PULSE} to {LONGEST_PULSE} are safe; keep them within "
                    f"{self.angle(SHORTEST_PULSE + 3):.2f} to {self.angle(LONGEST_PULSE - 3):.2f}"
                )

    @property
    def encoders(self) -> bool:
        return self.bus != "firmata"

    @property
    def baud(self) -> int:
        return self.baud_rate or FACTORY_BAUD_RATES[self.bus]

    def roundable(self, angles: Sequence[float], step: float) -> list[float]:
        """The angles, moved so that rounding to `step` takes none across a limit."""
        return [
            min(max(angle, low + step / 2), high - step / 2) if low <= angle <= high else angle
            for angle, (low, high) in zip(angles, self.limits, strict=True)
        ]

    def pulse(self, angle: float) -> int:
        return round(CENTRE_PULSE + angle * self.pulse_per_radian)

    def angle(self, pulse: float) -> float:
        return (pulse - CENTRE_PULSE) / self.pulse_per_radian
