"""Keeps a process's ROS traffic on this machine. Needs rclpy only to name the middleware.

ROS's own ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST would not do: Humble ignores it, and later
releases still listen on every interface, and answer any host that names this one as its peer.
"""

import contextlib
import importlib.metadata
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arm_learning.errors import InputError
from arm_learning.settings import Settings, setting
from arm_learning.storage.configs import given_parameter
from arm_learning.storage.share import config_path

#: What each node says on /diagnostics, for the doctor.
REACHABLE_FROM, THIS_MACHINE, THE_NETWORK = "reachable from", "this machine", "the network"
HOW_TO_ALLOW = "set `allow_remote_hosts: true` in the config's /** section"
SET_IT_ONCE = "set it once, for all nodes, in the config's /** section"

_WAYS_OUT = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS_SUPER_CLIENT", "ROS2_EASY_MODE")
_PROFILE_NAMES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_KILTED = 9  # rclpy's major version, from which the first of those names is deprecated
_LOOPBACK = "0100007F"  # as /proc/net/udp writes it


@dataclass(frozen=True, kw_only=True)
class NetworkSettings(Settings):
    allow_remote_hosts: bool = setting(
        False,
        help="let other computers reach the nodes; every node takes it, so set it under `/**`",
    )


def asks_for_remote_hosts(arguments: Sequence[str], default: object = False) -> bool:
    """By a ROS command line. The middleware is set up before ROS has read any parameter."""
    return given_parameter(arguments, "allow_remote_hosts", default) is True


def middleware() -> str:
    from rclpy.utilities import get_rmw_implementation_identifier

    return get_rmw_implementation_identifier()


def confine() -> None:
    """Call it before ROS starts. Raises `InputError` if the middleware cannot be confined."""
    # With any other range, or ROS_LOCALHOST_ONLY, ROS adds a transport for all interfaces.
    values = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT", **environment_for(middleware())}
    for variable in (*_WAYS_OUT, *_PROFILE_NAMES, "ROS_LOCALHOST_ONLY"):
        os.environ.pop(variable, None)
    os.environ.update(values)


def environment_for(rmw: str) -> dict[str, str]:
    if rmw.startswith("rmw_fastrtps"):
        profile = str(config_path("fastdds_loopback.xml"))
        return {_profile_name(): profile, "SKIP_DEFAULT_XML_FILE": "1"}
    if rmw == "rmw_cyclonedds_cpp":
        return {"CYCLONEDDS_URI": str(config_path("cyclonedds_loopback.xml"))}
    raise InputError(
        f"{rmw} cannot be kept to this machine, so other computers could move the arm; "
        f"set RMW_IMPLEMENTATION=rmw_fastrtps_cpp, or secure the network and {HOW_TO_ALLOW}"
    )


def advice() -> str:
    """What a user should know whose other programs do not find a confined node."""
    text = f"our nodes talk only to this machine; for other hosts, {HOW_TO_ALLOW}"
    if uri := environment_for(middleware()).get("CYCLONEDDS_URI"):
        return f"{text}. Other ROS programs here need `export CYCLONEDDS_URI={uri}`"
    return text


def check_confined(domain: int) -> None:
    """Fast DDS falls back to every interface if it cannot use the profile, so ask the kernel."""
    table = Path("/proc/self/net/udp")
    if not (middleware().startswith("rmw_fastrtps") and table.exists()):
        return
    ours = set()
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):  # closed meanwhile
            ours.add(os.readlink(descriptor))
    for row in map(str.split, table.read_text().splitlines()[1:]):
        address, port = row[1].split(":")
        in_domain = (int(port, 16) - 7400) // 250 == domain  # RTPS's rule for ports
        if in_domain and address != _LOOPBACK and f"socket:[{row[9]}]" in ours:
            raise InputError(
                "Fast DDS has ignored config/fastdds_loopback.xml, so other computers could move "
                f"the arm; secure the network and {HOW_TO_ALLOW}"
            )


def _profile_name() -> str:
    with contextlib.suppress(importlib.metadata.PackageNotFoundError):
        if int(importlib.metadata.version("rclpy").split(".")[0]) >= _KILTED:
            return _PROFILE_NAMES[1]
    return _PROFILE_NAMES[0]
