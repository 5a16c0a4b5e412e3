"""`arm-learning doctor`: finds what would stop a real arm from working, and writes its config."""

import argparse
import contextlib
import dataclasses
import importlib.util
import json
import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arm_learning.checkup import servos as servo_checks
from arm_learning.checkup.config import check_agreement, settings_of, with_values
from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.checkup.recording import record_servos
from arm_learning.devices.servo_settings import FACTORY_BAUD_RATES, ServoSettings
from arm_learning.devices.tracker_settings import TrackerSettings
from arm_learning.errors import InputError
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.ros.parameters import allows_remote_hosts
from arm_learning.storage.atomic import replacing
from arm_learning.storage.configs import read_config
from arm_learning.storage.share import config_path

if TYPE_CHECKING:
    from arm_learning.ros.doctor_graph import Graph

ARMS = (*FACTORY_BAUD_RATES, "ros2_control")
_NODES = ("servo_arm", "tracker", "learner", "sim_arm", "gz_bridge", "gazebo_arm")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    def numbers(text: str) -> list[int]:
        return [int(number) for number in text.split(",")]

    source = parser.add_mutually_exclusive_group()
    source.add_argument("--config", type=Path, metavar="FILE", help="the arm's config, to check")
    source.add_argument("--arm", choices=ARMS, help="look for an arm that has no config yet")
    parser.add_argument(
        "--write", type=Path, metavar="FILE", help="record limits by hand, and write a new config"
    )
    parser.add_argument("--port", help="serial port (default: the config's, or the only USB one)")
    parser.add_argument("--baud-rate", type=int, default=0, help="(default: try the usual ones)")
    parser.add_argument(
        "--ids", type=numbers, default=[], metavar="1,2", help="servo ids or pins, base first"
    )
    parser.add_argument("--joints", metavar="A,B", help="names of the joints, base first")
    parser.add_argument("--controller", help="node name of the ros2_control controller")
    parser.add_argument("--camera", help="webcam, such as /dev/video2")
    parser.add_argument("--colour", help="the marker's colour, as a name or '#rrggbb'")
    parser.add_argument("--namespace", default="", help="ROS namespace of the arm")
    parser.add_argument(
        "--allow-remote-hosts", action="store_true", help="the arm spans several computers"
    )
    parser.add_argument("--seconds", type=float, default=3.0, help="time to listen (default 3)")
    parser.add_argument("--json", action="store_true", help="print the findings as JSON")


def run(args: argparse.Namespace) -> int:
    """Exits with 1 if anything has to be fixed."""
    if args.write and not (args.arm or args.config):
        raise InputError(f"--write needs --arm ({', '.join(ARMS)}), or a --config to start from")
    if args.write and os.path.lexists(args.write):
        raise InputError(f"{args.write} exists already; choose another name for --write")
    if not 0 < args.seconds <= 600:
        raise InputError(f"--seconds is {args.seconds:g}, but must be from 0 to 600")
    findings = []
    for finding in _or_fault(_Visit(args).findings()):
        findings.append(finding)
        print(finding, file=sys.stderr if args.json else sys.stdout, flush=True)
    faults = sum(finding.level == FAULT for finding in findings)
    if args.json:
        print(json.dumps({"faults": faults, "findings": [each._asdict() for each in findings]}))
    else:
        print(f"\n{faults} to fix." if faults else "\nFound nothing to fix.")
    return 1 if faults else 0


def _or_fault(findings: Iterable[Finding], subject: str = "config") -> Iterator[Finding]:
    try:
        yield from findings
    except InputError as error:
        yield Finding(FAULT, subject, str(error))


class _Visit:
    def __init__(self, args: argparse.Namespace) -> None:
        self._args = args
        self._path = args.config or (args.arm and config_path(f"{args.arm}.yaml"))
        self._sections = read_config(self._path, _NODES) if self._path else {}
        self._changes: dict[str, dict[str, Any]] = {}
        self._take_flags()

    def findings(self) -> Iterator[Finding]:
        learner = settings_of(self._sections, "learner", LearnerSettings)
        tracker = settings_of(self._sections, "tracker", TrackerSettings)
        simulated = {"sim_arm", "gazebo_arm"} & set(self._sections)
        if learner and learner.autostart and not simulated:
            yield Finding(NOTE, "config", "autostart moves the arm unasked; remove it")
        with contextlib.ExitStack() as stack:
            graph = None
            if importlib.util.find_spec("rclpy"):
                from arm_learning.ros.doctor_graph import Graph, listening

                args = self._args
                remote = not self._sections or allows_remote_hosts(self._sections)
                listener = stack.enter_context(listening(args.namespace, args.seconds, remote))
                if learner and learner.controller and (args.arm or args.controller):
                    kind = listener.command_output_of(learner.controller) or learner.command_output
                    self._change("learner", command_output=kind)
                    learner = dataclasses.replace(learner, command_output=kind)
                graph = Graph(listener, learner)
                sim_time = self._sections.get("learner", {}).get("use_sim_time", False)
                yield from graph.check(self._sections, sim_time)
            else:
                text = 'rclpy is missing; source ROS, or pip install ".[ros]" in the checkout'
                yield Finding(FAULT, "ROS", text)
            if tracker and not simulated and not (graph and graph.runs("tracker")):
                yield from _check_tracker(tracker, graph)
            driven = bool(graph and graph.runs("servo_arm"))
            if self._args.write and graph and learner and "servo_arm" not in self._sections:
                yield from _or_fault(self._write_from_topic(graph, learner), "limits")
        if "servo_arm" in self._sections:
            yield from _or_fault(self._visit_servos(learner, driven), "servos")
        elif not self._sections:
            yield from servo_checks.check_ports()
            yield Finding(NOTE, "config", "give --config FILE, or --arm KIND, to check an arm")

    def _change(self, node: str, **values: Any) -> None:
        if node in self._sections:
            self._sections[node].update(values)
            self._changes.setdefault(node, {}).update(values)

    def _change_arm(self, **values: Any) -> None:
        self._change("servo_arm", **values)
        self._change("learner", **values)

    def _take_flags(self) -> None:
        args = self._args
        hobby = self._sections.get("servo_arm", {}).get("bus") == "firmata"
        for flag, node, name in (
            ("port", "servo_arm", "port"),
            ("baud_rate", "servo_arm", "baud_rate"),
            ("ids", "servo_arm", "pins" if hobby else "servo_ids"),
            ("camera", "tracker", "source"),
            ("colour", "tracker", "colour"),
            ("controller", "learner", "controller"),
            ("joints", "learner", None),
        ):
            if not (value := getattr(args, flag)):
                continue
            if node not in self._sections:
                raise InputError(f"--{flag.replace('_', '-')} needs an arm with a {node} section")
            if name:
                self._change(node, **{name: value})
        for node in self._sections if args.allow_remote_hosts else ():
            self._change(node, allow_remote_hosts=True)
        joints = [name.strip() for name in args.joints.split(",")] if args.joints else []
        if args.arm and not joints and len(args.ids) not in (0, 2):
            joints = [f"joint{number}" for number in range(1, len(args.ids) + 1)]
        if joints:
            self._change_arm(joints=joints)
        if args.arm and len(joints) not in (0, 2):
            self._change_arm(lower_limits=[-0.5] * len(joints), upper_limits=[0.5] * len(joints))
            if hobby:
                self._change("servo_arm", start_pose=[0.0] * len(joints))

    def _visit_servos(self, learner: LearnerSettings | None, driven: bool) -> Iterator[Finding]:
        args, section = self._args, self._sections["servo_arm"]
        if driven and args.write:
            raise InputError("stop the running servo_arm before recording limits")
        if args.arm and not driven:
            if "hold_ids" in section:  # the example's; this arm's are found below
                self._change("servo_arm", hold_ids=[])
            self._change("servo_arm", port=args.port or servo_checks.only_port())
            settings_of(self._sections, "servo_arm", ServoSettings)  # refuses bad flags at once
            if args.arm != "firmata":
                found = servo_checks.find_servos(
                    args.arm, section["port"], args.baud_rate, args.ids
                )
                self._change("servo_arm", **found)
        servos = settings_of(self._sections, "servo_arm", ServoSettings)
        assert servos is not None
        if learner:
            yield from check_agreement(servos, learner)
        if driven:  # it has the port, and has spoken for itself
            return
        if args.write and servos.encoders:
            self._change_arm(**record_servos(servos).limits())
            yield from self._write()
            servos = settings_of(self._sections, "servo_arm", ServoSettings) or servos
        elif args.write:
            yield from self._write()
            yield Finding(NOTE, "limits", "hobby servos cannot tell theirs; edit them in the file")
        yield from servo_checks.check_servos(servos, learner)

    def _write_from_topic(self, graph: "Graph", learner: LearnerSettings) -> Iterator[Finding]:
        yield Finding(NOTE, "limits", "use the arm's free-drive mode or its pendant to move it")
        self._change_arm(**graph.record(learner.joints).limits())
        yield from self._write()

    def _write(self) -> Iterator[Finding]:
        arm = self._sections.get("servo_arm") or self._sections["learner"]
        ranges = zip(arm["joints"], arm["lower_limits"], arm["upper_limits"], strict=True)
        yield Finding(
            OK, "limits", ", ".join(f"{j} {low:g} to {high:g}" for j, low, high in ranges)
        )
        text = with_values(self._path.read_text(encoding="utf-8"), self._changes)
        with replacing(self._args.write) as file:
            file.write(text.encode())
        yield Finding(
            OK, "config", f"wrote {self._args.write}; `arm-learning run --config` takes it"
        )


def _check_tracker(tracker: TrackerSettings, graph: "Graph | None") -> Iterator[Finding]:
    if not importlib.util.find_spec("cv2"):
        yield Finding(FAULT, "camera", "OpenCV is missing; pip install opencv-python-headless")
    elif tracker.source:
        from arm_learning.checkup.marker import check_camera

        yield from check_camera(tracker)
    elif graph:
        yield from graph.check_images(tracker)
