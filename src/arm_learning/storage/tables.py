"""Reads numbers from CSV, TSV and space-separated tables as people save them."""

import contextlib
import csv
import io
import itertools
import math
import os
import re
from array import array
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TextIO

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.checks import LARGEST
from arm_learning.models.learner import Array
from arm_learning.storage.atomic import PathLike
from arm_learning.storage.table_cells import AmbiguousNumber, NumberStyle, read_number
from arm_learning.storage.table_layout import (
    SPACES,
    find_layout,
    is_remark,
    split_rows,
    spread_arrays,
)

MAX_BYTES = 2**30
MAX_NUMBERS = 50_000_000
MAX_LINE = 100_000

_HEAD_LINES = 300
_HEAD_CHARACTERS = 200_000
_BLOCK_CHARACTERS = 2**18
_GROUPED_DIGITS = re.compile(r"_(?<=\d_)\d")  # NumPy before 1.23 reads 1_0 as ten


class Numbers(NamedTuple):
    """Some columns of a table. A cell that holds no finite number is NaN."""

    values: Array
    faults: dict[int, str]  # for each of those columns with a NaN, what its first one was

    def complete(self, columns: Sequence[int], tell: Callable[[str], None]) -> np.ndarray:
        """Which rows have all of `columns`. It tells how many do not, and why."""
        whole = np.isnan(self.values[:, columns]).sum(axis=1) == 0
        if whole.all():
            return whole
        gaps = np.isnan(self.values[np.argmin(whole)])
        fault = self.faults[next(column for column in columns if gaps[column])]
        if not whole.any():
            raise InputError(f"none of the {len(whole)} rows can be used: {fault}")
        tell(f"skipped {np.sum(~whole)} of {len(whole)} rows; the first: {fault}")
        return whole


@contextlib.contextmanager
def open_table(path: PathLike, decimal: str = "", encoding: str = "") -> Iterator["Table"]:
    """`InputError`s raised within the block get the file's name put before them."""
    try:
        with open(path, encoding=encoding or "utf-8-sig", errors="replace") as file:
            yield Table(file, decimal)
    except (InputError, UnicodeError) as error:
        raise InputError(f"{path}: {error}") from error
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error


class Table:
    """An open table, of which only the head has been read. `read` reads the rest, once."""

    def __init__(self, file: TextIO, decimal: str) -> None:
        self._file = file
        self._faults: dict[int, str] = {}
        self.size = os.fstat(file.fileno()).st_size
        if self.size > MAX_BYTES:
            raise _too_large()
        self._head = self._block(_HEAD_CHARACTERS)
        if not any(line.strip() for line in self._head):
            raise InputError("the file is empty")
        if any("\0" in line for line in self._head[:3]):
            raise InputError(
                "it is not UTF-8 text. Save a spreadsheet as CSV; for UTF-16 add --encoding utf-16"
            )
        self._layout = layout = find_layout(self._head[:_HEAD_LINES])
        self.columns, self.has_header = layout.columns, layout.has_header
        cells = [cell for row in layout.preview for cell in row]
        commas_only = layout.separator == ";" and not any("." in cell for cell in cells)
        self._style = NumberStyle(cells, "," if commas_only else ".", decimal)
        #: The columns in which the first rows have numbers.
        self.numeric = [
            column
            for column in range(len(self.columns))
            if any(read_number(row[column]) is not None for row in layout.preview if row[column:])
        ]

    def read(
        self, columns: Sequence[int], on_progress: Callable[[int], None] | None = None
    ) -> Numbers:
        """`on_progress` gets the count of characters of each block that is read."""
        values = array("d")
        first = self._layout.first_line
        blocks = self._blocks(on_progress)
        for block in blocks:
            quick = self._read_plain(block, columns)
            if quick is not None:
                values.frombytes(quick.tobytes())
                _check_count(values)
            else:
                # A quoted cell may run over the end of a block, so then take all the rest as one.
                quoted = self._layout.separator != SPACES and any('"' in line for line in block)
                rest = itertools.chain.from_iterable(blocks if quoted else ())
                for numbers in self._read_rows(itertools.chain(block, rest), first, columns):
                    values.extend(numbers)
                    _check_count(values)
            first += len(block)
        return Numbers(np.frombuffer(values).reshape(-1, len(columns)), self._faults)

    def _block(self, size: int) -> list[str]:
        """About `size` characters, in whole lines."""
        text = self._file.read(size) + self._file.readline(MAX_LINE + 1)
        lines = io.StringIO(text).readlines()
        if max(map(len, lines), default=0) > MAX_LINE:
            raise InputError(f"it is not a table: a line is longer than {MAX_LINE:,} characters")
        return lines

    def _blocks(self, on_progress: Callable[[int], None] | None) -> Iterator[list[str]]:
        block, total = self._head[self._layout.first_line :], 0
        while block:
            yield block
            size = sum(map(len, block))
            if (total := total + size) > MAX_BYTES:  # a pipe has no size to check beforehand
                raise _too_large()
            if on_progress:
                on_progress(size)
            block = self._block(_BLOCK_CHARACTERS)

    def _read_plain(self, block: list[str], columns: Sequence[int]) -> Array | None:
        """A block at NumPy's speed, if every line of it is a full row with finite numbers."""
        separator, width = self._layout.separator, len(self.columns)
        text = "".join(block)
        if self._layout.has_arrays or '"' in text or "#" in text or _GROUPED_DIGITS.search(text):
            return None
        if separator == SPACES:
            widths = {len(line.split()) for line in block}
        else:
            widths = {line.count(separator) + 1 for line in block}
        if widths != {width} or not block[0].strip():
            return None
        if self._style.mark == ",":
            if "." in text or separator == ",":
                return None
            block = text.replace(",", ".").split("\n")
        try:
            delimiter = None if separator == SPACES else separator
            values = np.loadtxt(block, delimiter=delimiter, usecols=columns, ndmin=2)
        except ValueError:
            return None
        whole = len(values) == text.count("\n") + (not text.endswith("\n"))
        return values if whole and (np.abs(values) < LARGEST).all() else None

    def _read_rows(
        self, lines: Iterator[str], first: int, columns: Sequence[int]
    ) -> Iterator[list[float]]:
        width, line = len(self.columns), first
        shortest = max(self.numeric, default=0) + 1
        try:
            for count, cells in split_rows(lines, self._layout.separator, strict=True):
                line = first + count
                if not "".join(cells).strip() or is_remark(cells):
                    continue
                if self._layout.has_arrays:
                    cells = spread_arrays(cells)
                if len(cells) < shortest or "".join(cells[width:]).strip():
                    # Its cells may have slipped into the wrong columns.
                    for place in range(len(columns)):
                        fault = f"line {line} has {len(cells)} cells, not {width}"
                        self._faults.setdefault(place, fault)
                    yield [math.nan] * len(columns)
                else:
                    yield self._read_cells(cells, columns, line)
        except csv.Error as error:
            raise InputError(
                f"a quotation mark near line {line + 1} is misplaced ({error})"
            ) from error

    def _read_cells(self, cells: list[str], columns: Sequence[int], line: int) -> list[float]:
        numbers = []
        for place, column in enumerate(columns):
            cell = cells[column] if column < len(cells) else ""
            if cell[-1:] > "9":
                cell = self.columns[column].without_unit(cell)
            try:
                number = self._style.read(cell)
            except AmbiguousNumber:
                raise InputError(
                    f"line {line} has {cell.strip()!r}, whose mark may set off decimals or "
                    "thousands; name the decimal mark with --decimal point or --decimal comma"
                ) from None
            if number is None or not abs(number) < LARGEST:
                number = math.nan
                if place not in self._faults:
                    found = repr(cell.strip()[:40]) if cell.strip() else "nothing"
                    heading = self.columns[column].heading
                    self._faults[place] = f"line {line} has {found} in column {heading}"
            numbers.append(number)
        return numbers


def _check_count(values: "array[float]") -> None:
    if len(values) > MAX_NUMBERS:
        raise _too_large()


def _too_large() -> InputError:
    return InputError(
        f"it is too large: the limits for a table are {MAX_BYTES >> 30} GB "
        f"and {MAX_NUMBERS:,} numbers in the columns used"
    )
