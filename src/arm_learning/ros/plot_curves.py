"""Stock rqt_plot on a learner's curves.

rqt_plot looks for its topics once, before its node has had time to discover them, and silently
drops the missing ones. This starts it empty, and adds each curve once that node can see it.
"""

import os
import signal
import sys
from collections.abc import Iterable
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from arm_learning.ros.view_window import launched_namespace
from arm_learning.views.window import missing_display

_PLUGIN = "rqt_plot.plot.Plot"
_CURVES = ("forward_error", "inverse_error", "reach_error")
_SMALLEST = (640, 440)  # pixels
_SHOWN_SECONDS = 20.0
_LOOK_MILLISECONDS = 300
_REDRAW_MILLISECONDS = 250  # its own 40 would take most of a core


def curves_among(topics: Iterable[str], namespace: str) -> list[str]:
    """The three errors, and each method's forward error if there are several methods."""
    prefix = f"{namespace.rstrip('/')}/learning/"
    ours = sorted(topic.removeprefix(prefix) for topic in topics if topic.startswith(prefix))
    methods = [name for name in ours if name.startswith("methods/") and name.endswith(_CURVES[0])]
    names = [name for name in ours if name in _CURVES] + methods * (len(methods) > 1)
    return [f"{prefix}{name}/data" for name in names]


class _Tender:
    def __init__(self, namespace: str) -> None:
        self._namespace = namespace
        self._added: set[str] = set()  # once each, so that a curve that the user removes stays away
        self._arranged = False

    def tend(self, plot: Any) -> None:
        axes = plot.data_plot
        if not self._arranged:
            # Left alone, it opens too small for a curve, shows one second, and never zooms back in.
            self._arranged = True
            plot.setMinimumSize(*_SMALLEST)
            axes.set_autoscale(x=True, y=axes.SCALE_VISIBLE)
            axes.redraw()
        start, end = axes.get_xlim()
        if self._added and end - start > _SHOWN_SECONDS:
            axes.set_autoscale(x=False)  # scroll from now on
        topics = (name for name, _ in plot._node.get_topic_names_and_types())
        for curve in curves_among(topics, self._namespace):
            if curve not in self._added:
                self._added.add(curve)
                plot.add_topic(curve)


def main() -> int:
    if cause := missing_display():
        print(f"arm_learning: not plotting, since {cause}", file=sys.stderr)
        return 0
    # rqt may crash on Ctrl-C: as it opens, or as it destroys subscriptions that a thread still
    # spins. There is nothing to save, so the signal waits until rqt is up, and then just exits.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        from rqt_gui.main import Main
        from rqt_plot.plot import Plot
    except ImportError as error:
        print(
            f"arm_learning: cannot start rqt_plot ({error}). Install ros-$ROS_DISTRO-rqt-plot, "
            "or use `arm-learning view`",
            file=sys.stderr,
        )
        return 2
    from python_qt_binding.QtCore import QTimer
    from rqt_plot.plot_widget import PlotWidget

    tender = _Tender(launched_namespace())

    def tend(application: Any) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(0))
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        for widget in application.allWidgets():
            if isinstance(widget, PlotWidget) and rclpy.ok():  # its node goes before its window
                tender.tend(widget)

    class PatientMain(Main):
        def create_application(self, argv: list[str]) -> Any:
            application = super().create_application(argv)
            timer = QTimer(application)
            timer.timeout.connect(lambda: tend(application))
            timer.start(_LOOK_MILLISECONDS)
            return application

    # rclpy's own handler would pull the context from under rqt's spinning thread.
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    PlotWidget._redraw_interval = _REDRAW_MILLISECONDS
    # rqt's cached list of plugins may be from before rqt_plot was installed.
    arguments = [sys.argv[0], "--force-discover", "--empty"]
    return PatientMain(_PLUGIN).main(arguments, _PLUGIN, Plot.add_arguments)
