"""The demo's script: let the arm learn, reach with the lights on and off, and score it."""

import contextlib
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np
from geometry_msgs.msg import Point, PointStamped

from arm_learning.control.loop import EXPLORING, REACHING, READY, Loop
from arm_learning.errors import InputError
from arm_learning.ros.assembly import make_node
from arm_learning.ros.learner_node import LearnerNode
from arm_learning.ros.node import OUTPUT_QOS, as_parameters
from arm_learning.ros.spin import Spinner

# Seconds of the arm's own time, which a simulator may run slowly.
_LONGEST_LEARNING, _LONGEST_REACH, _LONGEST_STOP = 300.0, 90.0, 30.0

Place = Sequence[float]


class Stage(Protocol):
    """A simulated arm, as the one who scores it sees it. The learner has no such access."""

    def set_lights(self, on: bool) -> None: ...

    def true_hand(self) -> Place: ...

    def check(self) -> None:
        """Raise `InputError` if the simulator has failed."""


class Landing(NamedTuple):
    target: Place
    hand: Place  # where it truly ended
    predicted: Place  # where the model thought it was, from the joint angles


class _SimStage:
    def __init__(self, node: Any) -> None:
        self._node = node

    def set_lights(self, on: bool) -> None:
        self._node.set_parameters(as_parameters({"lights": on}))

    def true_hand(self) -> Place:
        return self._node.arm.hand(self._node.now()).tolist()

    def check(self) -> None:
        pass


@contextlib.contextmanager
def sim_stage(spinner: Spinner, namespace: str, parameters: dict[str, Any]) -> Iterator[Stage]:
    node = make_node("sim_arm", namespace, parameters)
    spinner.add(node)
    yield _SimStage(node)


class Demonstration:
    def __init__(
        self, spinner: Spinner, learner: LearnerNode, stage: Stage, show: Callable[[str], None]
    ) -> None:
        self._spinner, self._learner, self._stage, self._show = spinner, learner, stage, show
        self._loop: Loop = learner.loop
        self._targets = learner.create_publisher(PointStamped, "target", OUTPUT_QOS)

    def learn(self) -> float:
        """Seconds from the first command until `ready`."""
        loop = self._loop
        self._wait(lambda: loop.stream, "the arm to start", _LONGEST_LEARNING)
        started = self._learner.now()
        self._wait(lambda: loop.state == READY, "the arm to learn", _LONGEST_LEARNING)
        return self._learner.now() - started

    def reach(self, count: int, lights: bool, draw: np.random.Generator) -> list[Landing]:
        """Reach for places of the model's choosing, at poses that it has not been shown."""
        loop = self._loop
        landings: list[Landing] = []
        self._stage.set_lights(lights)
        self._wait(lambda: loop.pairing.camera.sees(self._learner.now()) == lights, "the lights")
        low, high = np.transpose(loop.settings.limits)
        for _ in range(4 * count):
            self._wait(lambda: loop.state == READY, "the arm to be ready", _LONGEST_LEARNING)
            x, y = loop.model.forward(low + (high - low) * draw.uniform(0.05, 0.95, len(low)))
            if self._reached([x, y], f"lights {'on' if lights else 'off'}, {len(landings) + 1}"):
                landings.append(Landing([x, y], self._stage.true_hand(), loop.predicted_hand()))
            if len(landings) == count:
                return landings
        raise InputError(f"the arm could not finish its reaches: {loop.reason}")

    def _reached(self, target: Place, label: str) -> bool:
        """False if the reach was refused or dropped, as when this machine stalls."""
        loop, asked = self._loop, self._learner.now()
        self._targets.publish(PointStamped(point=Point(x=target[0], y=target[1])))
        self._wait(lambda: loop.state != READY or self._learner.now() > asked + 1, "the target")
        if loop.state != REACHING:
            return False
        self._wait(lambda: loop.state != REACHING, "the reach", _LONGEST_REACH, label)
        return loop.state == READY

    def _wait(
        self, done: Callable[[], object], what: str, seconds: float = _LONGEST_STOP, note: str = ""
    ) -> None:
        loop, began = self._loop, self._learner.now()
        moving = began
        while not self._spinner.spin_until(lambda: bool(done()), seconds=0.2):
            if self._spinner.interrupted:
                raise KeyboardInterrupt
            self._stage.check()
            now = self._learner.now()
            moving = now if loop.state in (EXPLORING, READY, REACHING) else moving
            if loop.halted or now - began > seconds or now - moving > _LONGEST_STOP:
                raise InputError(f"gave up waiting for {what}; it is {loop.state}: {loop.reason}")
            error = loop.study.error
            error_text = f"error {error:.2f} px" if math.isfinite(error) else "no model yet"
            self._show(
                f"{loop.state}: {loop.model.samples} samples, {error_text}; {note or loop.reason}"
            )
