"""A run's folder: its samples, learning curves and reaches as tables, and its model."""

import json
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from time import monotonic
from typing import NamedTuple, TypeVar

from arm_learning.arm_model import ArmModel
from arm_learning.control.events import Event, Reach, Sample, Score
from arm_learning.errors import InputError
from arm_learning.models.options import ModelOptions
from arm_learning.storage import atomic
from arm_learning.storage.column_names import AXES, log_headings
from arm_learning.storage.log_file import LogFile

SAMPLES, CURVES, REACHES = "samples.csv", "curves.csv", "reaches.csv"
ABOUT, MODEL, REPORT = "run.json", "model.npz", "report.png"
MAX_BYTES = {SAMPLES: 32 * 2**20, CURVES: 8 * 2**20, REACHES: 4 * 2**20}

_FLUSH_SECONDS = 1.0
_REMIND_SECONDS = 60.0
_MAX_WAITING_EVENTS = 100_000
_ROWS_A_WRITE = 200
_MAX_ABOUT_BYTES = 2**20

T = TypeVar("T")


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
        self._quiet_until = 0.0
        self._closing = threading.Event()
        self._writer = threading.Thread(target=self._write_until_closed, name="log", daemon=True)
        self._writer.start()

    def add(self, event: Event) -> None:
        self._events.append(event)

    def take_error(self) -> str | None:
        """Why rows are being lost, at most once a minute."""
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
            except InputError as error:
                if monotonic() >= self._quiet_until:
                    self._quiet_until = monotonic() + _REMIND_SECONDS
                    self._errors.append(f"the run's log is losing rows: {error}")


class Run(NamedTuple):
    samples: list[Sample]
    scores: list[Score]
    reaches: list[Reach]
    model: ArmModel | None
    joints: tuple[str, ...] = ()


def find_run(folder: Path) -> Path:
    """`folder` if it is a run's, and else the latest run within it, as in a `state_dir`."""
    if (folder / SAMPLES).exists():
        return folder
    inside = [*folder.glob(f"*/{ABOUT}"), *folder.glob(f"*/*/{ABOUT}")]
    return max(inside, key=lambda about: about.stat().st_mtime).parent if inside else folder


def read_run(folder: atomic.PathLike) -> Run:
    folder = Path(folder)
    joints, dims = _read_about(folder)
    columns, n = _columns(len(joints), dims), len(joints)

    def sample(cells: list[str]) -> Sample:
        time, *values = map(float, cells)
        return Sample(time, values[:n], values[n : n + dims], values[-2 * n : -n], values[-n:])

    def score(cells: list[str]) -> Score:
        time, method, count, forward, inverse = cells
        return Score(float(time), method, int(count), float(forward), float(inverse))

    def reach(cells: list[str]) -> Reach:
        time, *places, miss = map(float, cells[:-1])
        return Reach(time, places[:dims], places[dims:], miss, int(cells[-1]))

    return Run(
        _read_log(folder / SAMPLES, columns[SAMPLES], sample),
        _read_log(folder / CURVES, columns[CURVES], score),
        _read_log(folder / REACHES, columns[REACHES], reach),
        ArmModel.load(folder / MODEL) if (folder / MODEL).exists() else None,
        joints,
    )


def _read_about(folder: Path) -> tuple[tuple[str, ...], int]:
    if not (folder / ABOUT).is_file():
        raise InputError(f"{folder} is not a run's folder: it has no {ABOUT}")
    try:
        with open(folder / ABOUT, "rb") as file:
            about = json.loads(file.read(_MAX_ABOUT_BYTES))
        joints = tuple(map(str, about["joints"]))
        if not joints:
            raise ValueError("it names no joints")
        return joints, ModelOptions(dims=about["dims"]).dims
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{folder / ABOUT} is damaged ({error})") from error


def _read_log(path: Path, columns: list[str], parse: Callable[[list[str]], T]) -> list[T]:
    if not path.exists():
        return []
    if path.stat().st_size > 2 * MAX_BYTES[path.name]:
        raise InputError(f"{path} is larger than a run's log can be")
    events = []
    with open(path, encoding="utf-8-sig", errors="replace") as file:
        if file.readline().strip() not in ("", ",".join(columns)):
            raise InputError(f"{path} has been changed: its header should be {','.join(columns)}")
        for number, line in enumerate(file, start=2):
            cells = line.split(",")
            try:
                if len(cells) != len(columns):
                    raise ValueError(f"it has {len(cells)} cells, not {len(columns)}")
                events.append(parse(cells))
            except ValueError as error:
                if line.strip() and line.endswith("\n"):  # a power cut can leave half a last row
                    raise InputError(f"line {number} of {path} is damaged ({error})") from error
    return events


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
