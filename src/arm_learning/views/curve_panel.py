"""Error against samples, on log axes, with a line for each method."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from arm_learning.models.learner import Array
from arm_learning.views import palette, style

# Wild early guesses and exact fits would squash the rest.
_MOST_ABOVE_FINAL, _MOST_DECADES = 1e4, 12


class CurvePanel:
    def __init__(self, axes: Axes, title: str, unit: str, ranking: bool = True) -> None:
        """With `ranking`, the legend gives each method's latest error, best first."""
        self._axes, self._unit, self._ranking = axes, unit, ranking
        self._lines: dict[str, Line2D] = {}
        style.dress(axes, title)
        axes.set(xscale="log", yscale="log", xlabel="samples")
        axes.set_ylabel(style.with_unit("RMS error", unit))
        axes.grid(color=palette.GRID)
        self._level = axes.axhline(1, color=palette.MUTED, linewidth=1, linestyle=(0, (2, 3)))
        self._level_name = axes.annotate(
            "",
            (0, 1),
            (4, -2),
            xycoords=axes.get_yaxis_transform(),
            textcoords="offset points",
            va="top",
            size=style.SMALL,
            color=palette.MUTED,
        )
        self.show({}, "")

    @property
    def changing(self) -> list[Artist]:
        """What `show` changes, apart from the axes."""
        lines = sorted(self._lines.values(), key=Line2D.get_zorder)
        return [self._level, self._level_name, *lines, self._legend]

    def show(
        self, curves: Mapping[str, Array], leader: str, level: float = math.nan, name: str = ""
    ) -> None:
        """Each curve has rows of samples and error. A dotted line called `name` marks `level`."""
        level = level if math.isfinite(level) else math.nan
        curves = {method: _drawable(curve) for method, curve in curves.items()}
        for method in self._lines.keys() - curves.keys():
            self._lines.pop(method).remove()
        for method, curve in curves.items():
            if method not in self._lines:
                (self._lines[method],) = self._axes.plot([], [], marker="o", markersize=4)
            self._lines[method].set(
                data=curve.T,
                markevery=[-1] if len(curve) else None,
                color=palette.method_colour(method),
                linewidth=2.2 if method == leader else 1.3,
                zorder=3 if method == leader else 2,
            )
        self._level.set(ydata=[level, level], visible=level > 0)
        self._level_name.set(text=style.plain(name), visible=level > 0)
        self._level_name.xy = (0, level if level > 0 else 1)
        self._frame([curve for curve in curves.values() if len(curve)], level)
        self._name_lines(curves)

    def _frame(self, curves: list[Array], level: float) -> None:
        points = np.concatenate(curves) if curves else np.array([[1.0, 1.0], [100.0, 100.0]])
        (first, low), (last, high) = points.min(axis=0), points.max(axis=0)
        if curves:
            high = min(high, _MOST_ABOVE_FINAL * np.median([curve[-1, 1] for curve in curves]))
        if level > 0:
            low, high = min(low, level / 1.4), max(high, level)
        across = (first / 1.1, _stepped(max(last * 1.05, first * 10), math.ceil))
        low = _stepped(max(low, high * 10.0**-_MOST_DECADES) / 1.2, math.floor)
        up = (low, _stepped(max(high * 1.1, low * 10), math.ceil))
        style.log_ticks(self._axes.xaxis, *across)
        style.log_ticks(self._axes.yaxis, *up)
        self._axes.set(xlim=across, ylim=up)

    def _name_lines(self, curves: Mapping[str, Array]) -> None:
        latest = {method: curve[-1, 1] for method, curve in curves.items() if len(curve)}
        ranked = names = list(latest)
        if self._ranking:
            ranked = sorted(latest, key=latest.__getitem__)
            names = [f"{name}  {style.amount(latest[name], self._unit)}" for name in ranked]
        self._legend = self._axes.legend(
            [self._lines[method] for method in ranked],
            [style.plain(name) for name in names],
            loc="upper left" if len(ranked) > 2 else "upper right",
            bbox_to_anchor=(1, 1) if len(ranked) > 2 else None,
            fontsize=style.SMALL,
            labelcolor=palette.INK,
            frameon=False,
            handlelength=1.2,
            labelspacing=0.3,
            borderaxespad=0.2,
        )


def _stepped(value: float, rounding: Callable[[float], int]) -> float:
    """Limits move in steps, so that live axes seldom need drawing again."""
    return 2 ** (rounding(2 * math.log2(value)) / 2)


def _drawable(curve: Array) -> Array:
    return curve[(np.isfinite(curve) & (curve > 0)).all(axis=1)]
