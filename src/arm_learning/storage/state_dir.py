"""The folder in which one learner keeps its model and its runs' logs."""

import contextlib
import fcntl
import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from pathlib import Path

from arm_learning.arm_model import ArmModel
from arm_learning.errors import InputError
from arm_learning.storage import atomic, checkpoints
from arm_learning.storage.checkpoints import Tree


class StateDir:
    """Holds the folder's lock, and writes on a thread of its own, so no caller waits for a disk.

    `model.npz` is only ever replaced by a later state of the same model. Any other model that is
    in the way, readable or not, is first moved to `kept/`, where nothing is ever deleted.
    """

    def __init__(self, path: atomic.PathLike) -> None:
        """Raises `InputError` if the folder cannot be written, or if another node has it."""
        self.path = Path(path).expanduser()
        self.model_path = self.path / "model.npz"
        self._lock = _locked(self.path)
        self._writer = ThreadPoolExecutor(1, thread_name_prefix="state_dir")
        self._waiting_save: Future[str | None] | None = None
        self._errors: deque[str] = deque(maxlen=10)
        self._may_replace = False
        self._closed = False

    def load(self) -> tuple[ArmModel, Tree] | None:
        """The saved model and its extras. One that does not open is set aside: see `take_error`."""
        if not os.path.lexists(self.model_path):
            return None
        try:
            loaded = checkpoints.load_with_extras(self.model_path, ArmModel.from_saved_state)
        except InputError as error:
            self._errors.append(
                f"{error}. It is kept as {self.set_aside()}; learning starts afresh"
            )
            return None
        self._may_replace = True
        return loaded

    def save(self, model_state: Tree, extras: Tree | None = None) -> "Future[str | None]":
        """Start a save. The future gives None once it is on the disk, or the cause of its failure.

        A save that has not begun when the next one comes is cancelled: a slow disk builds no queue.
        """
        if self._waiting_save:
            self._waiting_save.cancel()
        self._waiting_save = self._writer.submit(self._save, model_state, extras)
        return self._waiting_save

    def set_aside(self) -> Path:
        """Start moving the saved model, after any saves already asked for, to the returned path."""
        self._waiting_save = None
        kept = self._kept_path()
        self._writer.submit(self._set_aside, kept)
        return kept

    def new_run_folder(self) -> Path:
        """A name under `runs/` that no earlier run has."""
        return atomic.unused_path(self.path / "runs" / f"{datetime.now():%Y-%m-%d_%H-%M-%S}")

    def take_error(self) -> str | None:
        """The oldest fault that has not been taken yet."""
        return self._errors.popleft() if self._errors else None

    def close(self) -> None:
        """Finish writing, and free the folder. `take_error` still works afterwards."""
        self._writer.shutdown()
        if not self._closed:
            self._closed = True
            os.close(self._lock)

    def _save(self, model_state: Tree, extras: Tree | None) -> str | None:
        try:
            ArmModel.from_saved_state(model_state)  # a save must open, to replace a good one
            if not self._may_replace:
                self._move_model(self._kept_path())
            checkpoints.save(self.model_path, model_state, extras)
        except Exception as error:  # nobody may be watching the future
            message = f"the model was not saved, and any earlier save is intact: {error}"
            self._errors.append(message)
            return message
        return None

    def _set_aside(self, kept: Path) -> None:
        self._may_replace = False
        try:
            self._move_model(kept)
        except InputError as error:
            self._errors.append(f"the model stays in {self.model_path}: {error}")

    def _move_model(self, kept: Path) -> None:
        if os.path.lexists(self.model_path):
            try:
                kept.parent.mkdir(exist_ok=True)
                self.model_path.rename(atomic.unused_path(kept))
            except OSError as error:
                raise atomic.cannot_write(kept, error) from error
            atomic.sync_folder(kept.parent)
        self._may_replace = True

    def _kept_path(self) -> Path:
        return self.path / "kept" / f"model_{datetime.now():%Y-%m-%d_%H-%M-%S-%f}.npz"


def _locked(folder: Path) -> int:
    """An open descriptor that holds the folder's lock. The system frees it if the process dies."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise InputError(f"state_dir {folder} is read-only: make it writable, or set another")
        lock = os.open(folder / "lock", os.O_RDWR | os.O_CREAT, 0o666)
    except OSError as error:
        raise InputError(f"{atomic.cannot_write(folder, error)}; set another state_dir") from error
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        holder = os.read(lock, 20).decode(errors="replace") or "unknown"
        os.close(lock)
        raise InputError(
            f"state_dir {folder} is in use by another learner (process {holder}); "
            "stop that one, or give this one its own namespace or state_dir"
        ) from None
    with contextlib.suppress(OSError):  # a full disk is reported by the first save
        atomic.remove_unfinished(folder)
        os.ftruncate(lock, 0)
        os.write(lock, str(os.getpid()).encode())
    return lock
