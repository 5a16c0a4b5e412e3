"""An arm of Dynamixel X or Feetech STS servos."""

import contextlib
import itertools
import math
from collections.abc import Sequence

from arm_learning.control.servo_model import MAX_OFFSET
from arm_learning.devices.control_tables import RADIANS_PER_TICK, Setup, angle_of, ticks_of
from arm_learning.devices.serial_port import NoReply
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.devices.smart_bus import SmartBus
from arm_learning.devices.smart_registers import Originals, override, restore
from arm_learning.errors import InputError

#: Limits stay this far from the encoder's wrap, so that overshoot cannot cross it.
WRAP_MARGIN = 0.03
_SPEED_HEADROOM = 1.5  # lets a loaded servo catch up with the stream
_FASTEST_POSSIBLE = 15.0  # rad/s, by motor or by hand
_JUMP_SLACK = 0.05  # rad
_RANGE_SLACK = 0.1  # rad: a joint that is pressed against a calibrated stop reads beyond it
_AT_WRAP = math.pi - 8 * RADIANS_PER_TICK


def usable_range(setup: Setup) -> tuple[float, float]:
    """The angles that a servo may be given as limits."""
    edge = math.pi - WRAP_MARGIN
    return max(angle_of(setup.lowest), -edge), min(angle_of(setup.highest), edge)


class SmartArm:
    def __init__(self, settings: ServoSettings, originals: Originals) -> None:
        self.read_error = ""
        self.alarm: str | None = None
        self._settings = settings
        self._ids = settings.servo_ids
        self._names = {
            servo: f"{joint} (servo {servo})"
            for joint, servo in zip(settings.joints, self._ids, strict=True)
        } | {servo: f"servo {servo}" for servo in settings.hold_ids}
        self._originals = originals
        self._speeds: dict[int, int] = {}  # as written, while engaged
        self._sent: dict[int, float] = {}  # the last goals
        self._tripped: set[int] = set()
        self._last: tuple[float, list[float]] | None = None
        self._health: dict[str, str] = {}
        checks = (self._check_power, self._check_heat, self._check_voltage)
        self._checks = itertools.cycle(itertools.product(checks, self._names))
        self._bus = SmartBus(settings.bus, settings.port, settings.baud)
        self._family = self._bus.family
        try:
            self._setups = self._read_setups()
        except BaseException:
            self._bus.close()
            raise

    def read(self, now: float) -> list[float] | None:
        try:
            # Tried once: by the time of a second try, the next goal is due.
            pose = self._plausible(now, self._bus.read_positions(self._ids, tries=1))
        except NoReply as error:
            self.read_error = f"{error}; check the servos' power and cables"
            return None
        with contextlib.suppress(NoReply):  # the next reply will raise the alert again
            self._check_alerts()
        return pose

    def inspect(self) -> None:
        check, servo = next(self._checks)
        with contextlib.suppress(NoReply):  # the checks come round again
            check(servo)

    def starting_goal(self, now: float) -> list[float]:
        goals = self._first_goals(now)
        return [angle_of(goals[servo]) for servo in self._ids]

    def holds(self) -> bool:
        return all(map(self._powered, self._names))

    def check_writes(self) -> None:
        for servo in self._names:
            # Should it restart just now, neither of these would power it.
            if self._powered(servo):
                speed = self._family.speed
                self._bus.write(servo, speed, self._bus.read(servo, speed))
            else:
                self._bus.write(servo, self._family.torque, 0)

    def engage(self, now: float) -> list[float]:
        family, bus = self._family, self._bus
        speeds = {}
        for servo, setup in self._setups.items():
            # Speed comes before the goal, since on some servos a goal turns the torque on.
            # Rounding is upward because 0 means no limit.
            wanted = _SPEED_HEADROOM * self._settings.max_speed / setup.speed_unit
            speeds[servo] = min(math.ceil(wanted), 32767)
            # A watchdog that trips blocks all goals, and the guard has limited the acceleration.
            off = dict.fromkeys(filter(None, (family.watchdog, family.acceleration)), 0)
            override(bus, servo, off | {family.speed: speeds[servo]}, self._originals)
        goals = self._first_goals(now)
        for servo, goal in goals.items():
            bus.write(servo, family.goal, goal)
            if bus.read(servo, family.goal) != goal:
                raise InputError(f"{self._names[servo]} did not take its position as its goal")
        for servo in goals:
            bus.write(servo, family.torque, 1)
        self._speeds = speeds
        return [angle_of(goals[servo]) for servo in self._ids]

    def write(self, now: float, angles: Sequence[float]) -> None:
        angles = self._settings.roundable(angles, RADIANS_PER_TICK)
        self._sent = dict(zip(self._ids, angles, strict=True))
        # A goal would wake a servo that has shut itself down.
        goals = {s: ticks_of(angle) for s, angle in self._sent.items() if s not in self._tripped}
        if goals:
            self._bus.write_goals(goals)

    def disengage(self) -> None:
        self._speeds, self._last = {}, None

    def health(self) -> dict[str, str]:
        return self._health

    def close(self) -> None:
        restore(self._bus, self._originals)
        self._bus.close()

    def _read_setups(self) -> dict[int, Setup]:
        settings, setups = self._settings, {}
        limits, tool = dict(zip(self._ids, settings.limits, strict=True)), self._family.tool
        for servo, name in self._names.items():
            try:
                setups[servo] = setup = self._bus.read_setup(servo)
            except NoReply as error:
                raise NoReply(
                    f"{error} on {settings.port} at {settings.baud} baud; check its power, its "
                    f"cable and that no two share an id, or look for it with "
                    f"`arm-learning doctor --arm {settings.bus}`"
                ) from error
            if setup.objection:
                raise InputError(f"{name} {setup.objection} ({tool} shows and changes this)")
            lowest, highest = usable_range(setup)
            low, high = limits.get(servo, (lowest, highest))
            if low < lowest or high > highest:
                raise InputError(
                    f"the limits of {name}, {low:g} to {high:g}, cross the encoder's wrap or the "
                    f"servo's own limits; keep them within {lowest:.2f} to {highest:.2f}, or "
                    "refit the horn so that the middle of the joint's travel reads 0"
                )
        return setups

    def _plausible(self, now: float, ticks: Sequence[int]) -> list[float]:
        pose = list(map(angle_of, ticks))
        if self._last:
            possible = _JUMP_SLACK + _FASTEST_POSSIBLE * max(now - self._last[0], 0.01)
            for servo, angle, before in zip(self._ids, pose, self._last[1], strict=True):
                if abs(angle - before) > possible:
                    raise NoReply(f"servo {servo} reports a jump of {angle - before:.2f} rad")
        self._last = now, pose
        return pose

    def _powered(self, servo: int) -> bool:
        return self._bus.read(servo, self._family.torque) == 1

    def _first_goals(self, now: float) -> dict[int, int]:
        """Ticks that keep each servo where it is. One of `hold_ids` that holds already needs none.

        A servo carries its load by being off its goal, so one that holds keeps the goal it has.
        """
        family, bus, goals = self._family, self._bus, {}
        self._plausible(now, bus.read_positions(self._ids))
        powered = set(filter(self._powered, self._names))
        for servo in self._settings.hold_ids:
            if servo not in powered:
                before, angle = (angle_of(bus.read(servo, family.position)) for _ in range(2))
                if abs(angle - before) > _JUMP_SLACK:
                    raise NoReply(f"servo {servo} is moving, or its readings jump")
                goals[servo] = self._goal_for(servo, angle)
        held = {s: angle_of(bus.read(s, family.goal)) for s in self._ids if s in powered}
        pose = self._plausible(now, bus.read_positions(self._ids))
        for servo, angle, (low, high) in zip(self._ids, pose, self._settings.limits, strict=True):
            # From beyond the wrap, the way in that the numbers suggest is the long way round.
            if 2 * max(low - angle, angle - high) > math.tau - (high - low):
                raise self._out_of_range(servo, angle)
            goal = held.get(servo, angle)
            # Another program's goal that is too far for droop may be stale, or still under way.
            if min(abs(goal - x) for x in (angle, self._sent.get(servo, angle))) > MAX_OFFSET:
                goal = angle
            goals[servo] = self._goal_for(servo, goal)
        self._check_alerts()
        if self.alarm:
            raise InputError(self.alarm)
        return goals

    def _goal_for(self, servo: int, angle: float) -> int:
        setup = self._setups[servo]
        goal = min(max(ticks_of(angle), setup.lowest), setup.highest)
        at_wrap = abs(angle) > _AT_WRAP and not setup.multi_turn
        if at_wrap or abs(angle_of(goal) - angle) > _RANGE_SLACK:
            raise self._out_of_range(servo, angle)
        return goal

    def _out_of_range(self, servo: int, angle: float) -> InputError:
        return InputError(
            f"{self._names[servo]} is at {angle:.2f} rad, past the encoder's wrap or the servo's "
            "own limits; switch it off, turn it by hand to the middle of its travel, and switch "
            "it on"
        )

    def _check_alerts(self) -> None:
        for servo in self._bus.alerting - self._tripped:
            if fault := self._bus.fault_of(servo):
                self._trip(servo, f"reports {fault}; remove the cause and switch it off and on")

    def _trip(self, servo: int, what: str) -> None:
        self._tripped.add(servo)
        self.alarm = self.alarm or f"{self._names[servo]} {what}"

    def _check_power(self, servo: int) -> None:
        """A servo that browns out restarts limp, and with no speed limit."""
        if servo in self._speeds and not self._bus.alerting:
            expected = {self._family.torque: 1, self._family.speed: self._speeds[servo]}
            for register, value in expected.items():
                if all(self._bus.read(servo, register, tries=1) != value for _ in range(2)):
                    self._check_alerts()
                    self._trip(servo, "lost power or restarted; check that its supply is enough")

    def _check_heat(self, servo: int) -> None:
        limit, name = self._settings.max_temperature, self._names[servo]
        for _ in range(3):  # one wild reading must not stop the arm
            degrees = self._bus.read(servo, self._family.temperature, tries=1)
            if degrees <= limit:
                break
        else:
            self.alarm = self.alarm or f"{name} is at {degrees} °C, over {limit:g}; let it cool"
        self._health = self._health | {f"{name} temperature": f"{degrees} °C"}

    def _check_voltage(self, servo: int) -> None:
        volts = self._bus.read(servo, self._family.voltage, tries=1) / 10
        self._health = self._health | {f"{self._names[servo]} voltage": f"{volts:.1f} V"}
