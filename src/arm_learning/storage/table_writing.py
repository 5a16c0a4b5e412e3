"""Writes numbers as CSV."""

import csv
import io
from collections.abc import Iterator, Sequence

import numpy as np


def csv_blocks(headings: Sequence[str], columns: Sequence[np.ndarray]) -> Iterator[str]:
    """A CSV table of numbers in pieces, with every digit. No heading can become a formula."""
    header = io.StringIO()
    safe = ["'" + text if text.lstrip()[:1] in tuple("=+-@") else text for text in headings]
    # Spreadsheets that split at semicolons would otherwise start a new cell inside a heading.
    csv.writer(header, lineterminator="\n").writerow(text.replace(";", " ") for text in safe)
    yield header.getvalue()
    for first in range(0, len(columns[0]), 10_000):
        cells = (map(repr, column[first : first + 10_000].tolist()) for column in columns)
        yield "\n".join(map(",".join, zip(*cells, strict=True))) + "\n"
