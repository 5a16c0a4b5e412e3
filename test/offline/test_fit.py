import re
import sys
import time

import numpy as np
import pytest

from arm_learning import ArmModel
from arm_learning.models.options import METHODS
from arm_learning.offline import console, training
from arm_learning.sim.samples import forward_rms, observe, random_poses
from command_line import arm_rows, command, write_rows

TRIG = ("--method", "trig")


@pytest.fixture
def table(tmp_path):
    return write_rows(tmp_path / "samples.csv", arm_rows()[1])


def test_the_default_fit_saves_a_model_of_all_samples_and_states_its_error(tmp_path, table):
    result = command("fit", table, "--out", tmp_path / "arm", "--json").json
    assert (result["method"], result["samples"]) == ("auto", 200)
    assert 0.6 < result["held_out_rms"] < 0.9  # the camera's noise alone gives 0.71
    assert result["parameters"]
    arm, model = arm_rows()[0], ArmModel.load(tmp_path / "arm")
    poses = random_poses(arm, 200, np.random.default_rng(7))
    assert model.samples == 200
    assert forward_rms(arm, poses, model.forward(poses)) < 0.4


@pytest.mark.parametrize("method", METHODS)
def test_every_method_prints_a_summary(table, method):
    result = command("fit", table, "--method", method, "--folds", 1)
    assert result.code == 0, result.err
    assert re.match(
        rf"{method}: x, y from theta1, theta2.*\nheld-out error: [\d.]+ RMS", result.out
    )
    assert len(result.out) < 3000


def test_degrees_and_other_names_give_the_same_fit(tmp_path, table):
    rows = arm_rows()[1]
    rows[:, :2] = np.degrees(rows[:, :2])
    other = write_rows(tmp_path / "other.csv", rows[:, ::-1], "v,h,elbow,shoulder")
    flags = ("--inputs", "shoulder,elbow", "--outputs", "h,v", "--degrees")
    expected = command("fit", table, *TRIG, "--json").json["held_out_rms"]
    assert command("fit", other, *TRIG, *flags, "--json").json["held_out_rms"] == pytest.approx(
        expected
    )


def test_limits_come_from_the_data_or_a_flag(table):
    limits = command("fit", table, *TRIG, "--json").json["limits"]
    assert limits[0] == [arm_rows()[1][:, 0].min(), arm_rows()[1][:, 0].max()]
    result = command("fit", table, *TRIG, "--limits=-1:1,0:2", "--json")
    assert result.json["limits"] == [[-1, 1], [0, 2]]
    assert "same unit" in command("fit", table, "--limits=-90:90,0:120").refusal


def test_a_constant_z_is_dropped(tmp_path):
    rows = np.column_stack([arm_rows()[1], np.zeros(200)])
    result = command(
        "fit", write_rows(tmp_path / "t", rows, "theta1,theta2,x,y,z"), *TRIG, "--json"
    )
    assert result.json["outputs"] == ["x", "y"]
    assert "z never changes" in result.err


def changed(rows, columns, values):
    rows[:, columns] = values
    return rows


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda rows: rows[:3], "too few poses: there are 3"),
        (lambda rows: np.tile(rows[:1], (50, 1)), "poses are identical"),
        (lambda rows: np.tile(rows[:4], (50, 1)), "only 4 distinct"),
        (lambda rows: changed(rows, 1, 0.3), "theta2 never moved"),
        (lambda rows: changed(rows, 0, rows[:, 0] * 1e-3), "theta1 never moved"),
        (
            lambda rows: changed(rows, 1, 1 - rows[:, 0]),
            "theta1 and theta2 only ever moved together",
        ),
        (lambda rows: changed(rows, [2, 3], 5.0), "hand never moved"),
        (lambda rows: changed(rows, [0, 1], np.degrees(rows[:, :2])), "looks like degrees"),
    ],
)
def test_unusable_samples_are_refused_with_the_cause(tmp_path, change, cause):
    table = write_rows(tmp_path / "t.csv", change(arm_rows()[1]))
    assert cause in command("fit", table, "--json", "--out", tmp_path / "m").refusal
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("kept", [(0, 1, 2), (0, 2, 3), (1, 2, 3), (0, 1, 3), (2, 3), (0, 2)])
def test_a_missing_column_is_named(tmp_path, kept):
    names = ["theta1", "theta2", "x", "y"]
    header = ",".join(names[i] for i in kept)
    refusal = command("fit", write_rows(tmp_path / "t", arm_rows()[1][:, kept], header)).refusal
    missing = "|".join(name for name in names if name not in header)
    assert re.search(rf"\b({missing}) (is|are) missing", refusal)


def test_no_output_overwrites_its_input(tmp_path, table):
    before = table.read_bytes()
    (tmp_path / "link.png").symlink_to(table)
    for arguments in (("fit", table), ("fit", tmp_path), ("compare", table)):
        for out in (table, tmp_path / "link.png"):
            assert "would overwrite the input" in command(*arguments, "--out", out).refusal
    assert table.read_bytes() == before


def test_a_diverged_descent_is_reported_and_not_saved(tmp_path, table, recwarn):
    flags = ("--update", "batch_gradient", "--step-size", 1e6, "--out", tmp_path / "m")
    assert "diverged" in command("fit", table, *TRIG, *flags).refusal
    assert not (tmp_path / "m").exists()
    assert not recwarn.list


def test_a_model_that_explains_nothing_says_so(tmp_path):
    rows = changed(arm_rows()[1], [2, 3], arm_rows(seed=2)[1][:, 2:])
    assert "explains little" in command("fit", write_rows(tmp_path / "t", rows), *TRIG).err


def test_a_bumped_camera_is_named_and_the_model_is_of_the_end(tmp_path):
    (arm, rows), draw = arm_rows(400), np.random.default_rng(0)
    arm.bump_camera(draw)
    rows[250:, 2:] = observe(arm, rows[250:, :2], draw)
    result = command("fit", write_rows(tmp_path / "t", rows), "--folds", 0, "--out", tmp_path / "m")
    assert "partway through the samples" in result.err
    assert forward_rms(arm, rows[:, :2], ArmModel.load(tmp_path / "m").forward(rows[:, :2])) < 1


def test_progress_and_remarks_stay_out_of_the_json(table, monkeypatch):
    monkeypatch.setattr(console, "_QUIET_SECONDS", 0)
    fit = training.fit

    def fit_until_progress_shows(task):
        deadline = time.monotonic() + 30
        while "fitting" not in sys.stderr.getvalue() and time.monotonic() < deadline:
            time.sleep(0.01)
        return fit(task)

    monkeypatch.setattr(training, "fit", fit_until_progress_shows)
    table.write_text(table.read_text() + "1,2,,\n")
    result = command("fit", table, *TRIG, "--folds", 0, "--json")
    assert result.json["held_out_rms"] is None
    assert "skipped 1 of 201 rows" in result.err
    assert "fitting trig" in result.err


def test_a_curve_s_coefficients_are_in_the_table_s_own_units(tmp_path):
    x = np.arange(-90.0, 91, 15)
    rows = np.column_stack([x, 1500 + 10 * x + 0.01 * x**2])
    table = write_rows(tmp_path / "t", rows, "angle_deg,pulse_us")
    result = command("fit", table, "--degree", 2, "--json").json
    assert result["parameters"]["coefficients"] == pytest.approx([1500, 10, 0.01], rel=1e-12)
    assert "only 13 distinct points" in command("fit", table, "--degree", 13).refusal


@pytest.mark.parametrize("as_csv", [False, True])
@pytest.mark.parametrize(
    ("name", "digits"),
    [
        ("Norris", 11),
        ("Pontius", 10),
        ("Wampler1", 8),
        ("Wampler3", 8),
        ("Filip", 7),
        ("Wampler5", 5),
    ],
)
def test_nist_s_certified_coefficients(tmp_path, shared_data, name, digits, as_csv):
    path = shared_data / "nist_linear" / f"{name}.dat"
    certified = [float(b) for b in re.findall(r"^ +B\d+ +(\S+)", path.read_text(), re.MULTILINE)]
    if as_csv:
        path = write_rows(tmp_path / "t.csv", np.loadtxt(path, skiprows=60), "y,x")
    result = command(
        "fit", path, "--method", "polynomial", "--degree", len(certified) - 1, "--json"
    )
    np.testing.assert_allclose(result.json["parameters"]["coefficients"], certified, 10.0**-digits)


def test_every_nist_file_of_one_variable_reads_as_it_is(shared_data):
    for path in sorted(shared_data.glob("nist_*/*.dat")):
        rows = np.loadtxt(path, skiprows=60)
        if rows.shape[1] == 2:
            result = command("fit", path, "--method", "linear", "--folds", 0, "--json").json
            assert result["samples"] == len(rows), path
            assert result["limits"] == [[rows[:, 1].min(), rows[:, 1].max()]], path


def test_a_real_arm_fits_with_no_flags(shared_data):
    result = command("fit", shared_data / "desi_planar" / "M01011_run1.csv", "--json").json
    assert result["unit"] == "mm"
    assert result["held_out_rms"] < 0.01
