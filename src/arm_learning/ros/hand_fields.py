"""Finds the hand in a message of any type, by its fields' names. Needs no rclpy."""

import numbers
from collections.abc import Sequence
from typing import Any

from arm_learning.errors import InputError

# Tried in this order when the path is not given, or ends above the position.
_USUAL_FIELDS = (
    *("point", "centre", "center", "position", "pose", "translation", "transform", "bbox"),
    *("detections", "markers", "poses", "transforms", "vector", "data"),
)
_ID_FIELDS = ("id", "marker_id", "fiducial_id")
_ID_LISTS = ("marker_ids", "ids")


class HandField:
    """A path such as `detections.centre`. An array on the way is entered at the hand's marker."""

    def __init__(self, path: str, marker_id: int, dims: int) -> None:
        steps = path.replace("[", ".").replace("]", "").split(".") if path else []
        self._steps = [int(step) if step.isdigit() else step for step in steps]
        self._marker_id = marker_id
        self._dims = dims
        #: The last frame_id on the way to the hand.
        self.frame = ""

    def read(self, message: Any) -> tuple[float, list[float]] | None:
        """The stamp (0 if there is none) and the position, or None if the hand was not detected.

        Raises `InputError` if the settings do not fit the message.
        """
        steps, parent, value, stamp = self._steps[::-1], None, message, 0.0
        while True:
            if _is_message(value):
                if hasattr(value, "header"):
                    stamp = value.header.stamp.sec + value.header.stamp.nanosec * 1e-9 or stamp
                    self.frame = value.header.frame_id or self.frame
                if self._marker_id >= 0 and self._is_another_marker(value):
                    return None
                if not steps and hasattr(value, "x") and hasattr(value, "y"):
                    return stamp, self._first(
                        [getattr(value, a) for a in "xyz" if hasattr(value, a)]
                    )
                parent, value = value, _field(value, steps.pop() if steps else None)
            elif isinstance(value, str | bytes | numbers.Number):
                raise InputError(f"hand_field must lead to a point or a list, not to {value!r:.40}")
            elif len(value) == 0:
                return None
            elif steps and isinstance(steps[-1], int):
                index = int(steps.pop())
                if index >= len(value):
                    return None
                value = value[index]
            elif not steps and isinstance(value[0], numbers.Real):
                return stamp, self._first(value)
            elif (value := self._hand_among(value, parent)) is None:
                return None

    def _first(self, values: Sequence[float]) -> list[float]:
        if len(values) < self._dims:
            raise InputError(f"the hand has {len(values)} coordinates, but dims is {self._dims}")
        return [float(value) for value in values[: self._dims]]

    def _is_another_marker(self, detection: Any) -> bool:
        return _id_of(detection) not in (None, str(self._marker_id))

    def _hand_among(self, detections: Sequence[Any], parent: Any) -> Any:
        listed = next((getattr(parent, name) for name in _ID_LISTS if hasattr(parent, name)), None)
        ids = [_id_of(each) for each in detections] if listed is None else list(map(str, listed))
        if len(ids) != len(detections):
            return None
        if None in ids:
            if len(detections) > 1 or self._marker_id >= 0:
                raise InputError(
                    "its detections carry no ids to tell the hand by; "
                    "use a topic that has them, or an index, as in hand_field: poses[0]"
                )
            return detections[0]
        if self._marker_id < 0:
            raise InputError(
                f"set hand_marker_id to the hand's; in view: {', '.join(map(str, ids))}"
            )
        # Two markers with the hand's id: either could be the wrong one.
        wanted = str(self._marker_id)
        return detections[ids.index(wanted)] if ids.count(wanted) == 1 else None


def _is_message(value: Any) -> bool:
    return hasattr(value, "get_fields_and_field_types")


def _id_of(detection: Any) -> str | None:
    for name in _ID_FIELDS:
        if hasattr(detection, name):
            return str(getattr(detection, name)) or None
    return None


def _field(message: Any, name: str | int | None) -> Any:
    fields = message.get_fields_and_field_types()
    found = name if name is not None else next((n for n in _USUAL_FIELDS if n in fields), None)
    if found not in fields:
        lacks = "no position that we know of" if name is None else f"no field {name!r}"
        raise InputError(
            f"{type(message).__name__} has {lacks}; "
            f"set hand_field, using its fields: {', '.join(fields)}"
        )
    return getattr(message, str(found))
