"""The live view on an offscreen canvas, with a mouse and a keyboard."""

import numpy as np
from matplotlib.backend_bases import KeyEvent, MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg

from arm_learning.views import dashboard, style


class Screen:
    def __init__(self, link, **options):
        self.canvas = FigureCanvasAgg(style.new_figure(*dashboard.SIZE))
        self.view = dashboard.Dashboard(self.canvas.figure, link, **options)
        self.canvas.draw()
        self.drawings = []
        self.canvas.mpl_connect("draw_event", self.drawings.append)

    def read(self):
        """Refresh the view, and return the words of its header."""
        self.view.refresh()
        return " | ".join(text.get_text().replace("\n", " ") for text in self.view.header.artists)

    def pixels(self):
        return np.array(self.canvas.buffer_rgba())

    def press(self, label):
        (button,) = [text for text in self.view.header.artists if text.get_text().strip() == label]
        self._click(*button.get_window_extent().get_points().mean(axis=0))

    def click_at(self, place, button=1):
        self._click(*self.view.workspace.axes.transData.transform(place), button)

    def type(self, key):
        self.canvas.callbacks.process("key_press_event", KeyEvent("key", self.canvas, key))

    def _click(self, x, y, button=1):
        self.canvas.callbacks.process(
            "button_press_event", MouseEvent("click", self.canvas, x, y, button)
        )
