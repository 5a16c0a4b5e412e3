"""Keeps one learner's model and log on disk: resumes, saves periodically, and sets aside."""

import contextlib
import dataclasses
import math
from concurrent.futures import Future
from pathlib import Path

from arm_learning.arm_model import ArmModel
from arm_learning.control.health import Topics
from arm_learning.control.loop import Loop
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.readiness import Accuracy
from arm_learning.errors import InputError
from arm_learning.models.options import ModelOptions
from arm_learning.storage import checkpoints, run_log
from arm_learning.storage.state_dir import StateDir

# Frames may wait seconds to be paired, and no more than 10 s of them may be lost.
_SAVE_EVERY = 5.0
# Options that may change between runs without costing the model.
_NOT_LEARNED = ("known_length", "known_link")


class Keeper:
    def __init__(self, settings: LoopSettings, state_dir: Path, run_dir: Path | None) -> None:
        self._settings = settings
        if run_dir and run_dir.expanduser().resolve() == state_dir.expanduser().resolve():
            raise InputError(f"run_dir and state_dir are both {run_dir}; they must differ")
        self._folder = StateDir(state_dir)
        run_dir = run_dir.expanduser() if run_dir else self._folder.new_run_folder()
        self.log = run_log.RunLog(run_dir, settings.joints, settings.dims)
        self._problems: list[str] = []
        self._saved: tuple[int, bool] = (0, False)
        self._unsaved_since = math.inf

    @property
    def model_path(self) -> Path:
        return self._folder.model_path

    def fresh_model(self) -> ArmModel:
        options = dataclasses.asdict(ModelOptions.picked_from(self._settings))
        return ArmModel(self._settings.limits, **options)

    def start(self, topics: Topics | None = None, resume: bool = True) -> Loop:
        """A loop that goes on from this arm's last save, if there is one."""
        model, extras = self._load() if resume else (self.fresh_model(), {})
        loop = Loop(self._settings, model, _accuracy_in(extras), topics)
        self._saved = model.samples, loop.study.accuracy is not None
        # The servos' offsets are soon learned again, so a save that lacks them is no fault.
        with contextlib.suppress(KeyError, TypeError, ValueError):
            loop.drive.restore(extras["drive"])
        return loop

    def _load(self) -> tuple[ArmModel, checkpoints.Tree]:
        fresh, loaded = self.fresh_model(), self._folder.load()
        if loaded is None:
            return fresh, {}
        model, extras = loaded
        pairs = {
            "joints": (extras.get("joints", self._settings.joints), self._settings.joints),
            "limits": (model.limits.tolist(), fresh.limits.tolist()),
        }
        differences = [f"{name} {a}" for name, (a, b) in pairs.items() if list(a) != list(b)]
        differences += [
            f"{name} {value}"
            for name, value in dataclasses.asdict(model.options).items()
            if value != getattr(fresh.options, name) and name not in _NOT_LEARNED
        ]
        if differences:
            self._problems.append(
                f"the saved model is for another arm or method ({'; '.join(differences)}). "
                f"It is kept as {self._folder.set_aside()}; learning starts afresh"
            )
            return fresh, {}
        state = model.state()
        state["options"].update({name: getattr(fresh.options, name) for name in _NOT_LEARNED})
        return ArmModel.from_state(state), extras

    def save_if_due(self, loop: Loop, steady_time: float) -> None:
        """On gaining or losing readiness, and whenever learning has gone unsaved for too long."""
        samples, ready = self._saved
        if loop.model.samples != samples:
            self._unsaved_since = min(self._unsaved_since, steady_time)
        overdue = steady_time - self._unsaved_since >= _SAVE_EVERY
        if overdue or ready != (loop.study.accuracy is not None):
            self.save(loop)

    def save(self, loop: Loop) -> "Future[str | None]":
        accuracy = loop.study.accuracy
        if self._saved[1] and not accuracy:
            kept = self._folder.set_aside()
            self._problems.append(f"the last model that was ready is kept as {kept}")
        self._saved, self._unsaved_since = (loop.model.samples, accuracy is not None), math.inf
        extras = {
            "joints": list(self._settings.joints),
            "accuracy": accuracy and list(accuracy),
            "drive": loop.drive.state(),
        }
        return self._folder.save(loop.model.state(), extras)

    def set_aside(self, loop: Loop) -> Path | None:
        """Keep the present model where no later save touches it. Returns where, if there is one."""
        if not loop.model.samples:
            return None
        self.save(loop)
        self._saved = 0, False
        return self._folder.set_aside()

    def take_problems(self) -> list[str]:
        problems, self._problems = self._problems, []
        problems.extend(iter(self._folder.take_error, None))
        problems.extend(iter(self.log.take_error, None))
        return problems

    def close(self, loop: Loop) -> None:
        loop.study.report_samples()
        for event in loop.take_events():
            self.log.add(event)
        self.log.close()
        if loop.model.samples:
            self.save(loop)
            try:
                checkpoints.save(self.log.folder / run_log.MODEL, loop.model.state())
            except InputError as error:
                self._problems.append(str(error))
        self._folder.close()


def _accuracy_in(extras: checkpoints.Tree) -> Accuracy | None:
    values = extras.get("accuracy")
    if not isinstance(values, list) or len(values) != len(Accuracy._fields):
        return None
    sound = all(isinstance(value, float) and 0 <= value < math.inf for value in values)
    return Accuracy(*values) if sound else None
