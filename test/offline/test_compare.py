import numpy as np

from arm_learning.models.options import METHODS
from command_line import arm_rows, command, write_rows


def test_every_method_is_ranked_and_drawn(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = write_rows(tmp_path / "lab.csv", arm_rows(200)[1])
    (tmp_path / "lab_compare.png").write_text("mine")
    result = command("compare", table, "--folds", 1, "--json").json
    ranked = result["methods"]
    assert sorted(row["method"] for row in ranked) == sorted(METHODS)
    errors = [row["held_out_rms"] for row in ranked]
    assert errors == sorted(errors) and errors[0] < 1
    assert (ranked[-1]["method"], ranked[-1]["samples_needed"]) == ("linear", None)
    assert min(row["samples_needed"] or 200 for row in ranked) < 60
    assert max(row["seconds_per_sample"] for row in ranked) > 0
    assert (tmp_path / result["picture"]).read_bytes().startswith(b"\x89PNG")
    assert (tmp_path / "lab_compare.png").read_text() == "mine"


def test_wild_detections_do_not_hide_the_differences(tmp_path):
    table = write_rows(tmp_path / "t.csv", arm_rows(400, outliers=0.05)[1])
    result = command("compare", table, "--methods", "linear,trig", "--out", tmp_path / "c.svg")
    rank, method, error, *_ = result.out.splitlines()[1].split()
    assert (rank, method) == ("1.", "trig") and float(error) < 1.5
    assert "look wild" in result.err


def test_a_method_that_cannot_scale_is_skipped_with_its_reason(tmp_path):
    header = ",".join([*(f"theta{k}" for k in range(1, 13)), "x", "y"])
    table = write_rows(tmp_path / "t.csv", arm_rows(200, joints=12)[1], header)
    flags = ("--methods", "linear,table", "--out", tmp_path / "c.png", "--json")
    result = command("compare", table, *flags).json
    assert [row["method"] for row in result["methods"]] == ["linear"]
    assert "12" in result["skipped"]["table"]


def test_a_curve(tmp_path):
    x = np.linspace(0, 3, 40)
    table = write_rows(tmp_path / "t.csv", np.column_stack([x, x**3 - x]), "x,y")
    flags = ("--methods", "linear,polynomial", "--out", tmp_path / "c.png", "--json")
    assert command("compare", table, *flags).json["methods"][0]["method"] == "polynomial"


def test_bad_flags_are_refused_before_the_work(tmp_path):
    missing = tmp_path / "missing.csv"
    assert "must be one of" in command("compare", missing, "--methods", "trig,magic").refusal
    assert "--goal" in command("compare", missing, "--goal", "nan").refusal
    assert ".png" in command("compare", missing, "--out", tmp_path / "c.doc").refusal
