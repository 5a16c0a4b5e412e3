"""Sweeps the arm through the poses that the model is least sure of."""

from collections import deque
from dataclasses import replace

import numpy as np

from arm_learning.control.free_space import FreeSpace
from arm_learning.control.headings import needs_corners, unseen_turn
from arm_learning.control.limits import ArmLimits
from arm_learning.control.motion import MinimumJerk, Sweep, Weave
from arm_learning.control.pairing import Pairing
from arm_learning.control.stream import Stream, Task
from arm_learning.control.study import Study
from arm_learning.control.visibility import nearest_distance
from arm_learning.errors import InputError
from arm_learning.models.learner import Array, Vector

_WEAVES, _TURNS = 24, 8
_WEAVE_RANGES = 3.0
_TURN_SHORT_BY = 0.02, 0.14  # of the range
_TICKS_A_MARK, _MARKS_UNSEEN = 20, 3
_CANDIDATES = 48
_ALONG = np.linspace(0, 1, 7)[1:, None, None]
_TURN_AROUND = 0.25  # s that a stroke costs besides its cruise
_ASSUMED_DELAY = 0.35  # s from capture to arrival, until it is measured
_FRUITLESS_STROKES = 5
_SWING, _GENTLEST = 0.025, 4.0  # rad after a stroke; the most that acceleration is lowered by
_NEAR_THE_END = 0.1  # rad of the last link's turn


class LostSight(Exception):
    """The camera sees no hand, even back where it last did."""


def _gentle(stream: Stream) -> ArmLimits:
    """Limits under which an arm that rings swings little, so that strokes cannot pump it up."""
    arm = stream.arm
    swing = stream.servos.overshoot(arm.acceleration).max()
    return replace(arm, max_acceleration=arm.acceleration / np.clip(swing / _SWING, 1, _GENTLEST))


class Explorer:
    def __init__(self, space: FreeSpace, pairing: Pairing, study: Study, encoders: bool) -> None:
        self._space, self._pairing, self._study = space, pairing, study
        # Strokes to the corners cover ground as well. But only a weave turns the joints round one
        # at a time, which an arm with no encoders needs to tell their play from their lag.
        self._weave_ranges = _WEAVE_RANGES / (2 if encoders and needs_corners(study.model) else 1)
        self._random = np.random.default_rng(0)
        self._swept: deque[Vector] = deque(maxlen=150)
        self._trail: deque[tuple[float, Vector]] = deque(maxlen=600)

    def explore(self, stream: Stream) -> Task[None]:
        """Sweep until stopped. Raises `InputError` if sweeping teaches nothing."""
        self._trail.clear()
        yield from stream.stop()
        # A weave covers ground fastest, but only straight strokes can steer around places.
        if self._space.is_open and not self._study.visibility.has_blind_spots:
            yield from self._in_sight(stream, stream.follow(self._best_weave(stream)))
        fruitless = 0
        while True:
            yield from stream.stop()
            samples = self._study.model.samples
            stroke = Sweep(stream.pose, self._best_end(stream), _gentle(stream))
            yield from self._in_sight(stream, stream.play(stroke))
            paired = self._pairing.clock.offset is not None and self._study.model.samples > samples
            fruitless = 0 if paired or self._study.awaits_clock else fruitless + 1
            if fruitless >= _FRUITLESS_STROKES:
                raise InputError(
                    "the hand does not move with the joints: check that the tracker follows this "
                    "arm's marker, that the arm really moves, and that the camera is under 2 s late"
                )
            if self._study.readiness.dead_end:
                raise InputError(self._study.readiness.dead_end)

    def _in_sight(self, stream: Stream, move: Task[None]) -> Task[None]:
        for tick, goal in enumerate(move):
            self._trail.append((stream.now, stream.pose))
            if tick % _TICKS_A_MARK == 0:
                self._swept.append(stream.pose)
            if not self._pairing.camera.sees(stream.now):
                return (yield from self._retreat(stream))
            yield goal
        return None

    def _doubt(self, poses: Array) -> Array:
        """The model's uncertainty, tempered and with no unit; even where it states none."""
        doubt = np.linalg.norm(self._study.model.uncertainty(poses), axis=1)
        if not (np.isfinite(doubt).all() and doubt.min() > 0):
            return np.ones(len(poses))
        return np.log1p((doubt / np.quantile(doubt, 0.25)) ** 2)

    def _clear_of_limits(self, stream: Stream, poses: Array) -> Array:
        """So that a servo which swings, or gives more than is known, does not pass them."""
        space, servos = self._space, stream.servos
        margin = servos.load_doubt + servos.overshoot(stream.arm.acceleration)
        margin = np.minimum(margin, space.span / 4)
        return np.clip(poses, space.low + margin, space.high - margin)

    def _best_weave(self, stream: Stream) -> Weave:
        """Of some random weaves, the one that passes nearest to the doubtful poses."""
        space, random, start = self._space, self._random, np.array(stream.pose)
        duration = self._weave_ranges * Sweep(space.low, space.high, stream.arm).duration
        weaves = []
        for _ in range(max(_WEAVES * 2 // len(start), 2)):
            short_by = random.uniform(*_TURN_SHORT_BY, (_TURNS, len(start)))
            upper = (np.arange(_TURNS)[:, None] + random.integers(2, size=len(start))) % 2
            turns = space.low + space.span * np.where(upper, 1 - short_by, short_by)
            turns[:2] = self._clear_of_limits(stream, turns[:2])  # by then the load is known
            weaves.append(Weave(start, turns, duration, stream.arm))
        probes = space.draw(100, random, outward=0.05)
        doubt, probes = self._doubt(probes), probes / space.span
        # Its first part counts extra: that may be all that the model needs.
        outlines = [weave.outline(60) / space.span for weave in weaves]
        gaps = [sum(nearest_distance(probes, o[:end]) ** 2 for end in (40, 60)) for o in outlines]
        return weaves[int(np.argmin(np.array(gaps) @ doubt))]

    def _best_end(self, stream: Stream) -> Array:
        """The end of the straight stroke that promises the most information for its time."""
        space, model, start = self._space, self._study.model, np.array(stream.pose)
        ends = self._clear_of_limits(stream, space.draw(_CANDIDATES, self._random, outward=0.5))
        if not space.clear(start, ends).all():  # short strokes fit between keep-out boxes
            ends = np.concatenate([ends, (ends + start) / 2, (ends + 4 * start) / 5])
            ends = ends[space.clear(start, ends)][:_CANDIDATES]
        if not len(ends):
            raise InputError("keep_out leaves no room to move from this pose")
        # Frames are late, so the model has not yet seen the last strokes.
        known = np.array([start, *self._swept])
        visibility = self._study.visibility
        seen = np.vstack([self._study.readiness.poses, start, known[-_MARKS_UNSEEN:]])
        turns = unseen_turn(model, seen, ends) * visibility.visible(ends, model)
        if turns.max() > _NEAR_THE_END:  # readiness waits for these
            ends = ends[turns > turns.max() - _NEAR_THE_END]
        points = (start + _ALONG * (ends - start)).swapaxes(0, 1).reshape(-1, len(start))
        novelty = np.minimum(nearest_distance(points / space.span, known / space.span), 0.5)
        worth = (novelty + 0.02) * self._doubt(points)
        visible = visibility.visible(points, model).reshape(len(ends), -1)
        in_view = np.cumprod(visible, axis=1)
        # A stroke that would leave the view ends at its last visible point.
        share = np.maximum(in_view.mean(axis=1), 0.5 / len(_ALONG))
        steps = (ends - start) * share[:, None]
        seconds = np.abs(steps).max(axis=1) / stream.arm.max_speed
        gain = (worth.reshape(len(ends), -1) * in_view).sum(axis=1) / len(_ALONG)
        gain = (gain + 1e-9) * np.linalg.norm((ends - start) / space.span, axis=1)
        return start + steps[np.argmax(gain / (seconds + _TURN_AROUND))]

    def _retreat(self, stream: Stream) -> Task[None]:
        """Go back to where the hand was last seen. If it shows again, it had left the view."""
        camera, delay = self._pairing.camera, self._pairing.clock.delay
        delay = _ASSUMED_DELAY if delay is None else max(delay, 0.0)
        lost = camera.arrival - delay
        unseen = [pose for time, pose in self._trail if time > lost + 0.05]
        seen = [pose for time, pose in self._trail if time < lost - 0.15] or [self._trail[0][1]]
        yield from stream.stop()
        if not camera.sees(stream.now):
            route = self._space.route(stream.pose, seen[-1]) or []
            yield from stream.go(route, Sweep if len(route) == 1 else MinimumJerk)
        deadline = stream.now + delay + 0.15
        while not camera.sees(stream.now):
            if stream.now > deadline:
                raise LostSight
            yield None
        for pose in unseen:
            self._study.visibility.lost(pose)
