"""The picture of `arm-learning compare`: learning curves, and a map of where each method errs."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arm_learning.models.learner import Array
from arm_learning.storage.atomic import PathLike
from arm_learning.views import palette, style, tiles
from arm_learning.views.curve_panel import CurvePanel
from arm_learning.views.projection import Projection
from arm_learning.views.workspace_panel import squares

_CURVES_WIDTH, _MAP_WIDTH, _HEIGHT = 6.0, 2.1, 6.2  # inches


class MethodResult(NamedTuple):
    method: str
    held_out_rms: float
    samples_needed: int | None
    seconds_per_sample: float
    curve_samples: Array
    curve_errors: Array  # held-out RMS after that many samples; may hold NaN
    errors: Array  # the distance missed at each held-out place; may hold NaN


def write_comparison(
    results: Sequence[MethodResult],
    places: Array,
    place_labels: tuple[str, str],
    unit: str,
    goal: float,
    path: PathLike,
) -> None:
    """`results` come best first. `goal` is the error at which `samples_needed` was counted."""
    style.save(draw_comparison(results, places, place_labels, unit, goal), path)


def draw_comparison(
    results: Sequence[MethodResult],
    places: Array,
    place_labels: tuple[str, str],
    unit: str,
    goal: float,
) -> Figure:
    rows = 2 if len(results) > 1 else 1
    columns = -(-len(results) // rows)
    width = _CURVES_WIDTH + 1.6 + _MAP_WIDTH * max(columns, 2)
    figure = style.new_figure(width, _HEIGHT)
    style.heading(
        figure,
        f"{len(results)} method{'s' * (len(results) > 1)} on the same samples",
        f"Errors are on {len(places):,} held-out samples; each map has their RMS in its corner",
    )
    bottom, top = 0.6 / _HEIGHT, 1 - 1.2 / _HEIGHT
    legend = 1.0 if len(results) > 2 else 0.0
    box = (0.8 / width, bottom, (_CURVES_WIDTH - 0.9 - legend) / width, top - bottom)
    CurvePanel(figure.add_axes(box), "Learning curves", unit, ranking=False).show(
        {r.method: np.column_stack([r.curve_samples, r.curve_errors]) for r in results},
        results[0].method,
        goal,
        "goal",
    )
    limits = _error_range(results)
    scale_axes = figure.add_axes((1 - 0.9 / width, bottom, 0.12 / width, top - bottom))
    style.ErrorScale(scale_axes, style.with_unit("error", unit)).show(*limits)
    left, right = (_CURVES_WIDTH + 0.55) / width, 1 - 1.05 / width
    grid = figure.add_gridspec(
        rows, columns, left=left, right=right, bottom=bottom, top=top, wspace=0.08, hspace=0.2
    )
    for number, result in enumerate(results):
        axes = figure.add_subplot(grid[divmod(number, columns)])
        style.dress(axes, style.plain(f"{number + 1}. {result.method}"))
        rms = style.plain(style.amount(result.held_out_rms))
        axes.set_title(rms, loc="right", y=1.0, size=style.SMALL, color=palette.MUTED)
        _draw_map(axes, places, result.errors, limits, unit)
        leftmost, lowest = number % columns == 0, number + columns >= len(results)
        axes.tick_params(labelleft=leftmost, labelbottom=lowest)
        axes.set_xlabel(style.plain(place_labels[0]) * lowest)
        axes.set_ylabel(style.plain(place_labels[1]) * leftmost)
    return figure


def _error_range(results: Sequence[MethodResult]) -> tuple[float, float]:
    """One scale for all maps, from the best method's usual error to the worst one's."""
    known = [r.errors[np.isfinite(r.errors) & (r.errors > 0)] for r in results]
    usual = [float(np.median(errors)) for errors in known if len(errors)] or [1.0]
    return min(usual), min(max(*usual, 10 * min(usual)), 1000 * min(usual))


def _draw_map(
    axes: Axes, places: Array, errors: Array, limits: tuple[float, float], unit: str
) -> None:
    sides = np.array([tiles.extent(places[:, [axis]]) for axis in (0, 1)])
    # Two coordinates of a hand keep their proportions; a curve's input and output have none.
    alike = sides.max() < 4 * sides.min()
    across = min(max(0.8 * math.sqrt(len(places)), 14), 25)
    size = (np.full(2, sides.max()) if alike else sides) / across
    covered = tiles.median_tiles(places / size, errors, 1.0)
    colours: Any = palette.error_colours(covered.errors, *limits)
    corners = squares(covered.centres * size, 0.92 * size)
    axes.add_collection(PolyCollection(corners, facecolors=colours, linewidth=0))
    axes.autoscale_view()
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(3))
    if alike:
        axes.set_aspect("equal", adjustable="datalim")
        axes.yaxis.set_inverted(Projection.choose(places, unit=unit).y_down)
