"""What the learner says of itself in the log and on /diagnostics."""

import math
import re
import time

from std_msgs.msg import String

from arm_learning.control.events import Notice
from arm_learning.control.loop import HOLDING, WAITING, Loop
from arm_learning.ros.node import ERROR, OK, OUTPUT_QOS, WARN, ConfiguredNode

_REPORT_EVERY = 1.0  # s
_DISCOVERY_SECONDS = 1.0  # in which silence is only DDS finding its peers
_NOTICE_SHOWN_FOR = 5.0  # s
_NUMBERS = re.compile(r"[\d.]+")


class LearnerStatus:
    def __init__(self, node: ConfiguredNode, loop: Loop) -> None:
        self._node, self._loop = node, loop
        self._notices = node.create_publisher(String, "learning/notice", OUTPUT_QOS)
        self._started = self._published = self._counted = time.monotonic()
        self._counts = (0, 0)
        self._rates = (0.0, 0.0)
        self._gist = ""
        self._notice, self._noticed = "", -math.inf

    def notice(self, notice: Notice) -> None:
        """A warning also stands in the reason for a few seconds."""
        self._notices.publish(String(data=notice.text))
        if not notice.warning:
            self._node.get_logger().info(notice.text)
            return
        now = time.monotonic()
        if (
            _NUMBERS.sub("", notice.text) != _NUMBERS.sub("", self._notice)
            or now > self._noticed + 1
        ):
            self._node.get_logger().warning(notice.text)
        self._notice, self._noticed = notice.text, now

    def reason(self, notes: list[str | None]) -> str:
        """The loop's reason, with whatever else the user should know just now."""
        fresh = time.monotonic() - self._noticed < _NOTICE_SHOWN_FOR
        reason = self._loop.reason
        for note in [*notes, self._notice if fresh else None]:
            for part in (note or "").split("; "):
                reason += "" if part in reason else f"; {part}"
        return reason

    def update(self, reason: str, troubled: bool, extras: dict[str, object]) -> None:
        """Log each change of state or of trouble; publish on a change, and every second."""
        now, loop = time.monotonic(), self._loop
        if troubled and now - self._started < _DISCOVERY_SECONDS:
            return
        shown = reason.removesuffix(f"; {self._notice}")  # the notice has its own line in the log
        detailed = troubled or loop.state in (WAITING, HOLDING)
        gist = _NUMBERS.sub("", loop.state + (shown if detailed else ""))
        if gist != self._gist and (troubled or loop.state == HOLDING):
            self._node.get_logger().warning(f"{loop.state}: {shown}")
        elif gist != self._gist:
            self._node.get_logger().info(f"{loop.state}: {shown}")
        elif self._published > self._noticed and now - self._published < _REPORT_EVERY:
            return
        self._gist, self._published = gist, now
        warned = troubled or now - self._noticed < _NOTICE_SHOWN_FOR
        level = ERROR if loop.state == HOLDING else WARN if warned else OK
        self._node.report(level, f"{loop.state}: {reason}", {**self._values(now), **extras})

    def _values(self, now: float) -> dict[str, object]:
        loop = self._loop
        pairing, accuracy = loop.pairing, loop.study.accuracy
        if now - self._counted >= _REPORT_EVERY:
            counts = pairing.joints.received, pairing.camera.received
            joints, hands = (max(a - b, 0) for a, b in zip(counts, self._counts, strict=True))
            self._rates = joints / (now - self._counted), hands / (now - self._counted)
            self._counts, self._counted = counts, now
        return {
            "state": loop.state,
            "method": loop.model.method,
            "samples": loop.model.samples,
            "joint state rate (Hz)": f"{self._rates[0]:.1f}",
            "hand rate (Hz)": f"{self._rates[1]:.1f}",
            "clock offset (s)": _known(pairing.clock.offset),
            "camera delay (s)": _known(pairing.clock.delay),
            "camera noise": _known(pairing.camera.noise or None),
            "error on new poses when ready": _known(accuracy.error if accuracy else None),
            "frames waiting": pairing.backlog,
            "last warning": self._notice,
            **{f"dropped {reason}": count for reason, count in loop.drops.items()},
        }


def _known(value: float | None) -> str:
    return "unknown" if value is None or math.isnan(value) else f"{value:.4g}"
