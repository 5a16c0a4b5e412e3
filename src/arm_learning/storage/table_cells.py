"""Numbers as people and spreadsheets write them: 1.5, 1,5, 1.234,5, 1 234.5, −2, (2) and 2-."""

import re
from collections import Counter
from collections.abc import Iterable

_SIGNED = re.compile(r"\((?P<bracketed>[\d.,].*)\)|(?P<trailed>[\d.,].*)-")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<group>[., '’\u00a0\u202f])\d{3}(?:(?P=group)\d{3})*)"
    r"(?:(?!(?P=group))[.,](?P<fraction>\d+))?"
)
_EITHER_WAY = re.compile(r"\W*[1-9]\d{0,2}[.,]\d{3}\W*")


class AmbiguousNumber(Exception):
    """The cell's only mark may set off decimals or thousands, and the file does not show which."""


def read_number(cell: str) -> float | None:
    """The cell's value, or None for text. A lone point or comma counts as the decimal mark."""
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        text = cell.strip().replace("−", "-").replace("–", "-")
    if signed := _SIGNED.fullmatch(text):
        text = "-" + (signed["bracketed"] or signed["trailed"])
    if _DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    elif not _EITHER_WAY.fullmatch(text) and (grouped := _GROUPED.fullmatch(text)):
        text = f"{grouped['whole'].replace(grouped['group'], '')}.{grouped['fraction'] or 0}"
    try:
        return float(text)
    except ValueError:
        return None


def split_array(cell: str) -> list[str]:
    """The items of a printed array such as `[[1 2] [3 4]]`, or the cell itself if it is not one."""
    text = cell.strip()
    if not (text.startswith("[") and text.endswith("]")):
        return [cell]
    items = re.findall(r"[^\s,;\[\]]+", text)
    return items if items and read_number(items[0]) is not None else [cell]


class NumberStyle:
    """One file's decimal mark, which decides whether `1,234` is about one or about a thousand."""

    def __init__(self, cells: Iterable[str], usual_mark: str, stated_mark: str = "") -> None:
        marks: Counter[str] = Counter()
        self._groups_thousands = bool(stated_mark)
        for cell in cells:
            if read_number(cell) is None or _EITHER_WAY.fullmatch(cell):
                continue
            found = re.findall("[.,]", cell)
            if len(found) > 1:
                self._groups_thousands = True
            if found and found.count(found[-1]) == 1:
                marks[found[-1]] += 1
        self.mark = stated_mark or (marks.most_common(1)[0][0] if marks else usual_mark)

    def read(self, cell: str) -> float | None:
        other_mark = "," if self.mark == "." else "."
        either_way = other_mark in cell and _EITHER_WAY.fullmatch(cell)
        if not either_way:
            return read_number(cell)
        if self._groups_thousands:
            return read_number(cell.replace(other_mark, ""))
        raise AmbiguousNumber(cell)
