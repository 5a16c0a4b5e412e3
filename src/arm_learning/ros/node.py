"""What all our nodes share: checked settings, QoS, stamps and diagnostics."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.timer import Timer

from arm_learning.ros.network import REACHABLE_FROM, THE_NETWORK, THIS_MACHINE
from arm_learning.ros.parameters import network_settings, own_settings
from arm_learning.settings import Settings

S = TypeVar("S", bound=Settings)

#: Matches every publisher, whatever its reliability and durability.
INPUT_QOS = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)
OUTPUT_QOS = QoSProfile(depth=10)
LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def seconds_of(stamp: Time) -> float:
    return stamp.sec + stamp.nanosec * 1e-9


def stamp_of(seconds: float) -> Time:
    whole, nanoseconds = divmod(round(seconds * 1e9), 10**9)
    return Time(sec=whole, nanosec=nanoseconds)


def steady_timer(node: Node, seconds: float, callback: Callable[[], None]) -> Timer:
    """A timer that fires even while simulated time is paused or missing."""
    return node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class ConfiguredNode(Node, Generic[S]):
    """A node whose parameters are a group of settings, read-only unless named in `changeable`."""

    changeable: tuple[str, ...] = ()

    def __init__(self, name: str, settings: type[S], **node_options: Any) -> None:
        super().__init__(name, **node_options)
        given = {k: p.value for k, p in self._parameter_overrides.items() if p.value is not None}
        self.settings, self.network = own_settings(settings, given), network_settings(given)
        #: Set by whoever has kept this process to this machine.
        self.confined = False
        specs = {s.name: (g, s) for g in (self.network, self.settings) for s in g.specs()}
        for group, spec in specs.values():
            value = getattr(group, spec.name)
            about = ParameterDescriptor(
                description=f"{spec.help} ({spec.unit})" if spec.unit else spec.help,
                read_only=spec.name not in self.changeable,
                dynamic_typing=True,
            )
            value = list(value) if spec.is_list else value
            self.declare_parameter(spec.name, value, about, ignore_override=True)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", OUTPUT_QOS)

    @property
    def waitables(self) -> Iterator[Any]:
        """None: they are only rclpy's QoS warnings, two a topic, and would double its cost a wait.

        Our subscriptions match every publisher, and `arm-learning doctor` checks the rest.
        """
        return iter(())

    def now(self) -> float:
        """ROS time in seconds: simulated if `use_sim_time` is set."""
        return self.get_clock().now().nanoseconds * 1e-9

    def report(self, level: bytes, message: str, values: Mapping[str, object]) -> None:
        """Publish this node's status on /diagnostics, under its full name."""
        values = {**values, REACHABLE_FROM: THIS_MACHINE if self.confined else THE_NETWORK}
        status = DiagnosticStatus(
            level=level,
            name=self.get_fully_qualified_name(),
            message=message,
            hardware_id=self.get_namespace(),
            values=[KeyValue(key=key, value=str(value)) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def wind_down(self) -> bool:
        """Called between spins after Ctrl-C, until it returns True. Bring the arm to rest here."""
        return True

    def close(self) -> None:
        """Called once before the node is destroyed, even after an error. Save and release here."""


def as_parameters(values: Mapping[str, Any]) -> list[Parameter]:
    """Names and values in the form of a node's `parameter_overrides`."""
    return [Parameter(name, value=value) for name, value in values.items()]
