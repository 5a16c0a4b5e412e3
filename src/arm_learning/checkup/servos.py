"""Finds and checks servos. Nothing here moves one, or changes any of its registers."""

import contextlib
import os
import time
from collections.abc import Iterator, Sequence
from typing import Any

from tqdm import tqdm

from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.control.free_space import FreeSpace
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.devices.control_tables import FAMILIES
from arm_learning.devices.serial_port import PORT_ERRORS, NoReply, permission_advice, usb_ports
from arm_learning.devices.servo_arm import ServoArm, open_arm
from arm_learning.devices.servo_settings import MAX_SERVO_ID, ServoSettings
from arm_learning.devices.smart_bus import SmartBus
from arm_learning.errors import InputError

_USUAL_IDS = range(17)
_READ_SECONDS = 0.7
_SLOWEST_RATE = 25.0  # Hz


def check_ports() -> Iterator[Finding]:
    ports = usb_ports()
    if not ports:
        yield Finding(
            NOTE, "port", "there is no USB serial port; servos need their cable plugged in"
        )
    for port in ports:
        # Only asked, since opening it would reset an Arduino that has some other job.
        if os.access(port, os.R_OK | os.W_OK):
            yield Finding(OK, "port", port)
        else:
            yield Finding(FAULT, "port", permission_advice(port))


def only_port() -> str:
    ports = usb_ports()
    if not ports:
        raise InputError("there is no USB serial port; plug in the cable, or name one with --port")
    if len(ports) > 1:
        raise InputError(f"choose with --port among: {', '.join(ports)}")
    return ports[0]


def find_servos(kind: str, port: str, baud: int, wanted: Sequence[int]) -> dict[str, Any]:
    """The `baud_rate`, `servo_ids` and `hold_ids` of what answers on a port."""
    rates = [baud] if baud else FAMILIES[kind].baud_rates
    searches = [(rate, sorted({*_USUAL_IDS, *wanted})) for rate in rates]
    if not wanted:
        searches.append((rates[0], list(range(len(_USUAL_IDS), MAX_SERVO_ID + 1))))
    for rate, candidates in searches:
        with contextlib.closing(SmartBus(kind, port, rate)) as bus:
            progress = tqdm(candidates, f"looking at {rate} baud", leave=False, disable=None)
            found = [servo for servo in progress if _answers(bus, servo)]
        if found:
            break
    else:
        raise InputError(
            f"no {kind} servo answers on {port} at {', '.join(map(str, rates))} baud; servos need "
            "their own power supply beside USB, and two with the same id drown each other out"
        )
    if missing := [servo for servo in wanted if servo not in found]:
        raise InputError(f"no servo has id {missing[0]}; at {rate} baud, {port} has {found}")
    if not wanted and len(found) != 2:
        advice = "name the joints' with --ids, from the base to the hand (2,3 on an SO-101)"
        if len(found) == 1:
            advice = f"new ones all have id 1: connect each alone and set it in {bus.family.tool}"
        raise InputError(f"{port} has the servos {found}; {advice}")
    ids = list(wanted) or found
    held = [servo for servo in found if servo not in ids]
    return {"baud_rate": rate, "servo_ids": ids} | ({"hold_ids": held} if held else {})


def _answers(bus: SmartBus, servo: int) -> bool:
    try:
        bus.read(servo, bus.family.torque, tries=2 if servo in _USUAL_IDS else 1)
    except NoReply:
        return False
    return True


def check_servos(settings: ServoSettings, learner: LoopSettings | None = None) -> Iterator[Finding]:
    try:
        with contextlib.closing(open_arm(settings)) as arm:
            yield Finding(OK, "port", f"{settings.port} at {settings.baud} baud")
            yield from _check_readings(arm, settings)
            if not arm.alarm:
                yield from _check_enable(arm, settings, learner)
    except (InputError, *PORT_ERRORS) as error:
        yield Finding(FAULT, "servos", str(error))


def _check_readings(arm: ServoArm, settings: ServoSettings) -> Iterator[Finding]:
    started, poses = time.monotonic(), []
    while (now := time.monotonic()) - started < _READ_SECONDS:
        poses.append(arm.read(now))
    good = [pose for pose in poses if pose is not None]
    rate, lost = len(good) / (now - started), len(poses) - len(good)
    for _ in range(3 * len(settings.servo_ids + settings.hold_ids)):
        arm.inspect()
    health = ", ".join(f"{name} {value}" for name, value in sorted(arm.health().items()))
    yield Finding(FAULT, "servos", arm.alarm) if arm.alarm else Finding(OK, "servos", health)
    if lost > 0.02 * len(poses) + 1 or not good:
        yield Finding(FAULT, "servos", f"{lost} of {len(poses)} readings failed: {arm.read_error}")
    elif rate < _SLOWEST_RATE:
        yield Finding(NOTE, "rate", f"only {rate:.0f} readings a second; raise the baud rate")
    else:
        yield Finding(OK, "rate", f"the bus gives {rate:.0f} readings a second")


def _check_enable(
    arm: ServoArm, settings: ServoSettings, learner: LoopSettings | None
) -> Iterator[Finding]:
    """Goes through what an enable does, short of powering anything."""
    try:
        arm.check_writes()
    except InputError as error:
        yield Finding(FAULT, "servos", str(error))
    goal = arm.starting_goal(time.monotonic())
    problem = settings.outside(goal)
    if learner and learner.joints == settings.joints:
        pose = arm.read(time.monotonic()) or goal
        problem = problem or learner.outside(pose)
        if box := FreeSpace(learner.limits, learner.keep_out).box_around(pose):
            problem = problem or f"the arm is inside keep_out box {box}: move it out"
    if problem:
        yield Finding(FAULT, "pose", problem)
    elif not settings.encoders:
        text = f"cannot be measured: put the arm at {list(settings.start_pose)} before enabling it"
        yield Finding(NOTE, "pose", text)
    elif goal != settings.clipped(goal):
        yield Finding(NOTE, "pose", "a little outside the limits; an enable brings it in slowly")
