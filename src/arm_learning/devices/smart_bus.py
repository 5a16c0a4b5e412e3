"""Registers of Dynamixel and Feetech servos, through `dynamixel_sdk`, with every reply checked."""

import contextlib
import functools
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from arm_learning.devices.control_tables import FAMILIES, Register, Setup
from arm_learning.devices.serial_port import (
    PORT_ERRORS,
    REPLY_SECONDS,
    WRITE_TIMEOUT_SECONDS,
    NoReply,
    PortClaim,
    library,
)
from arm_learning.errors import InputError

T = TypeVar("T")

_TRIES = 5
_READ_WAIT_SECONDS = 0.005


class _Silence(NoReply):
    """No reply at all."""


class SmartBus:
    """Calls raise `NoReply` for a bad reply, and one of `PORT_ERRORS` once the port is gone."""

    def __init__(self, kind: str, path: str, baud: int) -> None:
        self.family = FAMILIES[kind]
        #: Servos whose latest reply reported a hardware fault.
        self.alerting: set[int] = set()
        self._sdk = library("dynamixel_sdk", "dynamixel-sdk")
        self._packets = self._sdk.PacketHandler(self.family.protocol)
        self._port = self._sdk.PortHandler(path)
        self._port.setPacketTimeout = self._start_waiting
        self._claim = PortClaim(path)
        try:
            if not self._port.setBaudRate(baud):
                rates = ", ".join(map(str, sorted(self.family.baud_rates)))
                raise InputError(f"baud_rate is {baud}, but must be one of: {rates}")
            # The SDK polls without waiting, which would take a core and starve other threads.
            self._port.ser.timeout = _READ_WAIT_SECONDS
            self._port.ser.write_timeout = WRITE_TIMEOUT_SECONDS
            with contextlib.suppress(ValueError, NotImplementedError):
                self._port.ser.set_low_latency_mode(True)  # FTDI chips hold replies for 16 ms
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._port.ser is not None:
            with contextlib.suppress(*PORT_ERRORS):
                self._port.closePort()
        self._claim.release()

    def read(self, servo: int, register: Register, tries: int = _TRIES) -> int:
        def attempt() -> int:
            sent = self._packets.readTx(self._port, servo, register.address, register.size)
            self._check(servo, sent, 0)
            return self._receive(servo, register)

        return self._persist(attempt, tries)

    def read_setup(self, servo: int) -> Setup:
        return self.family.read_setup(functools.partial(self.read, servo))

    def read_positions(self, servos: Sequence[int], tries: int = _TRIES) -> list[int]:
        position = self.family.position
        if self.family.protocol == 1.0:  # for which the SDK has no group read
            return [self.read(servo, position, tries) for servo in servos]

        def attempt() -> list[int]:
            group = self._sdk.GroupSyncRead(self._port, self._packets, *position[:2])
            for servo in servos:
                group.addParam(servo)
            self._check(servos[0], group.txPacket(), 0)
            # The group's own receiver would discard each servo's error byte.
            return [self._receive(servo, position) for servo in servos]

        return self._persist(attempt, tries)

    def write(self, servo: int, register: Register, value: int, tries: int = _TRIES) -> None:
        data = self._encode(register, value)

        def attempt() -> None:
            reply = self._packets.writeTxRx(self._port, servo, *register[:2], data)
            self._check(servo, *reply)

        try:
            self._persist(attempt, tries)
        except _Silence as error:
            self.read(servo, register, tries=1)  # raises if it is silent altogether
            raise NoReply(
                f"servo {servo} answers reads but not writes; set its "
                f"{self.family.answer_writes} in {self.family.tool}"
            ) from error

    def write_goals(self, goals: Mapping[int, int]) -> None:
        """One packet, so that all joints move together. Servos do not answer it."""
        goal = self.family.goal
        data = [b for servo, ticks in goals.items() for b in (servo, *self._encode(goal, ticks))]
        self._port.is_using = False
        self._packets.syncWriteTxOnly(self._port, goal.address, goal.size, data, len(data))

    def fault_of(self, servo: int) -> str | None:
        """The hardware faults that a servo reports, in words."""
        bits = self.read(servo, self.family.fault_register)
        names = [name for bit, name in self.family.fault_names.items() if bits & bit]
        return " and ".join(names) or ("a hardware fault" if servo in self.alerting else None)

    def _start_waiting(self, reply_bytes: int) -> None:
        on_the_wire = self._port.tx_time_per_byte * reply_bytes
        self._port.setPacketTimeoutMillis(on_the_wire + 1000 * REPLY_SECONDS)

    def _encode(self, register: Register, value: int) -> list[int]:
        if register.address < self.family.torque.address:
            raise ValueError(f"address {register.address} is EEPROM, which we never write")
        return list(value.to_bytes(register.size, "little", signed=register.size == 4))

    def _persist(self, attempt: Callable[[], T], tries: int) -> T:
        failures = 0
        while True:
            self._port.is_using = False  # the SDK leaves it set if a transfer is interrupted
            try:
                result = attempt()
            except NoReply:
                self._port.ser.reset_input_buffer()
                failures += 1
                if failures == tries:
                    raise
                continue
            if failures:  # that may have been the late reply, with a second one still to come
                time.sleep(REPLY_SECONDS)
                self._port.ser.reset_input_buffer()
            return result

    def _receive(self, servo: int, register: Register) -> int:
        # The SDK cuts any reply to the length asked for, even a late one to an earlier request.
        # Asking for too much gives the whole of it, checksum included, and so its true length.
        data, result, error = self._packets.readRx(self._port, servo, register.size + 3)
        self._check(servo, result, error)
        if len(data) != register.size + (2 if self.family.protocol == 2.0 else 1):
            raise NoReply(f"servo {servo} answered another request")
        (self.alerting.add if error else self.alerting.discard)(servo)
        return register.decode(data[: register.size])

    def _check(self, servo: int, result: Any, error: int) -> None:
        if result == self._sdk.COMM_RX_CORRUPT:
            raise NoReply(f"the reply of servo {servo} is garbled")
        if result != self._sdk.COMM_SUCCESS:
            raise _Silence(f"servo {servo} does not answer")
        if refusal := error & ~self.family.alert_bits:
            why = self._packets.getRxPacketError(refusal).removeprefix("[RxPacketError] ")
            raise NoReply(f"servo {servo} refused a request ({why})")
