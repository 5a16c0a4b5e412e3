"""`arm-learning draw --print`: the shapes, and the SVG reader behind them."""

import contextlib
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import InputError
from arm_learning.cli import main
from arm_learning.storage import svg

SQUARE = '<path d="M0 0H10V10H0Z"/>'


def printed(capsys, *arguments):
    assert main(["draw", *map(str, arguments), "--print"]) == 0
    return np.loadtxt(io.StringIO(capsys.readouterr().out), delimiter=",", skiprows=1)


@pytest.fixture(scope="module")
def outline(tmp_path_factory):
    pytest.importorskip("svgelements")
    file = tmp_path_factory.mktemp("svg") / "drawing.svg"

    def read(body, remarks=None, encoding="utf-8"):
        text = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 50 50">{body}</svg>'
        file.write_text(text, encoding=encoding)
        return svg.read_outline(file, ([] if remarks is None else remarks).append)

    read.file = file
    return read


def test_a_line_and_a_circle(capsys):
    assert printed(capsys, "line", "--start", -1, 2, "--end", 3, 4).tolist() == [[-1, 2], [3, 4]]
    circle = printed(capsys, "circle", "--centre", 1, 2, 3, "--radius", 5, "--plane", "xz")
    assert np.linalg.norm(circle - (1, 2, 3), axis=1) == pytest.approx(5)
    assert (circle[:, 1] == 2).all()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("circle", "needs --radius"),
        ("circle --radius 0", "above 0"),
        ("circle --radius nan", "finite"),
        ("circle --radius 1 --end 1 2", "--end is not for a circle"),
        ("line --end 1", "2 or 3 finite"),
        ("square", "line, circle or a file"),
        ("missing.svg --size 1", "cannot read"),
    ],
)
def test_bad_flags_name_the_cause(capsys, arguments, cause):
    assert main(["draw", *arguments.split(), "--print"]) == 2
    assert cause in capsys.readouterr().err


def test_an_outline_is_scaled_centred_and_flipped(outline, capsys):
    outline('<polyline points="0,0 20,0 20,10"/>')
    flags = outline.file, "--size", 100, "--centre", 300, 200
    assert printed(capsys, *flags) == pytest.approx(np.array([[250, 175], [350, 175], [350, 225]]))
    assert printed(capsys, *flags, "--flip")[:, 1] == pytest.approx([225, 225, 175])


def test_curves_are_followed_closely_under_any_transform(outline):
    body = '<g transform="scale(-1,1) skewX(45)"><circle cx="5" cy="5" r="5"/></g>'
    points = outline(body)
    for some, slack in (points, 1e-3), ((points[1:] + points[:-1]) / 2, 2e-3):
        x, y = some.T * 2 * np.sqrt(2)
        assert np.hypot(x + y, y) == pytest.approx(1, abs=slack)


@pytest.mark.parametrize(
    "body",
    [
        '<rect width="10" height="10"/>',
        '<path d="m 5,5 10,0 0,10 -10,0 z"/>',
        '<defs><rect id="a" width="3" height="3"/></defs><use href="#a" x="9"/>',
        f'<symbol id="a">{SQUARE}</symbol><use href="#a" x="20"/>',
        f'{SQUARE}<marker><circle r="40"/></marker><circle r="9" style="display:none"/>',
        f'{SQUARE}<circle r="9" visibility="hidden"/>',
    ],
)
def test_the_same_square_however_it_is_written(outline, body):
    assert outline(body) == pytest.approx(outline(SQUARE, encoding="utf-16"))


def test_what_is_left_out_or_joined_is_said(outline):
    remarks = []
    outline(f'{SQUARE}<line x2="4" y2="4"/><text>a</text>', remarks)
    assert "<text> is left out" in remarks[0]
    assert "2 outlines are joined" in remarks[1]


NESTED = "".join(f'<g id="g{n + 1}">' + f'<use href="#g{n}"/>' * 9 + "</g>" for n in range(12))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("", "no outlines"),
        ("<path", "well-formed"),
        ('<path d="M0 0 L1 1 L5"/>', "malformed"),
        ('<path d="M0 0 L1e999 0"/>', "finite|malformed"),
        ('<g id="a"><use href="#a"/></g>', "over the limit"),
        (f'<g id="g0">{SQUARE}</g>{NESTED}', "over the limit"),
        ('<path d="M0 0' + "l1 1" * 6000 + '"/>', "segments"),
        (" " * svg.MAX_BYTES, "bytes"),
    ],
    ids=range(8),
)
def test_bad_drawings_are_refused(outline, body, cause):
    with pytest.raises(InputError, match=cause):
        outline(body)


WORDS = [*"MLCQAZmhvsta01,.e", "-3", "2.5", "1e9", "1e-300"]


@given(st.lists(st.sampled_from(WORDS), max_size=30), st.sampled_from(["", "scale(0)", "rotate("]))
def test_any_path_data_is_read_or_refused(outline, words, transform):
    with contextlib.suppress(InputError):
        points = outline(f'<path transform="{transform}" d="M1 2 {" ".join(words)}"/>')
        assert np.abs(points).max() <= 0.5 + 1e-9
