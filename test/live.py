"""Starts our executables as separate processes, and talks to them over real DDS."""

import json
import signal
import subprocess
import sys
import time

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy


class Process:
    def __init__(self, arguments, log_path):
        self._log_path = log_path
        with open(log_path, "w") as log:
            self.popen = subprocess.Popen(arguments, stdout=log, stderr=subprocess.STDOUT)

    @property
    def log(self):
        return self._log_path.read_text()

    def stop(self, with_signal=signal.SIGINT):
        """Signal this process alone, and return its exit code."""
        self.popen.send_signal(with_signal)
        try:
            return self.popen.wait(15)
        finally:
            self.popen.kill()


class Graph:
    def __init__(self, folder):
        self._folder = folder
        self._context = rclpy.Context()
        rclpy.init(args=[], context=self._context)
        self.node = rclpy.create_node("probe", context=self._context)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        self._processes = []

    def start(self, executable, namespace="/", config=None, **parameters):
        """Start one of our node executables, such as `learner_node`."""
        arguments = ["--ros-args", "-r", f"__ns:={namespace}"]
        if config:
            arguments += ["--params-file", str(config)]
        for name, value in parameters.items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
        code = f"import sys; from arm_learning.ros.{executable} import main; sys.exit(main())"
        return self.start_python("-c", code, *arguments)

    def start_python(self, *arguments):
        return self.start_command(sys.executable, *arguments)

    def start_command(self, *arguments):
        log_path = self._folder / f"process-{len(self._processes)}.log"
        self._processes.append(Process(list(map(str, arguments)), log_path))
        return self._processes[-1]

    def record(self, message_type, topic, qos=None):
        """A list that fills with the topic's messages while the probe spins."""
        messages = []
        qos = qos or QoSProfile(depth=500, reliability=ReliabilityPolicy.BEST_EFFORT)
        self.node.create_subscription(message_type, topic, messages.append, qos)
        return messages

    def publisher(self, message_type, topic, qos=10):
        """A publisher that already has a subscriber."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait_for(publisher.get_subscription_count, f"a subscriber to {topic}")
        return publisher

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, name)
        self.wait_for(client.service_is_ready, f"the service {name}")
        self.spin(0.2)  # the server may not have discovered us yet, and would lose its reply
        future = client.call_async(service_type.Request(**request))
        self.wait_for(future.done, f"a reply from {name}")
        self.node.destroy_client(client)
        return future.result()

    def spin(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=left)

    def wait_for(self, condition, what, seconds=30):
        deadline = time.monotonic() + seconds
        while not condition():
            if time.monotonic() > deadline:
                logs = "\n".join(process.log[-3000:] for process in self._processes)
                raise AssertionError(f"waited {seconds} s for {what}\n{logs}")
            self._executor.spin_once(timeout_sec=0.02)

    def close(self):
        for process in self._processes:
            if process.popen.poll() is None:
                process.stop()
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()
