"""The arms that Gazebo can run, each as changes to the one world and the one URDF."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from arm_learning.storage.share import config_path

WORLD, URDF = "gazebo_world.sdf", "gazebo_arm.urdf"


class Changes(NamedTuple):
    """By XPath: an element's new text, or its new attributes."""

    world: Mapping[str, str | dict[str, str]] = {}
    arm: Mapping[str, str | dict[str, str]] = {}


MODELS = {
    "horizontal": Changes(),
    # The table stands up as a wall. Servos as soft as an SO-101's let the shoulder droop 0.14 rad.
    "vertical": Changes(
        world={
            ".//model[@name='table']/pose": "0 0 0.55 1.5708 0 0",
            ".//model[@name='camera']/pose": "-0.05 -1.15 0.62 0.03 0.07 1.39",
            ".//light/direction": "-0.3 1 -0.4",
            ".//camera_pose": "0.95 -1.0 0.85 0 0.25 2.25",
        },
        arm={
            "joint[@name='mount']/origin": {"xyz": "0 0 0.55", "rpy": "1.5708 0 0"},
            "joint[@name='shoulder']/dynamics": {"damping": "0.6"},
            "joint[@name='elbow']/dynamics": {"damping": "0.4"},
            ".//p_gain": "8",
        },
    ),
}
DEFAULT_MODEL = "horizontal"


def write_model(model: str, folder: Path) -> Path:
    """Write the model's world and URDF into `folder`. Returns the world's path."""
    changes = MODELS[model]
    _write(URDF, changes.arm, folder)
    _write(WORLD, {**changes.world, ".//include/uri": str(folder / URDF)}, folder)
    return folder / WORLD


def _write(name: str, changes: Mapping[str, str | dict[str, str]], folder: Path) -> None:
    tree = ElementTree.parse(config_path(name))
    for path, change in changes.items():
        elements = tree.findall(path)
        assert elements, f"config/{name} has no {path}"
        for element in elements:
            if isinstance(change, str):
                element.text = change
            else:
                element.attrib.update(change)
    tree.write(folder / name, encoding="utf-8", xml_declaration=True)
