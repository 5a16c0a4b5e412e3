"""Publishes what the learner knows, for RViz and for our own view, while either is listening."""

from collections.abc import Iterable

import numpy as np
from geometry_msgs.msg import Point, Vector3
from rclpy.node import Node
from std_msgs.msg import ColorRGBA, String
from visualization_msgs.msg import Marker, MarkerArray

from arm_learning.control.events import Sample
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array, Vector
from arm_learning.ros.node import OUTPUT_QOS
from arm_learning.views import palette, tiles
from arm_learning.views.projection import Projection
from arm_learning.views.recorder import Recorder
from arm_learning.views.scene import Pose, Scene, encode

SCENE_TOPIC = "learning/scene"

_POSES_A_SCENE = 10
_CHECKS_A_POSE = 64
_MOST_CUBES = 600  # each costs rclpy about 10 µs, between two commands to the arm
_PANEL_FRAME = "world"
_PANEL_CENTRE = np.array([0.0, 1.3, 0.0])  # m, clear of a desktop arm at the origin


class ScenePublisher(Recorder):
    """Give `add` every event of the loop, and call `publish` ten times a second."""

    def __init__(self, node: Node, driver: str, frame: str = "") -> None:
        """Markers are at their true size in `frame`; with none, on a 1 m panel in `world`."""
        super().__init__(driver)
        self._scenes = node.create_publisher(String, SCENE_TOPIC, OUTPUT_QOS)
        self._markers = node.create_publisher(MarkerArray, "learning/markers", OUTPUT_QOS)
        self._drawing = MarkerDrawing(frame)
        self._calls = 0

    def publish(
        self,
        model: Kinematics,
        angles: Vector | None,
        target: Vector | None,
        ready: bool,
        recent: Iterable[Sample] = (),
    ) -> None:
        viewers = self._scenes.get_subscription_count()
        rvizes = self._markers.get_subscription_count()
        if not viewers and not rvizes:
            self._calls = 0
            return
        scene = None
        if self._calls % _POSES_A_SCENE == 0:
            self.preview(recent)
        if self._calls % _POSES_A_SCENE == 1:
            scene = self.scene(model.dims, model.learner.noise)
        else:
            self.check(model, ready, _CHECKS_A_POSE)
        self._calls += 1
        pose = self.pose(model, angles, target)
        if viewers:
            self._scenes.publish(String(data=encode(pose, scene)))
        if rvizes:
            self._markers.publish(self._drawing.message(pose, scene))


class MarkerDrawing:
    """Markers have no stamp, so RViz shows them whichever clock it runs on."""

    def __init__(self, frame: str) -> None:
        self._frame = frame
        self._origin, self._scale, self._shift = np.zeros(3), np.ones(3), np.zeros(3)
        self._tile = 0.0  # m; 0 until a scene has told how large things are

    def message(self, pose: Pose, scene: Scene | None) -> MarkerArray:
        markers = [] if scene is None else self._scene_markers(scene)
        if self._tile:
            spheres = Marker.SPHERE_LIST
            links = pose.skeleton if len(pose.skeleton) > 1 else pose.skeleton[:0]
            markers += [
                self._marker("links", Marker.LINE_STRIP, links, 0.45, palette.ARM),
                self._marker("joints", spheres, pose.skeleton[:-1], 0.9, palette.ARM),
                self._marker("predicted", spheres, pose.predicted, 1.3, palette.PREDICTED, 0.5),
                self._marker("seen", spheres, pose.seen, 0.8, palette.SEEN),
                self._marker("target", spheres, pose.target, 1.7, palette.TARGET, 0.5),
            ]
        return MarkerArray(markers=markers)

    def _scene_markers(self, scene: Scene) -> list[Marker]:
        places = scene.places
        if len(places):
            if not self._frame:
                self._fit_panel(places)
            self._tile = scene.covered.size * float(self._scale[0])
        every = slice(None, None, len(scene.covered.cells) // _MOST_CUBES + 1)
        centres, errors = scene.covered.centres[every], scene.covered.errors[every]
        covered = self._marker("coverage", Marker.CUBE_LIST, centres, 0.9, palette.UNCHECKED)
        colours = palette.error_colours(errors, *palette.error_range(scene))
        covered.colors = [ColorRGBA(r=r, g=g, b=b, a=1.0) for r, g, b in colours.tolist()]
        if scene.dims < 3:
            covered.scale.z *= 0.05
        reached = self._marker("reached", Marker.SPHERE_LIST, scene.targets, 0.4, palette.TARGET)
        return [covered, reached]

    def _fit_panel(self, places: Array) -> None:
        scale = 1 / tiles.extent(places)
        self._origin = _in_space(places.min(axis=0)[None] + places.max(axis=0))[0] / 2
        self._scale = scale * np.array([1, -1 if Projection.choose(places).y_down else 1, 1])
        self._shift = _PANEL_CENTRE

    def _marker(
        self, name: str, shape: int, places: Array, width: float, colour: str, alpha: float = 1.0
    ) -> Marker:
        """`width` is in tiles. With no `places`, the marker is taken away."""
        marker = Marker(ns=name, type=shape, action=Marker.ADD if len(places) else Marker.DELETE)
        marker.header.frame_id = self._frame or _PANEL_FRAME
        side = width * self._tile
        marker.scale = Vector3(x=side, y=side, z=side)
        red, green, blue = palette.rgb(colour)
        marker.color = ColorRGBA(r=red, g=green, b=blue, a=alpha)
        points = (_in_space(places) - self._origin) * self._scale + self._shift
        marker.points = [Point(x=x, y=y, z=z) for x, y, z in points.tolist()]
        return marker


def _in_space(places: Array) -> Array:
    points = np.zeros((len(places), 3))
    points[:, : places.shape[1]] = places
    return points
