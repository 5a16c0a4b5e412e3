"""How Gazebo and its bridge are found and started, for the launch file and the demo alike."""

import importlib.util
import os
import re
import shutil
import subprocess
from pathlib import Path

from arm_learning.errors import InputError

_HARMONIC = 8
# The Python bindings of Jetty and later, Ionic and Harmonic.
_BINDINGS = (
    ("gz.transport", "gz.msgs"),
    ("gz.transport14", "gz.msgs11"),
    ("gz.transport13", "gz.msgs10"),
)
# Gazebo logs this and keeps running, with no physics or no camera.
_NOT_LOADED = re.compile(r"Failed to (load|find) (system plugin|plugin|a world)[^\n\x1b]*")
# With no driver at all it only crashes, and names the place in its stack trace.
_NO_OPENGL = re.compile("Unable to create the rendering window|Ogre2RenderEngine::CreateRender")
_INSTALL = (
    "install Gazebo Harmonic or later (with ROS: `sudo apt install ros-$ROS_DISTRO-ros-gz`), "
    "or run `make gazebo`, which sets it up from conda-forge"
)


def has_display() -> bool:
    return bool(os.environ.get("DISPLAY"))


def environment() -> dict[str, str]:
    """What Gazebo and the bridge need on top of this process's environment."""
    return {
        "GZ_IP": os.environ.get("GZ_IP", "127.0.0.1"),
        # PyPI's rclpy restarts any Python that lacks this, which aborts the one inside Gazebo.
        "_ROS_WHEELS_BOOTSTRAP_COMPLETE": "1",
    }


def server_command(world: Path, seed: int = 0) -> list[str]:
    """The window is a command of its own: run as one, the two outlive a killed parent."""
    headless = [] if has_display() else ["--headless-rendering"]
    seeded = ["--seed", str(seed % 2**31)] if seed else []
    return [find_gz(), "sim", "-s", "-r", *headless, *seeded, str(world)]


def window_command() -> list[str]:
    return [find_gz(), "sim", "-g"]


def find_gz() -> str:
    gz = shutil.which("gz")
    if not gz:
        raise InputError(f"Gazebo is missing: there is no `gz` command; {_INSTALL}")
    answer = subprocess.run(
        [gz, "sim", "--versions"], capture_output=True, text=True, env=os.environ | environment()
    )
    version = re.match(r"(\d+)\.\d+\.\d+", answer.stdout.strip())
    if not version or int(version[1]) < _HARMONIC:
        has = f"gz-sim {version[0]}" if version else "no `gz sim`"
        raise InputError(f"Gazebo is missing or too old: {gz} has {has}; {_INSTALL}")
    return gz


def find_ros_gz_bridge() -> str | None:
    """The executable of ros_gz_bridge. If None, gz_bridge_node can stand in."""
    for prefix in filter(None, os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)):
        executable = Path(prefix, "lib", "ros_gz_bridge", "parameter_bridge")
        if executable.is_file():
            return str(executable)
    find_bindings()
    return None


def find_bindings() -> tuple[str, str]:
    """The names of Gazebo's Python modules for transport and for messages."""
    if importlib.util.find_spec("gz"):
        for transport, messages in _BINDINGS:
            if importlib.util.find_spec(transport) and importlib.util.find_spec(messages):
                return transport, messages
    raise InputError(
        "nothing connects Gazebo to ROS: install ros_gz_bridge "
        "(`sudo apt install ros-$ROS_DISTRO-ros-gz-bridge`), or Gazebo's Python bindings "
        "(python3-gz-transport13 and python3-gz-msgs10 for Harmonic), or run `make gazebo`"
    )


def fatal_problem(output: str) -> str | None:
    """What, in some of Gazebo's output, means that the world cannot work."""
    if _NO_OPENGL.search(output):
        return (
            "Gazebo cannot render: it needs OpenGL 3.3, and DISPLAY, if set, must work; "
            "with no GPU, install Mesa (libegl-mesa0 and libgl1-mesa-dri)"
        )
    if found := _NOT_LOADED.search(output):
        return (
            f"Gazebo cannot run the world ({found[0].strip()}); check its installation, "
            "which from conda-forge needs sqlite 3.50 or later"
        )
    return None
