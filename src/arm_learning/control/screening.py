"""Stands between the pairing and the model, so that it learns the arm and not the tracker.

Frames of another blob are dropped (`association.py`), and a smoothing filter is undone
(`deblurring.py`). A sound tracker's samples pass at once, unchanged.
"""

import math
from collections import deque
from collections.abc import Generator, Sequence
from itertools import compress, islice
from typing import NamedTuple

import numpy as np

from arm_learning.control import association, smoothing
from arm_learning.control.deblurring import Deblurrer
from arm_learning.control.detections import Detection, columns, paired_again, stretches
from arm_learning.control.events import Sample
from arm_learning.control.offset_search import search_offset
from arm_learning.control.pairing import Pairing
from arm_learning.control.readiness import TrackerQuality
from arm_learning.control.sightings import Frame
from arm_learning.models.auto import AutoLearner
from arm_learning.models.kinematics import Kinematics
from arm_learning.models.learner import Array
from arm_learning.models.outliers import lengths, median

# s that the hand may be seen elsewhere before that is believed. A look-alike that rides on the arm
# is a changed tool in all but how long it lasts.
_PATIENCE, _MOST_PATIENCE = 0.8, 3.0
_LONGER = 4.0  # times the longest hop so far, which is added to that: the next may be longer
_CONTEXT = 60  # earlier frames that new ones are judged among
_USUAL_OVER = 15  # frames of the marker that give its usual miss
_REMEMBERED = 900  # frames: a slow arm's whole exploration, at 30 Hz
_NOTABLE_HOPS = 0.1  # of the frames: fewer are no reason for a sweep to fail
_ASTRAY = 0.12  # s: more than a filter or a young model shifts the offset by
_ROUGHER = 1.5  # times: the two estimates of a sound tracker's noise differ by less
_BENT = 4.0  # times a young model's median miss: about what it bends by to fit another blob
_MISLED = 0.02  # share of the frames, learned wrongly, at which learning again pays


class Models(NamedTuple):
    """A flexible method's own roughness passes for blur, so a physical model learns beside it."""

    model: Kinematics
    physical: Kinematics  # often the same

    @classmethod
    def around(cls, model: Kinematics) -> "Models":
        options = model.options
        if isinstance(model.learner, AutoLearner) or model.dims < 2:
            return cls(model, model)
        linkage = {"prismatic": options.prismatic, "coupled": options.coupled}
        return cls(model, Kinematics(model.limits, model.dims, "auto", **linkage))

    def teach_physical(self, sample: Sample) -> None:
        if self.physical is not self.model:
            self.physical.learn(sample.angles, sample.hand, sample.direction, sample.velocity)


class Screen:
    """`add` samples, and `take` those of the marker."""

    def __init__(self, pairing: Pairing) -> None:
        self._pairing = pairing
        self._entries: deque[Detection] = deque(maxlen=_REMEMBERED)
        self._waiting: list[Detection] = []
        self._residual: Array | None = None  # of the last frame, if that was passed
        self._noise = 0.0
        self._patience = _PATIENCE
        self._deblurrer = Deblurrer(pairing)
        self._passed: deque[Detection] = deque()

    @property
    def wait(self) -> float:
        """Seconds of later joint states that a sample needs."""
        return 0.0 if self._deblurrer.filter is None else smoothing.LOOKS_AHEAD

    @property
    def smooths(self) -> bool:
        return self._deblurrer.filter is not None

    @property
    def spacing(self) -> float:
        """Seconds between samples that are worth learning: closer ones repeat the same noise."""
        if self._deblurrer.filter is None:
            return 0.0
        return (round(self._deblurrer.filter.memory) - 0.5) * self._pairing.camera.period

    @property
    def quality(self) -> TrackerQuality:
        # A filter makes the stream smoother than its noise is, and hops make it rougher.
        rough = self._pairing.camera.noise
        noise = (
            self._noise if self._deblurrer.filter or 0 < _ROUGHER * self._noise < rough else rough
        )
        is_clear = association.is_clear_majority([entry.passed for entry in self._entries])
        objection = None if is_clear else self.fault
        damping = math.sqrt(self._deblurrer.filter.memory) if self._deblurrer.filter else 1.0
        return TrackerQuality(noise, damping, objection)

    @property
    def fault(self) -> str | None:
        """What the tracker has been seen to do wrong, and its cure."""
        share = sum(not entry.passed for entry in self._entries) / max(len(self._entries), 1)
        if share > _NOTABLE_HOPS:
            return (
                f"the tracker hops to something other than the marker in {share:.0%} of its "
                "frames: hide whatever looks like the marker"
            )
        return "the tracker smooths its output: turn its filter off" if self.smooths else None

    @property
    def has_passed(self) -> bool:
        return bool(self._passed)

    def take(self) -> Sample:
        (entry,) = paired_again([self._passed.popleft()], self._pairing)
        return entry.mended

    def forget_frames(self) -> None:
        """The arm has changed, so the frames so far are no guide to the next."""
        self._entries = deque(list(self._entries)[-_USUAL_OVER:], maxlen=_REMEMBERED)

    def forget_clock(self) -> None:
        """The camera's clock has restarted, so the frames so far cannot be paired again."""
        self._deblurrer.filter = None
        for entry in (*self._entries, *self._waiting):
            entry.offset = None

    def add(self, samples: Sequence[Sample], models: Models, least_noise: float) -> None:
        """`least_noise` is in the hand's unit: finer differences than that do not matter."""
        model, physical = models
        if self._entries and samples[0].time < self._entries[-1].sample.time - _MOST_PATIENCE:
            self._entries.clear()  # time has gone backward
            self._waiting.clear()
        if self._waiting and samples[0].time > self._waiting[-1].sample.time + self._patience:
            self._settle([False] * len(self._waiting))  # the camera fell silent on another blob
        new = [Detection(sample, self._pairing.clock.offset, sample.hand) for sample in samples]
        self._deblurrer.mend(new, physical.learner)
        self._waiting += new
        if len(self._waiting) == 1 and self._residual is not None:
            residual = new[0].hand - model.forward(samples[0].angles, samples[0].direction)
            if math.dist(residual, self._residual) < association.JUMP * self._noise:
                self._residual = residual
                self._settle([True])
                return
        self._sort(model, least_noise)

    def _sort(self, model: Kinematics, least_noise: float) -> None:
        waiting = self._waiting
        earlier = list(islice(reversed(self._entries), _CONTEXT))[::-1]
        entries = paired_again(earlier + waiting, self._pairing)
        if len(entries) < association.FEWEST_FRAMES:
            self._settle([True] * len(waiting))
            return
        residuals, known = _residuals(entries, model), len(earlier)
        times, misses, jumps = self._cut(entries, residuals, least_noise)
        marker = misses[:known][[entry.passed for entry in earlier]]
        away = times[-1] - times[known]
        if away > self._patience or not len(marker):  # The model is no guide, so take the majority.
            flags = np.ones(len(waiting), dtype=bool)
            if len(waiting) > 1:
                flags = association.on_marker(
                    times[known:], jumps[known:], misses[known:], math.inf
                )
        else:
            # The marker may come back on ground that the model does not know yet.
            doubt = np.nan_to_num(model.uncertainty(waiting[-1].sample.angles)).max()
            usual = max(median(marker[-_USUAL_OVER:]), self._noise, float(doubt))
            flags = association.on_marker(times, jumps, misses, usual)[known:]
            flags &= misses[known:] < association.FAR * usual
            if earlier[-1].passed:  # What goes on smoothly from the marker is the marker.
                flags |= np.cumsum(jumps[known - 1 :]) == 0
            self._note_hops(times[known:], flags)
        self._residual = residuals[0, -1] if flags[-1] else None
        if flags.any():
            self._settle(flags[: np.flatnonzero(flags)[-1] + 1].tolist())

    def _note_hops(self, times: Array, flags: association.Flags) -> None:
        """Wait longer for a tracker that has been away before, and has come back."""
        returns = np.flatnonzero(flags)
        gone = np.max(
            times[returns] - times[np.append(0, returns[:-1] + 1)[: len(returns)]], initial=0
        )
        self._patience = min(max(self._patience, _PATIENCE + _LONGER * gone), _MOST_PATIENCE)

    def _settle(self, flags: list[bool]) -> None:
        """Pass or drop the oldest of the waiting frames."""
        for entry, passed in zip(self._waiting, flags, strict=False):
            entry.passed = passed
            self._entries.append(entry)
            if passed:
                self._passed.append(entry)
            else:
                self._pairing.drops["hand: another blob"] += 1
        del self._waiting[: len(flags)]

    def _cut(
        self, entries: list[Detection], residuals: Array, least_noise: float
    ) -> tuple[Array, Array, association.Flags]:
        """The times, the distances from the model, and which steps are jumps."""
        times = np.array([entry.sample.time for entry in entries])
        hands = np.array([entry.hand for entry in entries])
        if not np.isfinite(residuals).all():
            residuals = hands[None] - np.median(hands, axis=0)
        jumps, self._noise = association.find_jumps(times, hands, [*residuals], least_noise)
        return times, lengths(residuals[0]), jumps

    def review(
        self, models: Models, least_noise: float, is_ready: bool
    ) -> Generator[None, None, list[Sample] | None]:
        """Judge the remembered frames again, with hindsight. Yields between slices.

        Returns the marker's samples if those that were passed have misled the model.
        """
        model, physical = models
        clock, joints = self._pairing.clock, self._pairing.joints
        entries = [e for e in self._entries if e.sample.time > joints.oldest]
        if len(entries) < association.FEWEST_FRAMES or (offset := clock.offset) is None:
            return None
        parts = []
        for part in stretches(entries):
            parts.append(_residuals(paired_again(part, self._pairing), model))
            yield
        told, smoothed = np.array([entry.hand for entry in entries]), self.smooths
        times, misses, jumps = self._cut(entries, np.concatenate(parts, axis=1), least_noise)
        # A young model has bent to fit the frames that it was given, so its word counts for less.
        usual = max(median(misses), self._noise) * (1.0 if is_ready else _BENT)
        flags = association.on_marker(times, jumps, misses, usual)
        yield
        majority = association.on_marker(times, jumps, misses, math.inf)
        if flags.mean() < 0.5 < majority.mean():  # The model has learned the rarer blob.
            flags = majority
        self._note_hops(times, flags)
        marker = list(compress(entries, flags))
        if median(misses) > association.JUMP * self._noise and not is_ready:
            yield from self._search_again(marker)
        if clock.offset == offset:
            noise, trusted = max(self._noise, least_noise), is_ready and physical is model
            yield from self._deblurrer.fit(marker + self._waiting, physical.learner, noise, trusted)
        if smoothed or self.smooths or clock.offset != offset:
            for part in stretches(entries + self._waiting):
                self._deblurrer.mend(paired_again(part, self._pairing), physical.learner)
                yield
        mended = lengths(np.array([entry.hand for entry in entries]) - told) > 2 * self._noise
        passed = np.array([entry.passed for entry in entries])
        self._residual = None
        misled = np.mean(passed & (mended | ~flags)) > _MISLED or clock.offset != offset
        if not misled and np.mean(flags & ~passed) < _NOTABLE_HOPS:
            return None
        for entry, flag in zip(entries, flags.tolist(), strict=True):
            entry.passed = flag
        return [entry.mended for entry in marker]

    def _search_again(self, entries: list[Detection]) -> Generator[None, None, None]:
        """A smoothed stroke can match the joints at a false offset, but a longer path cannot."""
        clock, pairing = self._pairing.clock, self._pairing
        frames = [
            Frame(e.sample.time - e.offset, 0.0, [*e.sample.hand])
            for e in entries
            if e.offset is not None
        ]
        if not frames:
            return
        found = yield from search_offset(
            frames, pairing.joints.arrays(), *clock.candidates, self._noise
        )
        if found is not None and clock.offset is not None and abs(found - clock.offset) > _ASTRAY:
            clock.correct(found)
            self._deblurrer.filter = None


def _residuals(detections: list[Detection], model: Kinematics) -> Array:
    """(2, frames, dims): on each frame's side of the play, and in the middle of it.

    The model changes sides in a jump of its own, which the hand need not share.
    """
    _, poses, _, sides = columns(detections)
    hands = np.array([each.hand for each in detections])
    return hands - np.array([model.forward(poses, sides), model.forward(poses)])
