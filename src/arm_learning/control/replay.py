"""Recorded streams, through the live loop's own pairing."""

from collections import Counter
from collections.abc import Iterable, Sequence

from arm_learning.control.events import Sample
from arm_learning.control.loop_settings import LoopSettings
from arm_learning.control.pairing import Pairing
from arm_learning.errors import InputError

# A recording is in no hurry: its frames wait for the best estimate of the clocks' offset.
_HINDSIGHT = 12.0  # s

#: Arrival time, stamp, joint names (None for a hand position) and values.
Message = tuple[float, float, Sequence[str] | None, Sequence[float]]


def replay(
    settings: LoopSettings, messages: Iterable[Message], drops: Counter[str] | None = None
) -> list[Sample]:
    """The samples that a learner would have learned from. `drops` counts the rest by reason."""
    pairing = Pairing(settings, settings.dims, Counter() if drops is None else drops)
    samples: list[Sample] = []

    def catch_up(ended: bool) -> None:
        while pairing.clock.search(pairing.camera.noise, eager=ended):
            pass
        while sample := pairing.next_sample(0.0 if ended else _HINDSIGHT):
            samples.append(sample)

    for arrival, stamp, names, values in messages:
        if names is not None:
            pairing.joints.add(arrival, stamp, names, values)
            continue
        pairing.add_hand(arrival, stamp, values)
        catch_up(ended=False)
    pairing.flush()
    catch_up(ended=True)
    if pairing.joints.pose is None:
        raise InputError(pairing.joints.why_silent("the joint topic"))
    if problem := pairing.clock.problem("the joint topic", "the hand topic"):
        raise InputError(problem)
    if pairing.clock.offset is None and pairing.backlog > len(samples):
        raise InputError(
            "the hand does not move with the joints at any clock offset of up to 2 s: "
            "the recording may be too short, or the tracker may follow something else"
        )
    return sorted(samples, key=lambda sample: sample.time)
