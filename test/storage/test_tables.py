import csv
import io
import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning import InputError
from arm_learning.storage import tables
from arm_learning.storage.sample_tables import read_samples
from arm_learning.storage.source_options import SourceOptions
from arm_learning.storage.table_writing import csv_blocks

CLEAN = "theta1,theta2,x,y\n0.125,1.5,1234.5,-20.25\n-0.25,1.25,300.125,21.5\n0.5,-1.75,310.5,22\n"
VALUES = [[0.125, 1.5, 1234.5, -20.25], [-0.25, 1.25, 300.125, 21.5], [0.5, -1.75, 310.5, 22]]
HEADER, BODY = CLEAN.split("\n", 1)
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


def each_line(change, text=CLEAN):
    return "".join(change(line) + "\n" for line in text.splitlines())


SAME = {
    "clean": CLEAN,
    "windows": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons": CLEAN.replace(",", ";"),
    "spaces": CLEAN.replace(",", "   "),
    "padded": CLEAN.replace(",", " , "),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas and spaces": EUROPEAN.replace(";", " "),
    "quoted decimal commas": each_line(lambda s: '"' + s.replace(";", '","') + '"', EUROPEAN),
    "thousands points": EUROPEAN.replace("1234", "1.234"),
    "thousands spaces": EUROPEAN.replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "minus signs": CLEAN.replace("-", "−"),
    "bracketed negatives": CLEAN.replace("-0.25", "(0.25)").replace("-1.75", "1.75-"),
    "title": "Lab 3, arm 2,,\n,,,\n" + CLEAN,
    "details": "# exported 2021-01-11\nrows:,3\n" + CLEAN,
    "excel's sep line": "sep=;\n" + EUROPEAN,
    "savetxt": "# " + CLEAN.replace(",", " "),
    "group names": "joints,joints,hand,hand\n" + CLEAN,
    "units row": f"{HEADER}\nrad,rad,px,px\n{BODY}",
    "spaced units": "theta1 (rad) theta2 (rad) x [px] y [px]\n" + BODY.replace(",", " "),
    "units in cells": "theta1,theta2,x_mm,y_mm\n" + each_line(lambda s: s + " mm", BODY),
    "other spellings": "Theta 1 , THETA_2,X,Y\n" + BODY,
    "other names": "q0,q1,hand_x,hand_y\n" + BODY,
    "joint names": "shoulder,elbow,x,y\n" + BODY,
    "no header": BODY,
    "title and no header": "my arm\n" + BODY,
    "empty rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "comments": CLEAN.replace("\n", "\n# 1,2,3,4\n"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "trailing separators": each_line(lambda line: line + ","),
    "reversed": each_line(lambda line: ",".join(line.split(",")[::-1])),
    "notes": f"note,{HEADER}\n" + each_line(lambda line: f'"a, b\nc",{line}', BODY),
    "dates": f"date,{HEADER}\n" + each_line(lambda line: f"2024-01-02 10:00:00,{line}", BODY),
}


def read(tmp_path, text, **options):
    path, told, source = tmp_path / "table.csv", [], SourceOptions(**options)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    with tables.open_table(path, source.decimal_mark, source.encoding) as table:
        data = read_samples(table, source, told.append)
    return np.hstack([data.angles, data.hands]).tolist(), "\n".join(told), data


@pytest.mark.parametrize("name", SAME)
def test_a_table_as_people_save_it_reads_as_the_clean_one(tmp_path, name):
    values, told, _ = read(tmp_path, SAME[name])
    assert values == VALUES
    assert "skipped" not in told


@pytest.mark.parametrize("name", ["clean", "decimal commas", "spaces", "notes", "empty rows"])
def test_blocks_join_up(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tables, "_HEAD_CHARACTERS", 200)
    monkeypatch.setattr(tables, "_BLOCK_CHARACTERS", 50)
    header, body = SAME[name].split("\n", 1)
    text = f"{header}\n{body * 40}"
    values, told, _ = read(tmp_path, text + "oops\n")
    assert values == VALUES * 40
    assert f"skipped 1 of 121 rows; the first: line {text.count(chr(10)) + 1} " in told


@pytest.mark.parametrize("cell", ["", "n/a", "NaN", "inf", "#DIV/0!", "1e999", "1_0", "about 3"])
@pytest.mark.parametrize("header", [HEADER + "\n", ""])
def test_a_bad_cell_skips_its_row_aloud(tmp_path, cell, header):
    values, told, _ = read(tmp_path, f"{header}{cell},1,2,3\n{BODY}")
    assert values == VALUES
    assert f"skipped 1 of 4 rows; the first: line {2 if header else 1} has" in told


@pytest.mark.parametrize("row", ["0.1,0.2,1,234.5,7", "0.1,300,7"])
def test_a_row_whose_cells_slipped_is_skipped(tmp_path, row):
    values, told, _ = read(tmp_path, f"{CLEAN}{row}\n")
    assert values == VALUES
    assert "cells, not 4" in told


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        (HEADER, "no rows of numbers"),
        (CLEAN.encode("utf-16"), "--encoding utf-16"),
        (b"PK\3\4\24\0\6\0", "as CSV"),
        (CLEAN.replace(".", ","), "semicolons"),
        (CLEAN.replace("1234.5", '"1,234"'), "line 2 has '1,234'.*--decimal"),
        ("x;y\n0.5;950.000\n0.7;1.050.000\n0.8;1\n", "line 3 has '1.050.000'"),
        (CLEAN + '1,2,3,"4\n' + BODY, "quotation mark near line 5"),
        (CLEAN.replace("theta2", "speed"), "theta2 is missing.*theta1, speed, x, y"),
        (CLEAN.replace(",y", ",x"), "columns 3 .* and 4 .* could each be x"),
        (CLEAN.replace("x,y", "x_mm,y_cm"), "share one unit"),
        (CLEAN.replace("0.125", "45"), "theta1 reaches 45, which looks like degrees"),
        (each_line(lambda line: line + ",1", BODY), "5 columns of numbers and no header"),
        ("1," * 60_000, "line is longer"),
        ("1," * 2000, "the limit is 1000"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_refusals_name_the_file_and_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"table.csv: .*{cause}"):
        read(tmp_path, text)


def test_flags_settle_what_is_ambiguous(tmp_path):
    text = CLEAN.replace("1234.5", '"1,234"')
    assert read(tmp_path, text, decimal="point")[0][0][2] == 1234
    assert read(tmp_path, text, decimal="comma")[0][0][2] == 1.234
    assert read(tmp_path, CLEAN.encode("utf-16"), encoding="utf-16")[0] == VALUES
    assert read(tmp_path, CLEAN.replace("0.125", "45"), radians=True)[0][0][0] == 45


@pytest.mark.parametrize(
    "heading",
    ["theta1_deg", "Theta1 (°)", "theta1 [degrees]", "theta1/deg", "theta1°", "theta1 in deg"],
)
def test_degrees_in_a_heading(tmp_path, heading):
    values = read(tmp_path, CLEAN.replace("theta1", heading))[0]
    assert values[0][:2] == [np.radians(0.125), 1.5]


def test_a_sliding_joint_is_not_an_angle(tmp_path):
    text = CLEAN.replace("theta2", "theta2_mm").replace("1.5,", "150,")
    assert read(tmp_path, text, degrees=True)[0][0][:2] == [np.radians(0.125), 150]


def test_a_hand_that_is_unseen_at_first_keeps_all_its_coordinates(tmp_path):
    values, told, _ = read(tmp_path, f"{HEADER},z\n" + "0.1,0.2,,,\n" * 400 + "1,2,3,4,5\n")
    assert values == [[1, 2, 3, 4, 5]]
    assert "skipped 400 of 401" in told


def test_a_flag_may_not_contradict_a_heading(tmp_path):
    with pytest.raises(InputError, match="--radians contradicts"):
        read(tmp_path, CLEAN.replace("theta1", "theta1_deg"), radians=True)


def test_columns_by_name_number_and_range(tmp_path):
    text = "a,b,c,d\n" + BODY
    assert read(tmp_path, text, inputs=["A", "2"], outputs=["c..d"])[0] == VALUES
    assert read(tmp_path, text, inputs=["2-1"], outputs=["3", "4"])[0][0][:2] == [1.5, 0.125]
    with pytest.raises(InputError, match="both input and output"):
        read(tmp_path, text, inputs=["a", "b"], outputs=["b", "c"])


def test_cells_that_are_printed_arrays_become_columns(tmp_path):
    rows = [f'{i},[ {a} {b}],"[[{x}]\n [{y}]]"' for i, (a, b, x, y) in enumerate(VALUES)]
    text = "\n".join([",q,hand", *rows])
    assert read(tmp_path, text, outputs=["hand1..hand2"])[0] == VALUES


def test_shuffled_rows_are_put_in_time_order_before_directions_are_found(tmp_path):
    rows = [f"{t},{t / 10},{-t / 10},{t},{t}" for t in (3, 0, 4, 2, 5, 1)]
    data = read(tmp_path, "\n".join(["time," + HEADER, *rows]))[2]
    assert data.times.tolist() == [0, 1, 2, 3, 4, 5]
    assert data.directions[1:].tolist() == [[1, -1]] * 5


def test_a_pose_whose_hand_was_unseen_still_tells_the_direction(tmp_path):
    data = read(tmp_path, f"{HEADER}\n0,0,1,1\n1,1,,\n0.5,0.5,2,2\n0.6,0.6,3,3\n")[2]
    assert data.directions[1].tolist() == [-1, -1]


def test_a_file_past_the_limit_is_refused_unread(tmp_path):
    path = tmp_path / "huge.csv"
    path.write_text(CLEAN)
    os.truncate(path, tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match="too large"), tables.open_table(path):
        pass


def test_written_headings_cannot_be_formulas_and_numbers_keep_every_digit():
    text = "".join(csv_blocks(["=1+1", "@a", "b;=c"], [np.array([0.1 + 0.2])] * 3))
    header, row = csv.reader(io.StringIO(text))
    assert header == ["'=1+1", "'@a", "b =c"]
    assert float(row[0]) == 0.1 + 0.2


@given(
    st.lists(st.lists(st.floats(-6, 6), min_size=4, max_size=4), min_size=1, max_size=5),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,", " ."]),
)
def test_any_numbers_read_back_exactly(tmp_path_factory, rows, style):
    separator, mark = style
    lines = [separator.join(repr(value).replace(".", mark) for value in row) for row in rows]
    text = "\n".join([HEADER.replace(",", separator), *lines])
    decimal = "comma" if style == "\t," else "auto"
    assert read(tmp_path_factory.getbasetemp(), text, decimal=decimal)[0] == rows


PIECES = [
    *',;\t "\n\r[]()#-.\0°é',
    "1",
    "1,234",
    "nan",
    "theta3",
    "x",
    "time",
    "direction1",
    "1e400",
]
EDITS = st.tuples(st.integers(0, 150), st.integers(0, 30), st.sampled_from(["", *PIECES]))


@settings(max_examples=400)
@given(st.sampled_from(sorted(SAME)), st.lists(EDITS, max_size=5))
def test_a_mangled_table_gives_finite_samples_or_an_input_error(tmp_path_factory, name, edits):
    text = SAME[name]
    for place, length, piece in edits:
        text = text[:place] + piece + text[place + length :]
    try:
        values = read(tmp_path_factory.getbasetemp(), text)[0]
    except InputError:
        return
    assert values and np.isfinite(values).all()
