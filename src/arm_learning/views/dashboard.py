"""The live view, on any matplotlib canvas: the plain window's or rqt's."""

import math
import time
from collections.abc import Callable
from typing import Any

from matplotlib.backend_bases import MouseButton
from matplotlib.figure import Figure

from arm_learning.views import style
from arm_learning.views.header import Header
from arm_learning.views.layer import Layer
from arm_learning.views.link import Link, Status
from arm_learning.views.overview import Overview
from arm_learning.views.scene import Pose, Scene

SIZE = (11.5, 6.0)  # inches
REFRESH_SECONDS = 0.1

_SHARE_OF_A_CORE = 0.1  # the most that scenes may take
_NOTE_SECONDS = 6.0
_CONFIRM_SECONDS = (0.4, 4.0)  # a double click is not a confirmation
_STOP_KEYS = (" ", "escape")
_HINT = "Click in the workspace to reach there. Space or Esc stops the arm."


class Dashboard:
    """Call `refresh` every `REFRESH_SECONDS`. `figure` must already have its canvas.

    Drawing the axes is slow, so it is done only when they change; all that they hold is in layers.
    """

    def __init__(
        self,
        figure: Figure,
        link: Link,
        unit: str = "",
        plane: str = "auto",
        y_axis: str = "auto",
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._figure, self._link, self._unit, self._clock = figure, link, unit, clock
        self._canvas: Any = figure.canvas
        self._overview = Overview(figure, unit, plane, y_axis)
        self.workspace = self._overview.workspace
        self.workspace.add_legend(everything=True)
        self.header = Header(figure)
        self._arm_layer = Layer(figure, lambda: self.workspace.axes.bbox)
        self._arm_layer.hold(self.workspace.moving)
        self._header_layer = Layer(figure, lambda: self.header.box)
        self._header_layer.hold(self.header.artists)
        self._scene_layer = Layer(
            figure, lambda: figure.bbox, [self._arm_layer, self._header_layer]
        )
        self._status = Status("", "", "")
        self._scene: Scene | None = None
        self._drawn_scene: object = None
        self._drawn_axes: object = None
        self._drawn_pose: object = None
        self._drawn_header: object = None
        self._next_drawing = -math.inf
        self._note, self._noted = "", -math.inf
        self._reset_clicked = -math.inf
        self._canvas.mpl_connect("draw_event", self._on_draw)
        self._canvas.mpl_connect("resize_event", self._on_resize)
        self._canvas.mpl_connect("button_press_event", self._on_click)
        self._canvas.mpl_connect("key_press_event", self._on_key)

    @property
    def namespace(self) -> str:
        return self._status.namespace

    def refresh(self) -> None:
        news = self._link.poll()
        if news.status.namespace != self.namespace:
            # A click on the last arm's picture must not move this one.
            self._scene, self._drawn_scene, self._next_drawing = None, None, -math.inf
        self._status = news.status
        self._scene = news.scene or self._scene
        if news.reply:
            self._say(news.reply)
        if news.pose is not None:
            self._show_pose(news.pose)
        self._show_header()
        if self._scene is not None and self._clock() >= self._next_drawing:
            self._show_scene(self._scene)

    def _show_scene(self, scene: Scene) -> None:
        essence = [curve[-1:] for curve in scene.curves.values()]
        essence += [scene.covered.cells, scene.covered.errors, scene.reachable, scene.targets]
        if (digest := [array.tobytes() for array in essence]) != self._drawn_scene:
            self._drawn_scene = digest
            began = time.thread_time()
            self._overview.show(scene)
            self.workspace.show_scene(scene)
            self._scene_layer.hold(self._overview.changing)
            axes = [(*each.viewLim.extents, each.get_ylabel()) for each in self._figure.axes]
            if (layout := (axes, len(scene.curves), len(scene.places) > 0)) != self._drawn_axes:
                self._drawn_axes = layout
                self._canvas.draw()
                self._canvas.blit(self._figure.bbox)
            else:
                self._scene_layer.repaint()
            self._next_drawing = self._clock() + (time.thread_time() - began) / _SHARE_OF_A_CORE

    def _show_pose(self, pose: Pose) -> None:
        self.workspace.show_pose(pose)
        if (pixels := self.workspace.pose_pixels()) != self._drawn_pose:
            self._drawn_pose = pixels
            self._arm_layer.repaint()

    def _show_header(self) -> None:
        now = self._clock()
        note = self._note if now - self._noted < _NOTE_SECONDS else self._usual_note()
        if self._status.namespace:
            note = f"Arm {self._status.namespace}   ·   {note}"
        header = (self._status, note, now - self._reset_clicked < _CONFIRM_SECONDS[1])
        if header != self._drawn_header:
            self._drawn_header = header
            self.header.show(*header)
            self._header_layer.repaint()

    def _usual_note(self) -> str:
        if self._scene is None or not len(self._scene.targets):
            return _HINT if self._status.namespace else ""
        miss = self._scene.misses[-1]
        last = f"missed by {style.amount(miss, self._unit)}" if miss >= 0 else "was not seen"
        return f"The last reach {last}.   ·   {_HINT}"

    def _say(self, note: str) -> None:
        self._note, self._noted = note, self._clock()

    def _on_draw(self, _: object) -> None:
        self._scene_layer.capture()

    def _on_resize(self, _: object) -> None:
        self._scene_layer.forget()
        self._drawn_header = None
        self._overview.arrange()

    def _on_key(self, event: Any) -> None:
        if event.key in _STOP_KEYS:
            self._link.request("stop")

    def _on_click(self, click: Any) -> None:
        if click.button != MouseButton.LEFT:
            return
        action = self.header.action_at(click)
        if action == "reset":
            self._confirm_reset()
        elif action is not None:
            self._link.request(action)
        elif click.inaxes is self.workspace.axes and not click.dblclick:
            self._reach(self.workspace.target_at(click.xdata, click.ydata))

    def _confirm_reset(self) -> None:
        waited = self._clock() - self._reset_clicked
        if waited >= _CONFIRM_SECONDS[1]:
            self._reset_clicked = self._clock()
            self._say("Click again to start learning afresh. A saved model is kept aside.")
        elif waited > _CONFIRM_SECONDS[0]:
            self._reset_clicked = -math.inf
            self._link.request("reset")

    def _reach(self, target: list[float] | None) -> None:
        if target is None or self._drawn_scene is None:
            self._say("There is no map yet, so a click means nothing.")
        else:
            self._say(f"Target: {', '.join(f'{value:.4g}' for value in target)} {self._unit}")
            self._link.reach(target)
