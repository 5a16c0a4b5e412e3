"""The live view as an rqt plugin: Plugins > Visualization > Arm Learning."""

import argparse
from typing import Any

# Before matplotlib, which then uses the same Qt binding as rqt.
from python_qt_binding.QtCore import Qt, QTimer
from python_qt_binding.QtWidgets import QComboBox, QVBoxLayout, QWidget
from rqt_gui_py.plugin import Plugin

# isort: split
from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg

from arm_learning.commands.view import add_arguments
from arm_learning.ros.view_link import ViewLink
from arm_learning.views import dashboard, style


class ArmLearning(Plugin):
    def __init__(self, context: Any) -> None:
        super().__init__(context)
        self.setObjectName("ArmLearning")
        parser = argparse.ArgumentParser(prog="rqt --standalone arm_learning --args")
        add_arguments(parser)
        args = parser.parse_args(context.argv())
        self._link = ViewLink(args.namespace)

        canvas = FigureCanvasQTAgg(style.new_figure(*dashboard.SIZE))
        canvas.setMinimumSize(900, 480)
        canvas.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self._view = dashboard.Dashboard(
            canvas.figure, self._link, args.unit, args.plane, args.y_axis
        )
        self._arms = QComboBox()
        self._arms.setFocusPolicy(Qt.FocusPolicy.NoFocus)  # Space stays the stop key
        self._arms.activated.connect(self._choose)
        self._arms.hide()
        self._listed: list[str] = []

        widget = QWidget()
        widget.setObjectName("ArmLearningView")
        number = context.serial_number()
        widget.setWindowTitle("Arm Learning" + f" ({number})" * (number > 1))
        layout = QVBoxLayout(widget)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self._arms)
        layout.addWidget(canvas)
        context.add_widget(widget)

        self._timer = QTimer(widget)
        self._timer.timeout.connect(self._refresh)
        self._timer.start(round(1000 * dashboard.REFRESH_SECONDS))

    def shutdown_plugin(self) -> None:
        self._timer.stop()
        self._link.close()

    def _refresh(self) -> None:
        self._view.refresh()
        namespaces = sorted(self._link.learners)
        if namespaces != self._listed:
            self._listed = namespaces
            self._arms.clear()
            self._arms.addItems(["Choose an arm", *namespaces])
        self._arms.setVisible(any(name != self._view.namespace for name in namespaces))

    def _choose(self, row: int) -> None:
        if row:
            self._link.choose(self._listed[row - 1])
