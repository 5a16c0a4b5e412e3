"""Thin ROS 2 nodes. Only this package imports rclpy."""

import importlib.util
import os

from arm_learning.cli import use_one_blas_thread
from arm_learning.errors import InputError

use_one_blas_thread()


def require_rclpy() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            'this needs ROS 2: source an installation, or pip install ".[ros]" in the checkout'
        )


def stay_on_this_machine() -> None:
    """Keep ROS and Gazebo traffic on loopback. Call it before ROS starts."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", GZ_IP="127.0.0.1")
    for way_out in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "GZ_RELAY"):
        os.environ.pop(way_out, None)
    if os.environ.get("ROS_DISTRO") == "humble":  # later releases warn about this older name
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
