"""Numbers as people and spreadsheets write them: 1.5, 1,5, 1.234,5, 1 234.5, −2, (2) and 2-."""

import re
from collections import Counter
from collections.abc import Iterable

_TYPOGRAPHY = str.maketrans("−–－．，", "---.,")
_OTHER_MARK = {".": ",", ",": "."}
_SIGNED = re.compile(r"\((?P<bracketed>[\d.,].*)\)|(?P<trailed>[\d.,].*)-")
_DECIMAL_COMMA = re.compile(r"[+-]?\d*,\d+(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(
    r"(?P<whole>[+-]?[1-9]\d{0,2}(?P<group>[., '’\u00a0\u202f])\d{3}(?:(?P=group)\d{3})*)"
    r"(?:(?!(?P=group))[.,](?P<fraction>\d+))?"
)
_EITHER_WAY = re.compile(r"\W*[1-9]\d{0,2}[.,]\d{3}\W*")


class AmbiguousNumber(Exception):
    """The cell's mark may set off decimals or thousands, and the file does not show which."""


def read_number(cell: str) -> float | None:
    """The cell's value, or None for text. A lone point or comma counts as the decimal mark."""
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        text = cell.strip().translate(_TYPOGRAPHY)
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
        votes: Counter[str] = Counter()
        self._stated = self._groups_thousands = bool(stated_mark)
        for cell in cells:
            marks = re.findall("[.,]", cell)
            if marks and read_number(cell) is not None and not _EITHER_WAY.fullmatch(cell):
                self._groups_thousands |= len(marks) > 1
                last = marks[-1]
                votes[last if marks.count(last) == 1 else _OTHER_MARK[last]] += 1
        self.mark = stated_mark or (votes.most_common(1)[0][0] if votes else usual_mark)

    def read(self, cell: str) -> float | None:
        other_mark = _OTHER_MARK[self.mark]
        if other_mark in cell and _EITHER_WAY.fullmatch(cell):
            if not self._groups_thousands:
                raise AmbiguousNumber(cell)
            return read_number(cell.replace(other_mark, ""))
        number = read_number(cell)
        if number is None or cell.count(self.mark) < 2:
            return number
        if self._stated:
            return None
        raise AmbiguousNumber(cell)  # 1.050.000 casts doubt on every 950.000 in the file
