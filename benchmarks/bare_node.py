"""The least that rclpy can do: echo each joint state, and with `all`, use the learner's topics."""

import sys

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PointStamped
from rclpy.qos import qos_profile_sensor_data as best_effort
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64


def main(namespace: str, topics: str) -> None:
    rclpy.init(args=[])
    node = rclpy.create_node("bare", namespace=namespace)
    predicted = node.create_publisher(PointStamped, "predicted_hand", 10)
    node.create_subscription(
        JointState,
        "joint_states",
        lambda state: predicted.publish(PointStamped(header=state.header)),
        best_effort,
    )
    if topics == "all":
        for topic in ("hand_position", "target"):
            node.create_subscription(PointStamped, topic, lambda _: None, best_effort)
        commands = node.create_publisher(JointState, "joint_commands", 10)
        names = ("forward_error", "inverse_error", "samples")
        curves = [node.create_publisher(Float64, f"learning/{name}", 10) for name in names]
        diagnostics = node.create_publisher(DiagnosticArray, "/diagnostics", 10)

        def command() -> None:
            message = JointState(name=["shoulder", "elbow"], position=[0.0, 0.0])
            message.header.stamp = node.get_clock().now().to_msg()
            commands.publish(message)

        node.create_timer(0.01, command)
        node.create_timer(0.1, lambda: [curve.publish(Float64(data=1.0)) for curve in curves])
        node.create_timer(
            1, lambda: diagnostics.publish(DiagnosticArray(status=[DiagnosticStatus()]))
        )
    rclpy.spin(node)


if __name__ == "__main__":
    main(*sys.argv[1:])
