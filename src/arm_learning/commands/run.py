"""`arm-learning run`: the nodes of a config file on one executor, until stopped."""

import argparse
from functools import partial
from pathlib import Path

from arm_learning.ros import require_rclpy
from arm_learning.ros.network import asks_for_remote_hosts
from arm_learning.ros.parameters import allows_remote_hosts
from arm_learning.storage.configs import read_config
from arm_learning.storage.share import config_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config", type=Path, metavar="FILE", help="ROS parameter file (default: the simulator's)"
    )
    parser.add_argument(
        "--namespace", help="ROS namespace (default: sim for the simulator, else none)"
    )
    parser.add_argument(
        "--ros-args", nargs=argparse.REMAINDER, default=[], help="passed on to ROS, such as remaps"
    )


def run(args: argparse.Namespace) -> None:
    require_rclpy()
    from arm_learning.ros.assembly import NODES, make_node
    from arm_learning.ros.spin import serve

    sections = read_config(args.config or config_path("sim.yaml"), NODES)
    simulated = "sim" if "sim_arm" in sections else "gazebo" if "gazebo_arm" in sections else ""
    namespace = simulated if args.namespace is None else args.namespace
    makers = [partial(make_node, n, namespace, sections[n]) for n in NODES if n in sections]
    remote = asks_for_remote_hosts(args.ros_args, default=allows_remote_hosts(sections))
    serve(makers, remote, args.ros_args)
