"""What commands print. Results go to standard output; remarks and progress go to standard error."""

import json
import math
import sys
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np

_QUIET_SECONDS = 1.5
_LOG_SECONDS = 3.0  # between updates, where standard error is not a terminal


class Progress:
    """A bar that appears once the work has taken a while, and keeps ticking through long steps."""

    def __init__(self, label: str, total: float) -> None:
        self.label = label
        self._total = total
        self._done = 0.0
        self._finished = threading.Event()
        self._drawer = threading.Thread(target=self._draw, args=(time.monotonic(),), daemon=True)

    def __enter__(self) -> "Progress":
        self._drawer.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._finished.set()
        self._drawer.join()

    def advance(self, amount: float = 1) -> None:
        self._done += amount

    def _draw(self, started: float) -> None:
        if self._finished.wait(_QUIET_SECONDS):
            return
        from tqdm import tqdm

        live, finished = sys.stderr.isatty(), False
        while not finished:
            share = min(self._done / self._total, 1) if self._total else 0
            form = "{desc}: {percentage:3.0f}% |{bar:20}| {elapsed}"
            line = tqdm.format_meter(
                share,
                1,
                time.monotonic() - started,
                prefix=self.label,
                ascii=False if live else " #",
                bar_format=form,
            )
            sys.stderr.write(f"\r{line}\x1b[K" if live else f"{line}\n")
            sys.stderr.flush()
            finished = self._finished.wait(0.2 if live else _LOG_SECONDS)
        if live:
            sys.stderr.write("\r\x1b[K")


def tell(text: str) -> None:
    wipe = "\r\x1b[K" if sys.stderr.isatty() else ""  # a progress bar may be on the line
    sys.stderr.write(f"{wipe}{printable(text)}\n")


def printable(text: str) -> str:
    """A file's own text must not steer the terminal."""
    return "".join(letter if letter.isprintable() or letter == "\n" else "?" for letter in text)


def print_json(document: Any) -> None:
    print(json.dumps(_json_value(document), allow_nan=False))


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """The first column to the left, and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for first, *others in rows:
        cells = [first.ljust(widths[0]), *map(str.rjust, others, widths[1:])]
        print(printable("  ".join(cells)))


def amount(value: float, unit: str = "") -> str:
    return f"{float(f'{value:.3g}'):g} {unit}".rstrip() if math.isfinite(value) else "unknown"


def _json_value(value: Any) -> Any:
    """JSON has no NaN or infinity: they become null."""
    if isinstance(value, np.ndarray) and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _json_value(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_json_value(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
