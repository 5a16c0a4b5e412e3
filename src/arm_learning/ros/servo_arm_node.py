"""Drives physical servos from `joint_commands`, and publishes their `joint_states`."""

import threading
import time
from array import array
from typing import Any

from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from arm_learning.control.stamps import STALE_SECONDS
from arm_learning.devices.servo_driver import ServoDriver
from arm_learning.devices.servo_settings import ServoSettings
from arm_learning.ros.node import (
    ERROR,
    INPUT_QOS,
    OK,
    OUTPUT_QOS,
    WARN,
    ConfiguredNode,
    seconds_of,
    stamp_of,
    steady_timer,
)
from arm_learning.ros.spin import run_node

_CYCLE_SECONDS = 0.01
_WATCH_SECONDS = 0.1
_REPORT_SECONDS = 1.0
_QUIET_SECONDS = 3.0


class ServoArmNode(ConfiguredNode[ServoSettings]):
    """The serial port has a thread of its own: a slow reply never delays the executor, and a
    stalled executor cannot keep the arm from braking."""

    def __init__(self, **node_options: Any) -> None:
        super().__init__("servo_arm", ServoSettings, **node_options)
        self._states = self.create_publisher(JointState, "joint_states", OUTPUT_QOS)
        self._commands_topic = self.resolve_topic_name("joint_commands")
        self._driver = ServoDriver(self.settings)
        self.create_subscription(JointState, "joint_commands", self._on_command, INPUT_QOS)
        self.create_service(Trigger, "~/reset", self._on_reset)
        steady_timer(self, _WATCH_SECONDS, self._watch)
        self._stopping = self._closing = False
        self._crash: BaseException | None = None
        self._status = ""
        self._logged: dict[str, float] = {}
        self._reported_at = time.monotonic()
        self._published = self._published_at_report = 0
        self._thread = threading.Thread(target=self._run, name="servo bus", daemon=True)
        self._thread.start()

    def wind_down(self) -> bool:
        self._stopping, self._driver.veto = True, "shutting down"
        return self._driver.follower.at_rest or not self._thread.is_alive()

    def close(self) -> None:
        self.wind_down()
        self._closing = True
        self._thread.join()

    def _on_command(self, message: JointState) -> None:
        follower, now = self._driver.follower, time.monotonic()
        self._driver.listened_at = now
        if not follower.following:
            self._count_commanders()  # a newcomer's first command may come before our next look
        stamp = seconds_of(message.header.stamp)
        follower.stream.add(now, stamp, message.name, message.position)

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        # Reconnecting for no reason would make an Arduino drop the arm.
        response.success = self._driver.reset_wanted = self._driver.fault is not None
        response.message = "reconnecting" if response.success else "there is no fault to reset"
        return response

    def _count_commanders(self) -> None:
        if self._stopping:
            return
        count = self.count_publishers(self._commands_topic)
        rivalry = (
            f"{count} nodes publish {self._commands_topic}, so none is obeyed; stop the others, or "
            "give this arm its own namespace or ROS_DOMAIN_ID (a killed node lingers for 20 s)"
        )
        self._driver.veto = rivalry if count > 1 else None

    def _watch(self) -> None:
        if self._crash:
            raise self._crash
        driver, now = self._driver, time.monotonic()
        driver.listened_at = now
        if self._stopping:
            return
        self._count_commanders()
        problem = driver.problem
        status = problem or driver.state
        if status != self._status:
            self._log(now, status, bool(problem))
        elif now - self._reported_at < _REPORT_SECONDS:
            return
        published = self._published
        rate = (published - self._published_at_report) / (now - self._reported_at)
        values = {
            "joint states": f"{rate:.0f} Hz",
            "bad replies": driver.bad_replies,
            "bad commands": driver.follower.stream.rejected,
        }
        self.report(
            ERROR if driver.fault else WARN if problem else OK, status, values | driver.health()
        )
        self._status, self._reported_at, self._published_at_report = status, now, published

    def _log(self, now: float, status: str, is_problem: bool) -> None:
        """A loose cable flickers between a few messages, which must not flood the terminal."""
        self._logged = {text: at for text, at in self._logged.items() if now - at < _QUIET_SECONDS}
        if status in self._logged:
            return
        self._logged[status] = now
        if is_problem:
            self.get_logger().warning(status)
        else:
            self.get_logger().info(status)

    def _run(self) -> None:
        try:
            while not (self._closing and self._driver.follower.at_rest):
                started = time.monotonic()
                self._cycle(started)
                self._driver.inspect(started)
                time.sleep(max(started + _CYCLE_SECONDS - time.monotonic(), 0.0))
        except BaseException as error:
            self._crash = error
        finally:
            self._driver.close()

    def _cycle(self, now: float) -> None:
        stamp = self.now()
        pose = self._driver.step(now)
        # A process that was frozen in mid-step cannot tell when that pose was read.
        if pose is None or self._closing or time.monotonic() - now > STALE_SECONDS:
            return
        state = JointState(name=list(self.settings.joints), position=array("d", pose))
        state.header.stamp = stamp_of(stamp)
        self._states.publish(state)
        self._published += 1


def main() -> int:
    return run_node(ServoArmNode)
