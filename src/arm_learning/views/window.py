"""Opens a plain window with whichever GUI toolkit is installed."""

import importlib
import os
import sys

from matplotlib.figure import Figure

from arm_learning.errors import InputError

# Tk comes first: it raises an error where Qt would abort the process.
_BACKENDS = ("TkAgg", "QtAgg", "GTK3Agg", "GTK4Agg", "MacOSX")


def missing_display() -> str | None:
    """Why no window can open here, if none can."""
    variables = ("DISPLAY", "WAYLAND_DISPLAY")
    if sys.platform == "linux" and not any(map(os.environ.get, variables)):
        return "there is no display (DISPLAY is not set)"
    return None


def open_window(title: str, size: tuple[float, float]) -> Figure:
    if cause := missing_display():
        raise InputError(
            f"cannot open a window: {cause}. Run the view on a desktop in the same ROS domain, "
            "or draw a picture with `arm-learning report RUN`"
        )
    pyplot = importlib.import_module("matplotlib.pyplot")
    # Zooming would turn a drag into a target, and the usual keys would rescale our axes.
    unbound = {key: [] for key in pyplot.rcParams if key.startswith("keymap.")}  # type: ignore[var-annotated]
    pyplot.rcParams.update(unbound | {"toolbar": "None", "keymap.quit": ["q", "ctrl+w"]})
    for backend in _BACKENDS:
        try:
            pyplot.switch_backend(backend)
            return pyplot.figure(title, figsize=size, facecolor="white")
        except (ImportError, RuntimeError, ValueError):
            continue
    raise InputError(
        f"cannot open a window: either the display {os.environ.get('DISPLAY', '')!r} does not "
        "answer, or this Python has no GUI toolkit. `apt install python3-tk python3-pil.imagetk` "
        "or `pip install 'PyQt5<5.15.12'` adds one"
    )
