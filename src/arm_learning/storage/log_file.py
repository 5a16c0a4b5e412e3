"""A CSV file that grows by whole rows and never passes a size."""

import contextlib
import os
import random
from pathlib import Path

from arm_learning.storage import atomic


class LogFile:
    """At `max_bytes`, the first quarter stays whole and a random half of the other rows is dropped.

    So a long run's log keeps its start, where the learning happened, and its latest rows in full,
    and it remains one table.
    """

    def __init__(self, path: Path, columns: list[str], max_bytes: int) -> None:
        self._path = path
        self._header = (",".join(columns) + "\n").encode()
        self._max_bytes = max_bytes
        self._coin = random.Random(0)

    def append(self, rows: list[str]) -> None:
        """Raises `InputError` if the disk refuses, and then leaves no part of a row behind."""
        data = "".join(rows).encode()
        try:
            size = self._path.stat().st_size if self._path.exists() else 0
            if size and size + len(data) > self._max_bytes:
                self._thin()
            with open(self._path, "ab", buffering=0) as file:
                size = file.tell()
                left = memoryview(data if size else self._header + data)
                try:
                    while left:
                        left = left[file.write(left) :]
                except OSError:
                    with contextlib.suppress(OSError):
                        os.ftruncate(file.fileno(), size)
                    raise
        except OSError as error:
            raise atomic.cannot_write(self._path, error) from error

    def _thin(self) -> None:
        with open(self._path, "rb") as old, atomic.replacing(self._path) as new:
            new.write(old.read(self._max_bytes // 4) + old.readline())
            new.writelines(row for row in old if self._coin.random() < 0.5)
