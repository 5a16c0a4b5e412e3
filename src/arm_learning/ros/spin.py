"""Runs nodes on one executor, and owns the signals so that Ctrl-C can still brake and save."""

import contextlib
import signal
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from arm_learning.errors import InputError
from arm_learning.ros import network
from arm_learning.ros.node import ConfiguredNode, steady_timer

# ROS's launch tool escalates to SIGTERM after 5 s.
_WIND_DOWN_SECONDS = 3.0
_HEARTBEAT = 0.1  # s
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Spinner:
    """The nodes of one process."""

    def __init__(self) -> None:
        self.executor = SingleThreadedExecutor()
        self.nodes: list[ConfiguredNode[Any]] = []
        self.interrupted = False

    def add(self, node: ConfiguredNode[Any]) -> None:
        if not self.nodes:
            # Signals and deadlines are noticed on waking. A timeout on each spin would cost more.
            steady_timer(node, _HEARTBEAT, lambda: None)
        self.nodes.append(node)
        self.executor.add_node(node)

    def spin_until(self, done: Callable[[], bool], seconds: float = float("inf")) -> bool:
        """Spin until `done()`, a signal or `seconds` of steady time. Returns whether done."""
        deadline = time.monotonic() + seconds
        while not done():
            if self.interrupted or time.monotonic() > deadline:
                return False
            self.executor.spin_once(timeout_sec=None if self.nodes else _HEARTBEAT)
        return True

    def wind_down(self) -> None:
        deadline = time.monotonic() + _WIND_DOWN_SECONDS
        while time.monotonic() < deadline:
            if not [node for node in self.nodes if not node.wind_down()]:
                break
            self.executor.spin_once(timeout_sec=0.01)

    def close(self) -> None:
        with contextlib.ExitStack() as stack:  # one node's failure must not skip another's close
            for node in self.nodes:
                stack.callback(node.destroy_node)
                stack.callback(node.close)
            self.executor.shutdown()


@contextlib.contextmanager
def spinning(ros_args: Sequence[str] | None = None) -> Iterator[Spinner]:
    """Start ROS, with `ros_args` or the command line's. On leaving, stop the nodes in order."""
    try:
        rclpy.init(
            args=None if ros_args is None else ["arm-learning", "--ros-args", *ros_args],
            signal_handler_options=SignalHandlerOptions.NO,
        )
    except RuntimeError as error:
        raise InputError(f"ROS refused its arguments or parameter file: {error}") from error
    spinner = Spinner()

    def interrupt(*_: object) -> None:
        spinner.interrupted = True

    handlers = {number: signal.signal(number, interrupt) for number in _STOP_SIGNALS}
    try:
        yield spinner
    finally:
        try:
            spinner.wind_down()
        finally:
            spinner.close()
            rclpy.try_shutdown()
            for number, handler in handlers.items():
                signal.signal(number, handler)


def serve(
    makers: Iterable[Callable[[], ConfiguredNode[Any]]],
    allow_remote_hosts: bool,
    ros_args: Sequence[str] | None = None,
) -> None:
    """Run an arm's nodes until a signal, on this machine alone unless each of them asks."""
    if not allow_remote_hosts:
        network.confine()
    with spinning(ros_args) as spinner:
        for make_node in makers:
            spinner.add(node := make_node())
            if node.network.allow_remote_hosts != allow_remote_hosts:
                raise InputError(
                    f"allow_remote_hosts is not the same for {node.get_name()} as elsewhere in "
                    f"its parameters; {network.SET_IT_ONCE}"
                )
            node.confined = not allow_remote_hosts
        if not allow_remote_hosts:
            network.check_confined(node.context.get_domain_id())
            node.get_logger().info(network.advice())
        spinner.spin_until(lambda: False)


def run_node(make_node: Callable[[], ConfiguredNode[Any]]) -> int:
    """The `main` of a node's executable."""
    try:
        serve([make_node], network.asks_for_remote_hosts(sys.argv))
    except InputError as error:
        print(f"arm_learning: {error}", file=sys.stderr)
        return 2
    return 0
