"""A plain ROS client that calls services until each has answered: `NAME:TYPE...`."""

import contextlib
import sys

import rclpy
from std_srvs import srv

rclpy.init(args=[])
node = rclpy.create_node("caller")
waiting = {}
for name, kind in (argument.split(":") for argument in sys.argv[1:]):
    request = srv.SetBool.Request(data=True) if kind == "SetBool" else srv.Trigger.Request()
    waiting[name] = node.create_client(getattr(srv, kind), name), request

with contextlib.suppress(KeyboardInterrupt, rclpy.executors.ExternalShutdownException):
    while waiting:
        for name, (client, request) in list(waiting.items()):
            if client.wait_for_service(0.1):
                reply = client.call_async(request)
                rclpy.spin_until_future_complete(node, reply, timeout_sec=1)
                if reply.done():
                    print(f"{name} answered", flush=True)
                    del waiting[name]
