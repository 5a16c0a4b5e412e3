"""Runs other methods on the same samples, in a process of their own: none delays a command."""

import contextlib
import dataclasses
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Sequence
from multiprocessing.connection import Connection

from arm_learning.control.events import Event, Notice, Sample
from arm_learning.control.scoring import Scorer
from arm_learning.errors import InputError
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.options import ModelOptions

_MOST_WAITING = 2000
_NUMBERS_A_BATCH = 600  # well within a pipe's buffer, so sending never blocks

Limits = Sequence[tuple[float, float]]


class Rivals:
    def __init__(self, methods: Sequence[str], limits: Limits, options: ModelOptions) -> None:
        self._waiting: deque[Sample | None] = deque()  # None starts every method afresh
        self._batch = max(_NUMBERS_A_BATCH // (3 * len(limits) + 4), 1)
        self._busy = True  # until it says that it has started
        self._alive = True
        #: Samples skipped because the rivals could not keep up.
        self.skipped = 0
        context = multiprocessing.get_context("spawn")  # a fork would copy DDS's locks
        self._pipe, theirs = context.Pipe()
        arguments = theirs, methods, limits, options
        self._process = context.Process(target=_serve, args=arguments, daemon=True)
        self._process.start()
        theirs.close()

    @property
    def backlog(self) -> int:
        return len(self._waiting)

    def add(self, sample: Sample) -> None:
        self._waiting.append(sample)
        if len(self._waiting) > _MOST_WAITING:
            self._waiting.popleft()
            self.skipped += 1

    def restart(self) -> None:
        self._waiting = deque([None])

    def exchange(self, now: float) -> list[Event]:
        """Hand over waiting samples, and collect scores. Never waits."""
        events: list[Event] = []
        try:
            if self._alive and self._busy and self._pipe.poll():
                events, self._busy = self._pipe.recv(), False
            if self._alive and self._waiting and not self._busy:
                count = min(len(self._waiting), self._batch)
                self._pipe.send([self._waiting.popleft() for _ in range(count)])
                self._busy = True
        except (EOFError, OSError):
            self._alive = False
            events.append(Notice(now, "the compared methods' process has died", warning=True))
        return events

    def close(self) -> None:
        self._pipe.close()
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, methods: Sequence[str], limits: Limits, options: ModelOptions) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the node ends us, or its death closes the pipe
    os.nice(10)
    scorers, events = _start(methods, limits, options)
    with contextlib.suppress(EOFError, OSError):
        while True:
            pipe.send(events)
            events = []
            for sample in pipe.recv():
                if sample is None:
                    scorers, events = _start(methods, limits, options)
                else:
                    events += [event for scorer in scorers for event in _learn(scorer, sample)]


def _start(
    methods: Sequence[str], limits: Limits, options: ModelOptions
) -> tuple[list[Scorer], list[Event]]:
    scorers: list[Scorer] = []
    refusals: list[Event] = []
    for method in methods:
        try:
            model = Kinematics(limits, **{**dataclasses.asdict(options), "method": method})
            scorers.append(Scorer(model))
        except InputError as error:
            refusals.append(Notice(0.0, f"{method} is not compared: {error}", warning=True))
    return scorers, refusals


def _learn(scorer: Scorer, sample: Sample) -> list[Event]:
    score, learner = scorer.learn(sample), scorer.model.learner
    events: list[Event] = [score] if score else []
    if learner.alarm:
        text = f"{scorer.model.method} (compared): {learner.alarm.message}"
        events.append(Notice(sample.time, text, warning=True))
        learner.alarm = None
    return events
