"""Where the Gazebo world's camera shows a point. For scoring alone."""

import math
from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np


class GazeboCamera:
    """The stereographic lens of a world file: a ray θ off the axis lands at r ∝ tan(θ/2)."""

    def __init__(self, world: Path) -> None:
        from scipy.spatial.transform import Rotation

        root = ElementTree.parse(world)

        def numbers(path: str) -> list[float]:
            return [float(x) for x in root.findtext(f".//model[@name='camera']/{path}", "").split()]

        pose = numbers("pose")
        self._position = np.array(pose[:3])
        self._camera_from_world = Rotation.from_euler("xyz", pose[3:]).as_matrix().T
        self._width, self._height = numbers("/image/width") + numbers("/image/height")
        self._scale = self._width / 2 / math.tan(numbers("/horizontal_fov")[0] / 4)

    def pixel(self, point: Sequence[float]) -> tuple[float, float]:
        """`point` is in the world's frame, in metres."""
        forward, left, up = (self._camera_from_world @ (point - self._position)).tolist()
        scale = self._scale / (forward + math.hypot(forward, left, up))
        return (self._width - 1) / 2 - scale * left, (self._height - 1) / 2 - scale * up
