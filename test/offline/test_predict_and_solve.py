import io

import numpy as np
import pytest

from arm_learning import ArmModel
from command_line import arm_rows, command, write_rows

ARM, ROWS = arm_rows(400)
POSES = np.array([[0.2, 1.0], [-0.7, -1.5], [1.0, 0.6]])


def fitted(folder, header, *flags, degrees=False):
    rows = np.hstack([np.degrees(ROWS[:, :2]), ROWS[:, 2:]]) if degrees else ROWS
    table = write_rows(folder / "samples.csv", rows, header)
    assert command("fit", table, "--method", "trig", "--out", folder / "model", *flags).code == 0
    return folder / "model"


@pytest.fixture
def model(tmp_path):
    return fitted(tmp_path, "theta1,theta2,x_px,y_px")


def table_of(result):
    assert result.code == 0, result.err
    header, body = result.out.split("\n", 1)
    return header, np.loadtxt(io.StringIO(body), delimiter=",", ndmin=2)


@pytest.mark.parametrize(
    ("header", "poses", "flags"),
    [
        ("theta1,theta2", POSES, ()),
        ("", POSES, ()),
        ("theta2,theta1", POSES[:, ::-1], ()),
        ("theta1_deg,theta2_deg", np.degrees(POSES), ()),
        ("b,a", np.degrees(POSES[:, ::-1]), ("--inputs", "a,b", "--degrees")),
    ],
)
def test_predict_gives_the_model_s_hands(tmp_path, model, header, poses, flags):
    path = write_rows(tmp_path / "poses.csv", poses, header)
    headings, rows = table_of(command("predict", model, path, *flags))
    assert headings.endswith(",x_px,y_px")
    np.testing.assert_allclose(rows[:, 2:], ArmModel.load(model).forward(POSES))
    np.testing.assert_allclose(rows[:, 2:], ARM.hand(POSES), atol=1)
    assert command("predict", model, path, *flags, "--json").json["hands"] == rows[:, 2:].tolist()


@pytest.mark.parametrize("flags", [(), ("--degrees",), ("--path",)])
def test_predict_takes_solve_s_answer_back_to_the_targets(tmp_path, model, flags):
    targets = write_rows(tmp_path / "targets.csv", ARM.hand(POSES), "x,y")
    assert command("solve", model, targets, "--out", tmp_path / "poses.csv", *flags).out == ""
    hands = command("predict", model, tmp_path / "poses.csv", "--json").json["hands"]
    np.testing.assert_allclose(hands, ARM.hand(POSES), atol=1e-3)


def test_near_picks_the_elbow(tmp_path, model):
    targets = write_rows(tmp_path / "targets.csv", ARM.hand([[0.0, 0.9]]), "x,y")
    for side in (1, -1):
        result = command("solve", model, targets, f"--near=0,{side * 90}", "--degrees", "--json")
        assert result.json["reachable"] == [True]
        assert side * result.json["angles"][0][1] > 10
    assert "--near" in command("solve", model, targets, "--near=1,2,3").refusal


def test_what_is_out_of_range_or_skipped_is_counted_aloud(tmp_path, model):
    targets = write_rows(tmp_path / "t", [[5000, 5000], [np.nan, 1], ARM.hand(POSES[0])], "x,y")
    result = command("solve", model, targets)
    headings, rows = table_of(result)
    assert headings == "x_px,y_px,theta1,theta2,reachable,miss"
    assert rows[:, 4].tolist() == [0, 1]
    assert (np.abs(rows[:, 2:4]) <= ARM.limits[:, 1]).all()
    assert "skipped 1 of 3" in result.err and "1 of 2 targets are out of reach" in result.err
    poses = write_rows(tmp_path / "p", [[3, 0]], "theta1,theta2")
    assert "extrapolated" in command("predict", model, poses).err


def test_a_model_remembers_its_columns_and_keeps_them_as_text(tmp_path):
    flags = ("--inputs", "=base(1),elbow", "--outputs", "across,up")
    model = fitted(tmp_path, "=base(1),elbow,across,up", *flags)
    poses = write_rows(tmp_path / "poses.csv", POSES[:, ::-1], "elbow,=base(1)")
    headings, rows = table_of(command("predict", model, poses))
    assert headings == "'=base(1),elbow,across,up"
    np.testing.assert_allclose(rows[:, 2:], ARM.hand(POSES), atol=1)


def test_units_are_never_guessed(tmp_path, model):
    degrees = write_rows(tmp_path / "d", np.degrees(POSES), "theta1,theta2")
    assert "looks like degrees" in command("predict", model, degrees).refusal
    millimetres = write_rows(tmp_path / "mm", POSES, "x_mm,y_mm")
    assert "the model takes px" in command("solve", model, millimetres).refusal
    flagged = fitted(tmp_path, "theta1,theta2,x,y", "--degrees", degrees=True)
    small = write_rows(tmp_path / "small", POSES, "theta1,theta2")
    assert "--degrees or --radians" in command("predict", flagged, small).refusal


def test_a_table_for_another_arm_is_refused(tmp_path, model):
    for header, cause in (
        ("theta1,theta2,theta3", "3 joints"),
        ("theta1,a,b", "theta2 is missing"),
    ):
        table = write_rows(tmp_path / "t", [[0.1, 0.2, 0.3]], header)
        assert cause in command("predict", model, table).refusal


def test_no_answer_overwrites_the_model_or_the_table(tmp_path, model):
    table = tmp_path / "samples.csv"
    for name in ("predict", "solve"):
        for out in (model, table):
            assert "would overwrite" in command(name, model, table, "--out", out).refusal


def test_a_model_that_has_learned_nothing_is_refused(tmp_path):
    ArmModel(ARM.limits, method="trig").save(tmp_path / "empty")
    targets = write_rows(tmp_path / "t", POSES, "x,y")
    assert "not learned enough" in command("solve", tmp_path / "empty", targets).refusal


def test_a_curve_is_evaluated_and_inverted(tmp_path):
    x = np.linspace(1000, 2000, 11)
    table = write_rows(tmp_path / "t", np.column_stack([x, x**2 / 1e4]), "pulse,angle")
    assert command("fit", table, "--degree", 2, "--out", tmp_path / "m").code == 0
    rows = table_of(command("predict", tmp_path / "m", write_rows(tmp_path / "p", [1250], "pulse")))
    assert rows[1].tolist() == [[1250, pytest.approx(156.25)]]
    rows = table_of(command("solve", tmp_path / "m", write_rows(tmp_path / "a", [156.25], "")))
    assert rows[1][0, 1] == pytest.approx(1250)


def test_one_known_length_gives_millimetres(tmp_path):
    table, model = write_rows(tmp_path / "samples.csv", ROWS), tmp_path / "model"
    flags = ("--known-length", 1000 * ARM.links[0], "--folds", 1, "--out", model, "--json")
    scale = command("fit", table, *flags).json["millimetres"]
    np.testing.assert_allclose(scale["links"], 1000 * ARM.links, rtol=0.01)
    assert scale["held_out_rms"] == pytest.approx(0.71 * 1000 * ARM.reach / 200, rel=0.25)

    poses = write_rows(tmp_path / "poses.csv", POSES, "theta1,theta2")
    result = command("predict", model, poses, "--mm", "--uncertainty", "--json").json
    radii = 1000 * np.linalg.norm(ARM.on_table(POSES), axis=1)
    np.testing.assert_allclose(np.linalg.norm(result["hands"], axis=1), radii, rtol=0.01)
    assert 0 < np.max(result["uncertainty"]) < 1

    places = write_rows(tmp_path / "places.csv", [*result["hands"], [1e5, 0]], "x_mm,y_mm")
    assert "add --mm" in command("solve", model, places).refusal
    result = command("solve", model, places, "--mm", "--json").json
    assert result["reachable"] == [True, True, True, False]
    assert result["miss"][3] > 9e4
    np.testing.assert_allclose(ARM.hand(result["angles"][:3]), ARM.hand(POSES), atol=0.5)


def test_millimetres_need_a_length_and_links(tmp_path, model):
    table = tmp_path / "samples.csv"
    assert "--known-length" in command("solve", model, table, "--mm").refusal
    assert "learns no links" in command("solve", model, table, "--known-length", 100).refusal
