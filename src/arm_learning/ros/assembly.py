"""Builds the nodes that a config file names."""

import importlib
from collections.abc import Mapping
from typing import Any

from rclpy.exceptions import InvalidNamespaceException

from arm_learning.errors import InputError
from arm_learning.ros.node import ConfiguredNode, as_parameters

NODES = ("sim_arm", "gz_bridge", "gazebo_arm", "servo_arm", "tracker", "learner")


def make_node(name: str, namespace: str, parameters: Mapping[str, Any]) -> ConfiguredNode[Any]:
    """Section `sim_arm` is the class `SimArmNode` in `sim_arm_node.py`, and so on."""
    module = importlib.import_module(f"arm_learning.ros.{name}_node")
    node_class = getattr(module, name.title().replace("_", "") + "Node")
    try:
        return node_class(namespace=namespace, parameter_overrides=as_parameters(parameters))
    except (InputError, InvalidNamespaceException) as error:
        raise InputError(f"{name}: {error}") from error
