"""The arm in its workspace: where the hand has been, how well the model fits there, and reaches."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from arm_learning.models.learner import Array
from arm_learning.views import palette, style
from arm_learning.views.projection import Projection
from arm_learning.views.scene import Pose, Scene
from arm_learning.views.tiles import Tiles, median_tiles

_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


def squares(centres: Array, size: float | Array) -> Any:
    """The corners of a square around each centre, as a PolyCollection takes them."""
    return centres[:, None, :] + _CORNERS * size


class WorkspacePanel:
    def __init__(
        self, axes: Axes, scale_axes: Axes, unit: str, plane: str = "auto", y_axis: str = "auto"
    ) -> None:
        self.axes = axes
        self._unit, self._plane, self._y_axis = unit, plane, y_axis
        self._projection = Projection((0, 1), y_down=False)
        self._scene: Scene | None = None
        self._pose: Pose | None = None
        self._box: Array | None = None  # the lowest and highest corner of what is shown
        #: Set it to keep the picture from following the scene.
        self.fixed_box: Array | None = None
        style.dress(axes, "Workspace")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(7, steps=[1, 2, 5, 10]))
        self._scale = style.ErrorScale(scale_axes, style.with_unit("model's error", unit))
        self._scale.show(1, 30)
        self._reachable = PolyCollection([], color=palette.REACHABLE, antialiased=False)
        self._covered = PolyCollection([], linewidth=0)
        axes.add_collection(self._reachable)
        axes.add_collection(self._covered)
        self._strays = self._marks("stray", "x", 4, palette.MUTED)
        self._misses = self._marks("", "", 0, palette.TARGET, linestyle="-", linewidth=1)
        self._reached = self._marks("reached", "o", 5, palette.TARGET, mec="white", mew=0.6)
        self._blind = self._marks("reached blind", "D", 4.5, palette.INK, mec="white", mew=0.6)
        self._skeleton = self._marks(
            "", "o", 8, palette.ARM, linestyle="-", linewidth=5, mfc="white", mew=2
        )
        self._target = self._marks("target", "+", 18, palette.TARGET, mew=2)
        self._predicted = self._marks("predicted", "o", 13, palette.PREDICTED, mfc="none", mew=2)
        self._seen = self._marks("seen", "o", 7, palette.SEEN, mew=0)
        axes.set(xlim=(0, 1), ylim=(0, 1))
        self._empty = axes.text(0.5, 0.5, "The map appears\nonce the arm has moved", ha="center")
        self._empty.set(transform=axes.transAxes, size=style.NORMAL, color=palette.MUTED)
        axes.tick_params(labelleft=False, labelbottom=False)
        self._moving = (self._skeleton, self._predicted, self._seen, self._target)

    @property
    def moving(self) -> list[Artist]:
        """What `show_pose` changes."""
        return list(self._moving)

    @property
    def changing(self) -> list[Artist]:
        """What `show_scene` changes, apart from the axes."""
        marks = (self._strays, self._misses, self._reached, self._blind)
        return [self._reachable, self._covered, *marks]

    def show_scene(self, scene: Scene, blind: np.ndarray | None = None) -> None:
        """`blind` marks the reaches made without sight; by default, those whose end is unknown."""
        self._scene = scene
        projection = Projection.choose(scene.places, self._plane, self._y_axis, self._unit)
        if projection != self._projection:
            self._projection, self._box = projection, None
        seen = len(scene.places) > 0
        self._empty.set_visible(not seen)
        self.axes.tick_params(labelleft=seen and scene.dims > 1, labelbottom=seen)
        flatten, size = projection.flatten, scene.covered.size
        covered = median_tiles(flatten(scene.covered.centres), scene.covered.errors, size)
        self._show_tiles(covered, palette.error_range(scene))
        reachable = np.unique(flatten(scene.reachable), axis=0)
        self._reachable.set_verts(squares((reachable + 0.5) * size, size))
        blind = np.isnan(scene.misses) if blind is None else blind
        self._strays.set_data(flatten(scene.strays).T)
        self._reached.set_data(flatten(scene.targets[~blind]).T)
        self._blind.set_data(flatten(scene.targets[blind]).T)
        strokes = np.stack([scene.targets, scene.ends, scene.ends * np.nan], axis=1)
        self._misses.set_data(flatten(strokes.reshape(-1, scene.dims)).T)
        self.axes.set_xlabel(style.with_unit(projection.labels[0], self._unit))
        self.axes.set_ylabel(style.with_unit(projection.labels[1], self._unit))
        if self._pose is not None:
            self.show_pose(self._pose)
        self.frame()

    def show_pose(self, pose: Pose) -> None:
        self._pose = pose
        scene = self._scene
        mapped = scene and not self._empty.get_visible() and scene.dims == pose.seen.shape[1]
        for line, points in zip(self._moving, pose, strict=True):
            line.set_data(self._projection.flatten(points).T if mapped else ([], []))

    def pose_pixels(self) -> list[list[list[int]]]:
        """Where the moving marks are on the canvas, to tell whether they have visibly moved."""
        to_pixels = self.axes.transData.transform
        return [to_pixels(line.get_xydata()).astype(int).tolist() for line in self._moving]

    def frame(self) -> None:
        """Show the whole scene, at one scale on both axes."""
        if self.fixed_box is not None:
            self._box = self.fixed_box
        elif self._scene is not None and len(self._scene.places):
            self._box = self._box_around(self._scene)
        if self._box is None:
            return
        low, high = self._box
        pixels = np.maximum(self.axes.bbox.size, 1)
        half = pixels * np.max((high - low) / pixels) / 2
        low, high = (low + high) / 2 - half, (low + high) / 2 + half
        self.axes.set_xlim(low[0], high[0])
        self.axes.set_ylim((high[1], low[1]) if self._projection.y_down else (low[1], high[1]))

    def add_legend(self, everything: bool = False) -> None:
        """Name the marks that are in the picture, or `everything` that may come."""
        marks = [self._seen, self._predicted, self._target, self._reached]
        if not everything:
            marks = [m for m in (*marks, self._blind, self._strays) if np.size(m.get_xdata())]
        unvisited = [Patch(color=palette.REACHABLE, label="not visited")]
        handles = [*marks, *unvisited[: everything or len(self._reachable.get_paths())]]
        self.axes.legend(
            handles=handles,
            ncol=max(len(handles), 1),
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            fontsize=style.SMALL,
            labelcolor=palette.MUTED,
            markerscale=0.75,
            frameon=False,
            borderaxespad=3.6,  # in font sizes: below the axis's label
            handlelength=1,
            handletextpad=0.4,
            columnspacing=1,
        )

    def target_at(self, x: float, y: float) -> list[float] | None:
        """The hand position at a point of the axes, or None while there is nothing to go by."""
        if self._scene is None or self._pose is None or not len(self._scene.places):
            return None
        hands = np.concatenate([self._pose.predicted, self._pose.seen, self._scene.places])
        return self._projection.lift((x, y), self._scene.places, hands[0])

    def _marks(self, label: str, marker: str, size: float, colour: str, **more: Any) -> Line2D:
        looks: dict[str, Any] = {"linestyle": "", "solid_capstyle": "round"} | more
        return self.axes.plot([], [], label=label, marker=marker, ms=size, c=colour, **looks)[0]

    def _show_tiles(self, covered: Tiles, limits: tuple[float, float]) -> None:
        self._scale.show(*limits)
        self._covered.set_verts(squares(covered.centres, 0.9 * covered.size))
        colours: Any = palette.error_colours(covered.errors, *limits)
        self._covered.set_facecolor(colours)

    def _box_around(self, scene: Scene) -> Array:
        """The box in use while it fits, so that the picture does not shift under a click."""
        points = self._projection.flatten(scene.places)
        size = scene.covered.size
        if self._pose is not None and self._pose.skeleton.shape[1] == scene.dims:
            joints = self._projection.flatten(self._pose.skeleton)
            near = np.abs(joints - points.mean(axis=0)).max(axis=1) < 40 * size
            points = np.concatenate([points, joints[near]])
        low, high = points.min(axis=0) - size / 2, points.max(axis=0) + size / 2
        if self._box is not None:
            inside = (low >= self._box[0]).all() and (high <= self._box[1]).all()
            if inside and np.max((high - low) / (self._box[1] - self._box[0])) > 0.7:
                return self._box
        return np.array([low - size, high + size])
