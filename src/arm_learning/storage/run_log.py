"""A run's folder: its samples, learning curves and reaches as tables, and its model."""

import csv
import json
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from arm_learning.arm_model import ArmModel
from arm_learning.control.events import Event, Reach, Sample, Score
from arm_learning.errors import InputError
from arm_learning.storage import atomic
from arm_learning.storage.column_names import AXES, log_headings
from arm_learning.storage.log_file import LogFile

SAMPLES, CURVES, REACHES = "samples.csv", "curves.csv", "reaches.csv"
ABOUT, MODEL, REPORT = "run.json", "model.npz", "report.png"
MAX_BYTES = {SAMPLES: 32 * 2**20, CURVES: 8 * 2**20, REACHES: 4 * 2**20}

_FLUSH_SECONDS = 1.0
_MAX_WAITING_EVENTS = 100_000
_ROWS_A_WRITE = 200


class RunLog:
    """Logs events from a thread of its own: `add` never waits for the disk.

    If `folder` holds an earlier run, that run's files first move to a folder under `earlier/`.
    Joint names go in run.json, not in the tables, where a spreadsheet could take one for a formula.
    """

    def __init__(self, folder: atomic.PathLike, joints: Sequence[str], dims: int) -> None:
        """Raises `InputError` if `folder` cannot be written."""
        self.folder = Path(folder)
        _move_earlier_run(self.folder)
        with atomic.replacing(self.folder / ABOUT) as file:
            file.write(json.dumps({"joints": list(joints), "dims": dims}).encode())
        self._files = {
            name: LogFile(self.folder / name, columns, MAX_BYTES[name])
            for name, columns in _columns(len(joints), dims).items()
        }
        for log in self._files.values():
            log.append([])
        self._events: deque[Event] = deque(maxlen=_MAX_WAITING_EVENTS)
        self._errors: deque[str] = deque(maxlen=1)
        self._failing: set[str] = set()
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write_until_closed, name="log", daemon=True)
        self._writer.start()

    def add(self, event: Event) -> None:
        self._events.append(event)

    def take_error(self) -> str | None:
        """Why rows are being lost, once for each spell of trouble."""
        return self._errors.popleft() if self._errors else None

    def close(self) -> None:
        """Write what is left."""
        self._closing.set()
        self._writer.join()

    def _write_until_closed(self) -> None:
        closing = False
        while not closing:
            closing = self._closing.wait(_FLUSH_SECONDS)
            while count := min(len(self._events), _ROWS_A_WRITE):
                self._write([self._events.popleft() for _ in range(count)])

    def _write(self, events: list[Event]) -> None:
        rows: dict[str, list[str]] = {}
        for event in events:
            if isinstance(event, Sample):
                values = [*event.angles, *event.hand, *event.direction, *event.velocity]
                name, cells = SAMPLES, _cells(values)
            elif isinstance(event, Score):
                name, cells = CURVES, f"{event.method},{_cells(event[2:])}"
            elif isinstance(event, Reach):
                values = [*event.target, *event.seen, event.miss, event.corrections]
                name, cells = REACHES, _cells(values)
            else:
                continue
            rows.setdefault(name, []).append(f"{event.time:.6f},{cells}\n")
        for name, lines in rows.items():
            try:
                self._files[name].append(lines)
                self._failing.discard(name)
            except InputError as error:
                if not self._failing:
                    self._errors.append(f"the run's log is losing rows: {error}")
                self._failing.add(name)


class Run(NamedTuple):
    samples: list[Sample]
    scores: list[Score]
    reaches: list[Reach]
    model: ArmModel | None
    joints: tuple[str, ...] = ()


def read_run(folder: atomic.PathLike) -> Run:
    folder = Path(folder)
    if not (folder / ABOUT).is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {ABOUT}")
    about = json.loads((folder / ABOUT).read_bytes())
    n, d = len(about["joints"]), about["dims"]
    samples, scores, reaches = [], [], []
    for row in _rows(folder / SAMPLES):
        time, *v = map(float, row)
        samples.append(Sample(time, v[:n], v[n : n + d], v[n + d : 2 * n + d], v[2 * n + d :]))
    for t, method, count, forward, inverse in _rows(folder / CURVES):
        scores.append(Score(float(t), method, int(count), float(forward), float(inverse)))
    for row in _rows(folder / REACHES):
        time, *v = map(float, row)
        reaches.append(Reach(time, v[:d], v[d : 2 * d], v[-2], int(v[-1])))
    model = ArmModel.load(folder / MODEL) if (folder / MODEL).exists() else None
    return Run(samples, scores, reaches, model, tuple(about["joints"]))


def _rows(path: Path) -> Iterator[list[str]]:
    with open(path, newline="") as file:
        rows = csv.reader(file)
        width = len(next(rows, []))
        yield from (row for row in rows if len(row) == width)


def _columns(joints: int, dims: int) -> dict[str, list[str]]:
    places = [f"{place}_{axis}" for place in ("target", "seen") for axis in AXES[:dims]]
    return {
        SAMPLES: log_headings(joints, dims),
        CURVES: list(Score._fields),
        REACHES: ["time", *places, "miss", "corrections"],
    }


def _cells(values: Iterable[float]) -> str:
    return ",".join(f"{value:.10g}" for value in values)


def _move_earlier_run(folder: Path) -> None:
    names = (ABOUT, SAMPLES, CURVES, REACHES, MODEL, REPORT)
    files = [folder / name for name in names if (folder / name).exists()]
    if not files:
        return
    ended = datetime.fromtimestamp(max(file.stat().st_mtime for file in files))
    earlier = atomic.unused_path(folder / "earlier" / f"{ended:%Y-%m-%d_%H-%M-%S}")
    try:
        earlier.mkdir(parents=True)
        for file in files:
            file.rename(earlier / file.name)
    except OSError as error:
        raise atomic.cannot_write(folder, error) from error
