"""What every benchmark shares: result tables, CPU timing and checks of the answers."""

import importlib
import os
import statistics
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

_BESIDE_THE_CHECKOUT = Path(__file__).resolve().parents[2] / "shared" / "data"
#: The folder of public measurements, which is not part of the project.
DATA = Path(os.environ.get("ARM_LEARNING_DATA", _BESIDE_THE_CHECKOUT))


class WrongAnswer(Exception):
    """A timed or scored result is incorrect, so its figures mean nothing."""


class Table(NamedTuple):
    """One result. `note` gives the method; floats are shown to three significant figures."""

    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]

    def markdown(self) -> str:
        rows = [self.header, ["---"] * len(self.header), *self.rows]
        lines = ["| " + " | ".join(map(_cell, row)) + " |" for row in rows]
        return "\n".join([f"### {self.title}", "", self.note, "", *lines, ""])


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if 100 <= abs(value) < 1e9 else f"{value:.3g}"
    return "" if value is None else str(value).replace("|", "\\|")


def check(condition: Any, what: str) -> None:
    """Fail the run unless `condition` holds. `what` says what was expected."""
    if not condition:
        raise WrongAnswer(what)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    """CPU seconds that `work` takes, and what it returns."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def race(
    rivals: Mapping[str, Callable[[], Any]], rounds: int = 5
) -> tuple[dict[str, float], dict[str, Any]]:
    """Median CPU seconds and last result of each rival. They take turns, to share any load."""
    runs = [{name: timed(work) for name, work in rivals.items()} for _ in range(rounds)]
    seconds = {name: statistics.median(run[name][0] for run in runs) for name in rivals}
    return seconds, {name: runs[-1][name][1] for name in rivals}


def use_test_helpers() -> None:
    """Let the tests' arms and buses be imported."""
    sys.path.append(str(Path(__file__).resolve().parents[1] / "test"))


def optional(module: str) -> ModuleType | None:
    """A peer's module, or None where it is not installed."""
    try:
        return importlib.import_module(module)
    except ImportError:
        return None
