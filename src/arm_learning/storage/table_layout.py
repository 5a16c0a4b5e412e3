"""Finds, from a table's first lines, its separator, its header and where its numbers start."""

import csv
import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from arm_learning.errors import InputError
from arm_learning.storage.column_names import Column, known_unit, numbered
from arm_learning.storage.table_cells import read_number, split_array

MAX_COLUMNS = 1000
SPACES = " "

_SEPARATORS = ("\t", ";", ",", "|")
_HEADER_ROWS = 3  # group names, column names and units
_REMARK = re.compile(r"#(?![A-Z/0]+[!?]?$)|```")  # but #N/A and #DIV/0! are a spreadsheet's cells
_SPACED_CELL = re.compile(r'"([^"]*)"|(\S+(?:\s+[(\[][^\s\d)\]]+[)\]])?)')


class Layout(NamedTuple):
    separator: str
    columns: list[Column]
    has_header: bool
    has_arrays: bool  # some cells are printed arrays, and each of their items is a column
    first_line: int  # of the numbers, counted from 0
    preview: list[list[str]]  # the first rows of numbers


class _Row(NamedTuple):
    line: int
    written: list[str]
    cells: list[str]
    numeric: frozenset[int]


def split_rows(
    lines: Iterable[str], separator: str, strict: bool = False
) -> Iterator[tuple[int, list[str]]]:
    """Each row's cells, with the count of lines read so far."""
    if separator == SPACES:
        return enumerate((line.split() for line in lines), start=1)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    return ((reader.line_num, cells) for cells in reader)


def is_remark(cells: list[str]) -> bool:
    return bool(_REMARK.match(cells[0]))


def spread_arrays(cells: list[str]) -> list[str]:
    return [item for cell in cells for item in split_array(cell)]


def find_layout(lines: list[str]) -> Layout:
    separator, rows = _best_split(lines)
    shape, width = _usual_shape(rows)
    if width > MAX_COLUMNS:
        raise InputError(f"it has {width} columns; the limit is {MAX_COLUMNS}")
    start = next(i for i, row in enumerate(rows) if row.numeric == shape)
    typical = rows[start]
    while start and _is_data(rows[start - 1], shape, width):
        start -= 1
    columns = _header(rows[:start], typical, lines if separator == SPACES else None)
    return Layout(
        separator,
        columns or [Column.parse(name) for name in numbered("", width)],
        columns is not None,
        typical.cells != typical.written,
        rows[start].line,
        [row.cells for row in rows[start:]],
    )


def _best_split(lines: list[str]) -> tuple[str, list[_Row]]:
    """The separator that leaves the most digits in cells that are numbers."""

    def digits_and_numbers(rows: list[_Row]) -> tuple[int, int]:
        numbers = [row.cells[i] for row in rows for i in row.numeric]
        return len(re.sub(r"\D", "", "".join(numbers))), len(numbers)

    present = [mark for mark in _SEPARATORS if any(mark in line for line in lines)]
    splits = {separator: _rows(lines, separator) for separator in [*present, SPACES]}
    scores = {separator: digits_and_numbers(rows) for separator, rows in splits.items()}
    best = max(present, key=scores.__getitem__, default=SPACES)
    # Spaces also split text and arrays, so they win only where the other separators fail.
    if scores[SPACES][0] > 1.5 * scores[best][0] and not any("[" in line for line in lines[-2:]):
        best = SPACES
    if not scores[best][1]:
        first = next((line.strip() for line in lines if line.strip()), "")
        raise InputError(f"it has no rows of numbers; it begins {first[:80]!r}")
    return best, splits[best]


def _rows(lines: list[str], separator: str) -> list[_Row]:
    """The rows that are not empty or comments on numbers."""
    rows, line = [], 0
    try:
        for end, written in split_rows(lines, separator):
            cells = spread_arrays(written)
            if any(cell.strip() for cell in cells):
                numbers = (i for i, cell in enumerate(cells) if read_number(cell) is not None)
                numeric = frozenset(() if is_remark(written) else numbers)
                rows.append(_Row(line, written, cells, numeric))
            line = end
    except csv.Error:
        pass  # reading the rows in earnest names the line
    return rows


def _usual_shape(rows: list[_Row]) -> tuple[frozenset[int], int]:
    """Which cells are numbers in most rows, and how wide those are. Prose counts for little."""
    votes: dict[tuple[frozenset[int], int], float] = defaultdict(float)
    for row in rows:
        votes[row.numeric, len(row.cells)] += (len(row.numeric) / len(row.cells)) ** 2
    return max(votes, key=votes.__getitem__)


def _is_data(row: _Row, shape: frozenset[int], width: int) -> bool:
    """Whether a row just above the first typical one is data too, if with gaps."""
    labelled = row.cells[0].rstrip().endswith(":") or (0 in shape and _is_word(row.cells[0]))
    mostly_numbers = 2 * len(row.numeric & shape) > len(shape)
    return mostly_numbers or (bool(row.numeric) and len(row.cells) >= width and not labelled)


def _is_word(cell: str) -> bool:
    return sum(map(str.isalpha, cell)) > 3 and read_number(cell) is None


def _header(above: list[_Row], typical: _Row, spaced: list[str] | None) -> list[Column] | None:
    """The columns that the rows just above the numbers name, if they do."""
    sizes = [len(split_array(cell)) for cell in typical.written]
    ends = itertools.accumulate(sizes)
    needed = [i for i, end in enumerate(ends) if end - 1 in typical.numeric]
    candidates = [_headings(row, spaced) for row in above[-_HEADER_ROWS:]][::-1]

    def fits(headings: list[str]) -> bool:
        numbers = sum(read_number(heading) is not None for heading in headings)
        if 2 * numbers > len(headings):
            return False
        if len(headings) <= needed[-1] or (spaced and len(headings) != len(sizes)):
            return False
        return sum(bool(headings[i].strip()) for i in needed) >= max(len(needed) - 1, 1)

    def familiar(headings: list[str]) -> int:
        return sum(bool(column.joint or column.axis) for column in map(Column.parse, headings))

    fitting = [headings for headings in candidates if fits(headings)]
    if not fitting:
        for headings in candidates:
            if familiar(headings) > 1:
                raise InputError(
                    f"its header has {len(headings)} names, but line {typical.line + 1} has "
                    f"{len(sizes)} cells. With decimal commas, separate columns by semicolons"
                )
        return None
    chosen = max(fitting, key=lambda headings: (familiar(headings), not _are_units(headings)))
    below = candidates[: candidates.index(chosen)]
    units = next((cells for cells in below if _are_units(cells)), [])
    columns = []
    for i, heading in enumerate(chosen[:MAX_COLUMNS]):
        column = Column.parse(heading, units[i] if i < len(units) else "")
        if i < len(sizes) and sizes[i] > 1:
            columns += [Column(n, n, column.unit) for n in numbered(column.name, sizes[i])]
        else:
            columns.append(column)
    return columns


def _headings(row: _Row, spaced: list[str] | None) -> list[str]:
    if spaced is None:
        return [row.written[0].lstrip("#% "), *row.written[1:]]
    # Drop a comment mark or a label such as `Data:`, and keep `x (mm)` in one piece.
    text = re.sub(r"^\s*(?:[#%]+|\w+:\s)", "", spaced[row.line])
    return [quoted or bare for quoted, bare in _SPACED_CELL.findall(text)]


def _are_units(cells: list[str]) -> bool:
    marks = [cell.strip() for cell in cells]
    unit_like = [mark for mark in marks if known_unit(mark) or mark[:1] in "-[("]
    return 2 * len(unit_like) > len(marks)
