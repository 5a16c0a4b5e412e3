"""The live view in a plain window: `arm-learning view`, and `view_node` for launch files."""

import contextlib
import signal
import sys
from typing import Any

import rclpy

from arm_learning.errors import InputError
from arm_learning.ros.view_link import ViewLink
from arm_learning.views import dashboard
from arm_learning.views.window import open_window


def show_window(namespace: str | None, **looks: Any) -> None:
    """Until the window is closed, or Ctrl-C. `looks` are the options of `Dashboard`."""
    with contextlib.closing(ViewLink(namespace)) as link:
        figure = open_window("arm_learning", dashboard.SIZE)
        from matplotlib import pyplot

        view = dashboard.Dashboard(figure, link, **looks)
        interrupts: list[int] = []

        def refresh() -> None:
            if interrupts:
                pyplot.close(figure)
            else:
                view.refresh()

        def start(_: object) -> None:
            """Qt's loop takes over Ctrl-C as it starts, so ours are set at the first drawing."""
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, lambda number, _: interrupts.append(number))

        figure.canvas.mpl_connect("draw_event", start)
        timer = figure.canvas.new_timer(round(1000 * dashboard.REFRESH_SECONDS))
        timer.add_callback(refresh)
        timer.start()
        pyplot.show(block=True)


def launched_namespace() -> str:
    """The namespace that a launch file or `--ros-args` gave this process."""
    context = rclpy.Context()
    context.init(sys.argv)
    try:
        node = rclpy.create_node("namespace_probe", context=context, enable_rosout=False)
        namespace = node.get_namespace()
        node.destroy_node()
        return namespace
    finally:
        context.try_shutdown()


def main() -> int:
    try:
        show_window(launched_namespace())
    except InputError as error:
        print(f"arm_learning: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        pass
    return 0
