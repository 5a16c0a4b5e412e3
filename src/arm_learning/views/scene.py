"""What there is to draw, apart from how it is drawn, and its form on the `learning/scene` topic."""

import json
from typing import Any, NamedTuple

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.views.tiles import Tiles

FORMAT = 1


class Pose(NamedTuple):
    """What moves. Each field has one point a row, and no rows if it is unknown."""

    skeleton: Array
    predicted: Array
    seen: Array
    target: Array


class Scene(NamedTuple):
    """What changes slowly."""

    driver: str
    #: For each method, rows of samples, forward error and inverse error.
    curves: dict[str, Array]
    #: The RMS distance by which the camera's noise moves a detection; NaN if unknown.
    noise: float
    #: Where the hand was seen, and how far the present model is from what was seen there.
    covered: Tiles
    #: The cells, as large as those of `covered`, in which the model can put the hand.
    reachable: np.ndarray
    strays: Array
    #: The targets of finished reaches, and where each ended: NaN if that was not seen.
    targets: Array
    ends: Array

    @property
    def dims(self) -> int:
        return self.covered.cells.shape[1]

    @property
    def places(self) -> Array:
        """The centres of all tiles."""
        return np.concatenate([self.covered.centres, (self.reachable + 0.5) * self.covered.size])

    @property
    def misses(self) -> Array:
        return np.linalg.norm(self.ends - self.targets, axis=1)


def rows(values: Any, dims: int) -> Array:
    """One point, many or None, as an array with one point a row."""
    return np.array([] if values is None else values, dtype=float).reshape(-1, dims)


def encode(pose: Pose, scene: Scene | None) -> str:
    message = {"format": FORMAT, "dims": pose.seen.shape[1], "pose": pose._asdict()}
    if scene is not None:
        message["scene"] = scene._asdict() | {"covered": scene.covered._asdict()}
    return json.dumps(message, default=np.ndarray.tolist, separators=(",", ":"))


def decode(text: str) -> tuple[Pose, Scene | None]:
    """Raises ValueError if `text` is not what this version's `encode` writes."""
    try:
        message = json.loads(text)
        dims = message["dims"]
        if message["format"] != FORMAT or dims not in (1, 2, 3):
            raise ValueError(f"format {message['format']} with {dims} coordinates")
        pose = Pose(*(rows(message["pose"][name], dims) for name in Pose._fields))
        return pose, _decode_scene(message["scene"], dims) if "scene" in message else None
    except (AttributeError, KeyError, TypeError) as error:
        raise ValueError(repr(error)) from error


def _decode_scene(fields: dict[str, Any], dims: int) -> Scene:
    cells = rows(fields["covered"]["cells"], dims).astype(int)
    errors = np.array(fields["covered"]["errors"], dtype=float).reshape(len(cells))
    targets = rows(fields["targets"], dims)
    return Scene(
        driver=str(fields["driver"]),
        curves={method: rows(curve, 3) for method, curve in fields["curves"].items()},
        noise=float(fields["noise"]),
        covered=Tiles(float(fields["covered"]["size"]), cells, errors),
        reachable=rows(fields["reachable"], dims).astype(int),
        strays=rows(fields["strays"], dims),
        targets=targets,
        ends=rows(fields["ends"], dims).reshape(targets.shape),
    )
