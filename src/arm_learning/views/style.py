"""What all figures share: their look, log axes in plain numbers, and saving."""

import math
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LinearSegmentedColormap, LogNorm
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from arm_learning.errors import InputError
from arm_learning.storage import atomic
from arm_learning.views import palette

FORMATS = ("png", "svg", "pdf")
SMALL, NORMAL, LARGE = 8.5, 10, 14  # points


def new_figure(width: float, height: float) -> Figure:
    return Figure(figsize=(width, height), facecolor="white")


def check_picture_path(path: atomic.PathLike) -> str:
    """The format that `path` asks for."""
    suffix = Path(path).suffix.lower().lstrip(".")
    if suffix not in FORMATS:
        raise InputError(f"cannot draw {path}: its name must end in .png, .svg or .pdf")
    return suffix


def save(figure: Figure, path: atomic.PathLike) -> None:
    picture_format = check_picture_path(path)
    with atomic.replacing(path) as file:
        figure.savefig(file, format=picture_format, dpi=110)


def plain(text: str) -> str:
    """`text` as it stands: matplotlib would read anything between dollar signs as a formula."""
    return text.replace("$", r"\$")


def with_unit(label: str, unit: str) -> str:
    return plain(f"{label} ({unit})" if unit and label else label)


def amount(value: float, unit: str = "") -> str:
    digits = f"{value:,.0f}" if 999.5 <= abs(value) < 1e9 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def dress(axes: Axes, title: str = "") -> None:
    # A fixed height spares matplotlib from measuring the axes again at every drawing.
    axes.set_title(title, loc="left", y=1.0, size=NORMAL, weight="bold", color=palette.INK)
    axes.set_axisbelow(True)
    axes.tick_params(which="both", length=0, labelsize=SMALL, labelcolor=palette.MUTED)
    for side, spine in axes.spines.items():
        spine.set(color=palette.UNCHECKED, visible=side in ("left", "bottom"))
    for axis in (axes.xaxis, axes.yaxis):
        axis.label.set(size=SMALL, color=palette.MUTED)
        axis.get_offset_text().set(size=SMALL, color=palette.MUTED)


def heading(figure: Figure, title: str, subtitle: str) -> None:
    height = figure.get_figheight()
    figure.text(0.02, 1 - 0.38 / height, plain(title), size=LARGE, weight="bold", color=palette.INK)
    figure.text(0.02, 1 - 0.66 / height, plain(subtitle), size=NORMAL, color=palette.MUTED)


def log_ticks(axis: Axis, low: float, high: float) -> None:
    """A few round ticks between `low` and `high`, in plain numbers."""
    decades = math.log10(high / low)
    steps = (1, 2, 5) if decades < 1.6 else (1, 3) if decades < 3.1 else (1,)
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    ticks = [step * 10.0**power for power in powers[:: 1 + int(decades / 8)] for step in steps]
    ticks = [tick for tick in ticks if low * 0.999 <= tick <= high * 1.001]
    axis.set_ticks(ticks, [amount(tick) for tick in ticks])
    axis.set_minor_locator(NullLocator())


class ErrorScale:
    """The colour bar of error maps."""

    def __init__(self, axes: Axes, label: str) -> None:
        colours = LinearSegmentedColormap.from_list("errors", palette.ERRORS, 64)
        self._scale = ScalarMappable(LogNorm(1, 10), colours)
        self._bar = axes.figure.colorbar(self._scale, cax=axes)
        axes.spines["outline"].set_visible(False)
        self._label = label
        self._range = (math.nan, math.nan)

    def show(self, low: float, high: float) -> None:
        if (low, high) != self._range:
            self._range = (low, high)
            self._scale.set_norm(LogNorm(low, high))
            self._bar.ax.tick_params(length=0, labelsize=SMALL, labelcolor=palette.MUTED)
            self._bar.set_label(self._label, size=SMALL, color=palette.MUTED)
            log_ticks(self._bar.ax.yaxis, low, high)
