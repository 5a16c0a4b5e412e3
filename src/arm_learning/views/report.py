"""The picture of a finished run."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from arm_learning.control.events import Event, Reach
from arm_learning.models.learner import Array, Vector
from arm_learning.storage.atomic import PathLike
from arm_learning.storage.run_log import Run
from arm_learning.views import palette, style
from arm_learning.views.overview import Overview
from arm_learning.views.recorder import Recorder
from arm_learning.views.scene import Pose, Scene

_WIDTH, _HEIGHT, _REACHES_WIDTH = 13.0, 6.4, 2.6  # inches
_MOST_REACHES = 200

#: The target of each reach, and where the hand truly ended.
Landings = Sequence[tuple[Vector, Vector]]


def write_report(run: Run, path: PathLike, unit: str = "", **options: Any) -> None:
    """`options` are those of `draw_report`."""
    style.save(draw_report(run, unit, **options), path)


def draw_report(
    run: Run,
    unit: str = "",
    summary: str = "",
    lit: Landings = (),
    blind: Landings = (),
    plane: str = "auto",
    y_axis: str = "auto",
) -> Figure:
    """A simulator knows where reaches truly ended: `lit` and `blind` replace what was logged."""
    logged = [(reach.target, reach.seen) for reach in run.reaches]
    landings = [*lit, *blind] or logged
    unseen = [False] * len(lit) + [True] * len(blind) or [math.isnan(r.miss) for r in run.reaches]
    reaches = [Reach(math.nan, target, end, math.nan, 0) for target, end in landings]
    was_blind = np.array(unseen[-_MOST_REACHES:], dtype=bool)
    recorder = Recorder(_driver(run), capacity=6000, reaches=_MOST_REACHES, curve_step=1.01)
    events: list[Event] = [*run.samples, *run.scores, *reaches]
    for event in events:
        recorder.add(event)
    if run.model is not None:
        recorder.check(run.model, ready=bool(reaches))
    scene = recorder.scene(_dims(run), run.model.learner.noise if run.model else math.nan)

    has_misses = bool(np.isfinite(scene.misses).any())
    figure = style.new_figure(_WIDTH - _REACHES_WIDTH * (not has_misses) / 2, _HEIGHT)
    style.heading(figure, _title(run), summary or _summary(scene, unit))
    overview = Overview(figure, unit, plane, y_axis, right=_REACHES_WIDTH * has_misses)
    overview.show(scene)
    if run.model is not None and run.samples:
        pose = recorder.pose(run.model, run.samples[-1].angles, None)
        nowhere = pose.seen[:0]
        overview.workspace.show_pose(Pose(pose.skeleton, nowhere, nowhere, nowhere))
    overview.workspace.show_scene(scene, was_blind)
    overview.workspace.add_legend()
    if has_misses:
        _, bottom, _, height = overview.workspace.axes.get_position().bounds
        box = (
            1 - (_REACHES_WIDTH - 0.55) / _WIDTH,
            bottom,
            (_REACHES_WIDTH - 0.8) / _WIDTH,
            height,
        )
        label = "true miss" if lit or blind else "seen miss"
        _draw_misses(figure.add_axes(box), scene.misses, was_blind, unit, label)
    return figure


def _draw_misses(axes: Axes, misses: Array, blind: np.ndarray, unit: str, what: str) -> None:
    style.dress(axes, "Reaches")
    known = np.isfinite(misses)
    numbers = np.arange(1, len(misses) + 1)
    for name, chosen, colour in (
        ("by sight", known & ~blind, palette.TARGET),
        ("blind", known & blind, palette.INK),
    ):
        if chosen.any():
            label = style.plain(f"{name}: {style.amount(_rms(misses[chosen]), unit)} RMS")
            axes.bar(numbers[chosen], misses[chosen], 0.7, color=colour, label=label)
    axes.set(xlabel="reach", ylabel=style.with_unit(what, unit), xlim=(0.3, len(misses) + 0.7))
    axes.set_ylim(0, 1.25 * float(misses[known].max()) or 1)
    axes.xaxis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    axes.grid(axis="y", color=palette.GRID)
    axes.legend(loc="upper left", fontsize=style.SMALL, frameon=False, handlelength=0.8)


def _rms(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _driver(run: Run) -> str:
    return run.model.method if run.model else run.scores[0].method if run.scores else ""


def _dims(run: Run) -> int:
    places = [sample.hand for sample in run.samples[:1]] + [r.target for r in run.reaches[:1]]
    return run.model.dims if run.model else len(places[0]) if places else 2


def _title(run: Run) -> str:
    if not run.samples:
        return "No samples were logged in this run"
    seconds = run.samples[-1].time - run.samples[0].time
    lasting = f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.0f} min"
    joints = len(run.samples[0].angles)
    return f"A {joints}-joint arm: {len(run.samples):,} samples in {lasting}"


def _summary(scene: Scene, unit: str) -> str:
    curve = scene.curves.get(scene.driver)
    if curve is None:
        return ""
    errors = {"forward error": curve[-1, 1], "inverse error": curve[-1, 2]}
    errors["camera noise"] = scene.noise
    known = [f"{name} {style.amount(error, unit)}" for name, error in errors.items() if error >= 0]
    return ", ".join([f"Method {scene.driver}", *known])
