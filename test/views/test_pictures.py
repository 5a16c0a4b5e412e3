"""The report and the comparison: what they show, and that nothing runs off the page."""

import math
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.image import imread
from matplotlib.text import Text

from arm_learning.cli import main
from arm_learning.models.options import METHODS
from arm_learning.storage import run_log
from arm_learning.views.comparison import MethodResult, draw_comparison
from arm_learning.views.report import draw_report
from view_runs import along_a_line, as_metres, as_pixels, make_run, on_a_slope

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def words(figure):
    """All of the figure's text, once it is drawn and found to fit."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.canvas.draw()
    used = figure.get_tightbbox(renderer)
    assert min(used.min) >= 0 and (used.max <= figure.get_size_inches()).all()
    return "\n".join(text.get_text() for text in figure.findobj(Text) if text.get_visible())


def log(run, folder):
    written = run_log.RunLog(folder, ["a", "b"], run.model.dims)
    for event in (*run.samples, *run.scores, *run.reaches):
        written.add(event)
    written.close()
    run.model.save(folder / run_log.MODEL)


@pytest.mark.parametrize(
    ("sensor", "joints"), [(as_pixels, 2), (as_metres, 4), (on_a_slope, 2), (along_a_line, 1)]
)
def test_the_report_shows_every_method_on_log_axes(sensor, joints):
    run = make_run(sensor, ("polynomial", "linear", "table"), joints, strokes=8)
    figure = draw_report(run, "u")
    assert f"A {joints}-joint arm: 160 samples" in words(figure)
    for axes, field in zip(figure.axes, ("forward_error", "inverse_error"), strict=False):
        assert (axes.get_xscale(), axes.get_yscale()) == ("log", "log")
        drawn = [line.get_ydata()[-1] for line in axes.lines]
        assert all(getattr(s, field) in drawn for s in run.scores if s.samples == 160)


def test_blind_reaches_are_told_apart():
    run = make_run(strokes=4)
    seen = run.reaches[0]._replace(target=[300, 300], seen=[303, 304], miss=5.0)
    unseen = seen._replace(seen=[math.nan] * 2, miss=math.nan)
    run = run._replace(reaches=[seen, unseen])
    text = words(draw_report(run, "px"))
    assert all(part in text for part in ("reached blind", "seen miss", "by sight: 5 px RMS"))
    lit, blind = [([300, 300], [301, 300])], [([300, 300], [300, 302])]
    text = words(draw_report(run, "px", lit=lit, blind=blind))
    assert all(part in text for part in ("true miss", "by sight: 1 px RMS", "blind: 2 px RMS"))


@pytest.mark.parametrize(
    "missing",
    [
        {"model": None},
        {"scores": [], "reaches": []},
        {"samples": []},
        {"samples": [], "scores": [], "reaches": [], "model": None},
    ],
)
def test_an_unfinished_run_still_has_a_report(missing):
    text = words(draw_report(make_run(strokes=2)._replace(**missing)))
    assert ("No samples" in text) == ("samples" in missing)


def test_users_text_is_never_read_as_a_formula():
    assert r"\frac" in words(draw_report(make_run(strokes=2), r"$\frac$", summary=r"$\nonsense{$"))


@pytest.mark.parametrize("count", [1, 3, 8])
def test_the_comparison_has_a_map_for_each_method_on_one_scale(count):
    places = np.random.default_rng(0).random((300, 2)) * [400, 300]
    samples = np.array([3, 30, 300])
    results = [
        MethodResult(method, 0, None, 0, samples, np.array([np.nan, 9, 1]) * k, np.full(300, k))
        for k, method in enumerate(METHODS[:count], start=1)
    ]
    figure = draw_comparison(results, places, ("$x", "y$"), "px", 2.0)
    assert f"{count}. {METHODS[count - 1]}" in words(figure)
    lightness = [axes.collections[0].get_facecolor()[:, 1].mean() for axes in figure.axes[2:]]
    assert len(lightness) == count and (np.diff(lightness) < 0).all()


@pytest.mark.parametrize("error", [0.0, math.nan, math.inf])
def test_exact_and_failed_methods_can_be_drawn(error):
    line = np.column_stack([np.arange(5.0), np.full(5, 1e6)])
    result = MethodResult("linear", error, None, 0, np.array([2, 4]), *np.full((2, 5), error))
    result = result._replace(curve_errors=result.curve_errors[:2])
    assert "1. linear" in words(draw_comparison([result], line, ("in", "out"), "", error))


def test_the_command_draws_the_latest_run_in_a_folder(tmp_path, capsys):
    log(make_run(strokes=4), tmp_path / "runs" / "one")
    assert main(["report", str(tmp_path), "--unit", "px"]) == 0
    picture = tmp_path / "runs" / "one" / run_log.REPORT
    assert str(picture) in capsys.readouterr().out
    assert imread(picture).std() > 0.05
    assert main(["report", str(picture.parent), "--out", str(tmp_path / "a.SVG")]) == 0
    assert "<svg" in (tmp_path / "a.SVG").read_text()


def test_the_command_names_what_is_wrong(tmp_path, capsys):
    assert main(["report", str(tmp_path)]) == 2
    assert "not a run's folder" in capsys.readouterr().err
    log(make_run(strokes=2), tmp_path)
    table = (tmp_path / run_log.SAMPLES).read_bytes()
    assert main(["report", str(tmp_path), "--out", str(tmp_path / run_log.SAMPLES)]) == 2
    assert ".png, .svg or .pdf" in capsys.readouterr().err
    assert (tmp_path / run_log.SAMPLES).read_bytes() == table


def test_the_manuals_picture_of_the_view_can_be_redrawn(tmp_path):
    pytest.importorskip("rclpy")
    script = Path(__file__).resolve().parents[2] / "scripts" / "pictures.py"
    subprocess.run([sys.executable, script, "view.png", "--out", tmp_path], check=True)
    assert imread(tmp_path / "view.png").std() > 0.05
