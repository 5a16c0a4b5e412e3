"""Both learning curves beside the workspace: the body of the report and of the live window."""

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from arm_learning.views.curve_panel import CurvePanel
from arm_learning.views.scene import Scene
from arm_learning.views.workspace_panel import WorkspacePanel


class Overview:
    """Fills `figure`, but for a heading above and `right` inches beside it."""

    def __init__(
        self, figure: Figure, unit: str, plane: str = "auto", y_axis: str = "auto", right: float = 0
    ) -> None:
        self._figure, self._right = figure, right
        self._axes = [figure.add_axes((0, 0, 1, 1), label=str(number)) for number in range(4)]
        self._forward = CurvePanel(self._axes[0], "Forward: where will the hand be?", unit)
        self._inverse = CurvePanel(self._axes[1], "Inverse: how to put it there?", unit)
        self._axes[0].set_xlabel("")
        self.workspace = WorkspacePanel(self._axes[2], self._axes[3], unit, plane, y_axis)
        self._methods = 0
        self.arrange()

    @property
    def changing(self) -> list[Artist]:
        """What a new scene changes, apart from the axes."""
        return [*self._forward.changing, *self._inverse.changing, *self.workspace.changing]

    def show(self, scene: Scene) -> None:
        """Draw the curves of `scene`; `workspace` draws the rest."""
        forward = {method: curve[:, [0, 1]] for method, curve in scene.curves.items()}
        inverse = {method: curve[:, [0, 2]] for method, curve in scene.curves.items()}
        self._forward.show(forward, scene.driver, scene.noise, "camera noise")
        self._inverse.show(inverse, scene.driver)
        self._axes[1].xaxis.set_ticks(self._axes[0].get_xticks(), self._tick_names())
        self._axes[1].set_xlim(self._axes[0].get_xlim())
        if len(scene.curves) != self._methods:
            self._methods = len(scene.curves)
            self.arrange()

    def arrange(self) -> None:
        """Margins are in inches, as text is. Automatic layout would double the cost of drawing."""
        width, height = self._figure.get_size_inches()
        room, top, bottom = width - self._right, height - 1.2, 0.8
        legend = 1.55 if self._methods > 2 else 0.0
        split = 0.42 * room + legend / 2
        curve_width, curve_height = split - legend - 0.8, (top - bottom - 0.65) / 2
        boxes = [
            (0.8, top - curve_height, curve_width, curve_height),
            (0.8, bottom, curve_width, curve_height),
            (split + 0.8, bottom, room - split - 1.75, top - bottom),
            (room - 0.85, bottom, 0.12, top - bottom),
        ]
        for axes, (x, y, across, up) in zip(self._axes, boxes, strict=True):
            axes.set_position(
                (x / width, y / height, max(across, 0.1) / width, max(up, 0.1) / height)
            )
        self.workspace.frame()

    def _tick_names(self) -> list[str]:
        return [label.get_text() for label in self._axes[0].get_xticklabels()]
