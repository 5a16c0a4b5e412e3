"""Thin ROS 2 nodes. Only this package imports rclpy."""

import contextlib
import importlib.util
import os

from arm_learning.cli import use_one_blas_thread
from arm_learning.errors import InputError
from arm_learning.ros.network import confine

use_one_blas_thread()


def require_rclpy() -> None:
    if importlib.util.find_spec("rclpy") is None:
        raise InputError(
            'this needs ROS 2: source an installation, or pip install ".[ros]" in the checkout'
        )


def stay_on_this_machine() -> None:
    """Keep a simulation's ROS and Gazebo traffic on loopback. Call it before ROS starts."""
    os.environ.update(ROS_AUTOMATIC_DISCOVERY_RANGE="LOCALHOST", GZ_IP="127.0.0.1")
    os.environ.pop("GZ_RELAY", None)
    with contextlib.suppress(InputError):  # with no motor at stake, any middleware may run
        confine()
