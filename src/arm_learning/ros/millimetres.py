"""Targets, paths and errors in millimetres on the table, on topics of their own.

`target` stays in the hand's unit, so that a click on the image is never taken for millimetres.
"""

import math

import numpy as np
from geometry_msgs.msg import PointStamped
from nav_msgs.msg import Path
from std_msgs.msg import Float64

from arm_learning.control.events import Event, Reach, Sample, Score
from arm_learning.control.loop import Loop
from arm_learning.control.path_shape import interpolate
from arm_learning.errors import InputError
from arm_learning.models.learner import Array
from arm_learning.ros.learner_outputs import PointOutput
from arm_learning.ros.node import INPUT_QOS, OUTPUT_QOS, ConfiguredNode, stamp_of

_FRAME = "table_mm"
# A straight line on the table is bent in the image, so a path gains points before it is converted.
_ADDED_POINTS = 400


class MillimetreTopics:
    def __init__(self, node: ConfiguredNode, loop: Loop) -> None:
        self._node, self._loop = node, loop
        self._sample: Sample | None = None
        self._hand = PointOutput(node, "hand_position_mm")
        self._errors = {
            name: node.create_publisher(Float64, f"learning/mm/{name}", OUTPUT_QOS)
            for name in ("forward_error", "reach_error")
        }
        node.create_subscription(PointStamped, "target_mm", self._on_target, INPUT_QOS)
        node.create_subscription(Path, "path_mm", self._on_path, INPUT_QOS)

    def _on_target(self, message: PointStamped) -> None:
        now, point = self._node.now(), message.point
        try:
            self._loop.on_target(now, self._as_hands(np.array([[point.x, point.y]]))[0].tolist())
        except InputError as error:
            self._loop.warn(now, f"target ({point.x:g}, {point.y:g}) mm refused: {error}")

    def _on_path(self, message: Path) -> None:
        now = self._node.now()
        points = np.array([[p.pose.position.x, p.pose.position.y] for p in message.poses])
        if len(points) > 1 and np.isfinite(points).all():
            along = np.r_[0, np.cumsum(np.linalg.norm(np.diff(points, axis=0), axis=1))]
            places = np.union1d(along, np.linspace(0, along[-1], _ADDED_POINTS))
            points = interpolate(places, along, points)
        try:
            self._loop.on_path(now, self._as_hands(points.reshape(-1, 2)).tolist())
        except InputError as error:
            self._loop.warn(now, f"path refused: {error}")

    def _as_hands(self, points: Array) -> Array:
        units = self._loop.model.table_units()
        if units is None:
            raise InputError("the arm is not ready: it has no model yet")
        hands = units.from_mm(points)
        lost = np.isfinite(points).all(axis=1) & np.isnan(hands).any(axis=1)
        if lost.any():
            x, y = points[lost][0]
            raise InputError(f"({x:g}, {y:g}) mm is out of reach")
        return hands

    def add(self, event: Event) -> None:
        if isinstance(event, Sample):
            self._sample = event
            return
        model = self._loop.model
        units = model.table_units() if self._loop.study.accuracy else None
        if units and isinstance(event, Reach):
            self._publish("reach_error", float(units.distance(event.seen, event.target)))
        elif units and self._sample and isinstance(event, Score) and event.method == model.method:
            hand = np.array(self._sample.hand)
            scaled = units.distance(hand + event.forward_error * np.eye(2), [hand, hand])
            self._publish("forward_error", float(scaled.mean()))
            self._hand.publish(stamp_of(self._sample.time), _FRAME, units.to_mm(hand).tolist())

    def _publish(self, name: str, value: float) -> None:
        if math.isfinite(value):
            self._errors[name].publish(Float64(data=value))
