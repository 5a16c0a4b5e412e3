"""The foreign arm and its camera as two hosts with wrong clocks: `arm|camera SOCKET SECONDS`.

Light travels between them through a Unix socket, which no network fault touches.
"""

import contextlib
import signal
import socket
import struct
import sys

import rclpy
from geometry_msgs.msg import Point, PointStamped
from rclpy.duration import Duration
from rclpy.qos import qos_profile_sensor_data

from foreign_arm import ForeignArm

role, path, error = sys.argv[1], sys.argv[2], Duration(seconds=float(sys.argv[3]))
light = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits "ignore"
rclpy.init(args=[])
node = rclpy.create_node(role)


class WatchedFromAfar(ForeignArm):
    def stamp(self):
        return (node.get_clock().now() + error).to_msg()

    def show(self, frame):
        with contextlib.suppress(OSError):
            light.sendto(struct.pack("2d", frame.point.x, frame.point.y), path)


with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
    if role == "arm":
        WatchedFromAfar(node)
        rclpy.spin(node)
    light.bind(path)
    hands = node.create_publisher(PointStamped, "hand_position", qos_profile_sensor_data)
    while True:
        x, y = struct.unpack("2d", light.recv(16))
        frame = PointStamped(point=Point(x=x, y=y))
        frame.header.stamp = (node.get_clock().now() + error).to_msg()
        hands.publish(frame)
