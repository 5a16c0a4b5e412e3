"""A random arm, load and tracker, put through random requests and faults under two rules.

1. The loop is never `ready`, and no reach ends without a word, while wrong by many times the noise.
2. The arm makes no motion that nobody asked for.
"""

import dataclasses
import math

import numpy as np

import bad_trackers
from mujoco_arm import ARMS
from watched import WatchedRig

_WRONG = 3.0  # px: six noises
_FREE_PLAY = 3.0  # px: how far from its middle ±0.5° in both joints can put the hand
_UNMOVED = 0.02  # rad
_TO_REST = 2.0  # s in which an arm brakes, backs off and stops swinging
_TO_START, _TO_RESUME = 5.1, 2.1  # s


class Trial(WatchedRig):
    def __init__(self, seed):
        self.draw = draw = np.random.default_rng(seed)
        sim = {
            "seed": seed,
            "camera_delay": draw.uniform(0.02, 0.3),
            "stamp_error": draw.uniform(-0.8, 0.2),
            "outliers": draw.choice([0.0, 0.05]),
            "droop": draw.choice([0.0, 0.12]),
            "stiction": draw.choice([0.0, 0.04]),
        }
        physics = dataclasses.replace(
            ARMS["vertical"],
            vertical=draw.random() < 0.8,
            zeros=tuple(draw.uniform(-1.3, 1.3, 2)),
            gain=draw.choice([8.0, 18.0, 300.0]),
            damping=draw.uniform(0.3, 1.0),
            friction=draw.uniform(0.02, 0.3),
            play=math.radians(draw.choice([0.0, 0.5])),
        )
        physics = physics if draw.random() < 0.7 else None
        super().__init__(sim, physics, max_speed=draw.uniform(1, 2), autostart=False)
        #: What has happened, for the message of a failure.
        self.story = [f"seed {seed}", str(physics or sim)]
        self.good_reaches = 0
        self._wrong = _WRONG + _FREE_PLAY * bool(physics.play if physics else sim["droop"])
        self._asked_until = -math.inf
        self._rest = self._target = None
        self._spoil_tracker()

    def _spoil_tracker(self):
        draw = self.draw
        blob = bad_trackers.still(draw.uniform((0, 0), (640, 480)))
        kind = draw.choice(["sound", "sound", "hops", "look-alike", "smoothed"])
        self.story.append(f"{kind} tracker")
        if kind == "hops":
            bad_trackers.hops(self, blob, share=draw.uniform(0.1, 0.3))
        elif kind == "look-alike":
            bad_trackers.look_alike(self, blob, seconds=0.5, every=5, after=draw.uniform(0, 5))
        elif kind == "smoothed":
            bad_trackers.exponential_smoothing(self, draw.uniform(0.3, 0.7))

    def play(self, happenings):
        self.run(0.5)
        self._request(self.loop.enable(self.now, True))
        self.run(self.draw.choice([4.0, 90.0]), lambda: self.loop.state in ("ready", "holding"))
        for _ in range(happenings):
            self._happen()
        return self

    def _happen(self):
        draw, loop = self.draw, self.loop
        if loop.state == "ready" and draw.random() < 0.85:
            self._reach()
        self.run(
            draw.choice([0.3, 0.8, 8.0]), lambda: self._target is None and loop.state == "ready"
        )
        seconds = draw.choice([0.4, 1.0, 7.0])
        kind = draw.choice(["lights", "block", "link", "freeze", "disable", "change", "", "", ""])
        self.story.append(f"{self.now:.1f} {loop.state}: {kind} {seconds}")
        if kind == "lights":
            self.change(lights=not self.arm.settings.lights)
        elif kind == "block":
            self.change(blocked=True)
            self.run(seconds)
            self.change(blocked=False)
        elif kind == "link":
            self.joints_connected = False
            self.run(seconds)
            self.joints_connected = True
        elif kind == "freeze":
            self.freeze(seconds)
        elif kind == "disable":
            loop.enable(self.now, False)
        elif kind == "change" and loop.state == "ready":  # in the dark, nothing could tell
            self.change(lights=True, camera_shift=tuple(draw.normal(0, 0.03, 2)))
            self.run(3)
        self.run(draw.choice([0.5, 4.0]))
        if loop.state in ("waiting", "holding"):
            self.change(lights=True)
            self._request(loop.enable(self.now, True))
            self.run(1)
            if loop.state == "holding":
                self._request(loop.explore(self.now))
        self.run(90, lambda: loop.state in ("ready", "holding"))

    def _request(self, refusal):
        if not refusal and self.loop.state != "ready":
            self._asked_until = self.now + _TO_START

    def _reach(self):
        (target,) = self.targets(1, self.draw.integers(1000))
        if not self.loop.on_target(self.now, target):
            self._request(None)
            self._target, self._said = target, self.notices

    def step(self):
        before = self.loop.state
        super().step()
        self._check_truth(before, self.loop.state)
        self._check_motion(self.loop.state)

    def _check_truth(self, before, state):
        hand, wrong = self.arm.hand(self.now), self._wrong
        if (before, state) == ("exploring", "ready"):
            poses = 0.9 * self.draw.uniform(*self.arm.truth.limits.T, (100, 2))
            errors = np.linalg.norm(
                self.loop.model.forward(poses) - self.arm.truth.hand(poses), axis=1
            )
            assert np.quantile(errors, 0.9) < wrong, self._failure("ready while wrong")
        if self._target is not None and state != "reaching":
            if self.notices == self._said:
                assert math.dist(hand, self._target) < wrong, self._failure("a silent miss")
                self.good_reaches += 1
            self._target = None

    def _check_motion(self, state):
        if state in ("exploring", "reaching"):
            assert self.now <= self._asked_until, self._failure(f"{state} unasked")
            self._asked_until = self.now + _TO_RESUME
        elif state == "ready" or not self.loop.enabled:
            self._asked_until = min(self._asked_until, self.now)
        if self.now < self._asked_until + _TO_REST or self.arm.settings.blocked:
            self._rest = None
            return
        self._rest = self.arm.shafts if self._rest is None else self._rest
        assert np.abs(self.arm.shafts - self._rest).max() < _UNMOVED, self._failure("it moved")

    def _failure(self, what):
        return "\n".join([f"{what} at {self.now:.1f}", *self.story, self.notices])
