"""Judges the rate and the clock of what was heard on a topic."""

import statistics
from collections.abc import Iterator, Mapping, Sequence

from arm_learning.checkup.findings import FAULT, NOTE, OK, Finding
from arm_learning.control.stamps import STALE_SECONDS

#: The time of arrival and the stamp of each message, in seconds.
Times = Sequence[tuple[float, float]]

_LARGEST_OFFSET = 2.0  # s: what the learner can work out for itself
_WALL_CLOCK = 1e9  # s: smaller stamps are simulated, or count from a boot


def check_rate(topic: str, times: Times, slowest: float) -> Finding:
    arrivals = [arrival for arrival, _ in times]
    gaps = [b - a for a, b in zip(arrivals, arrivals[1:], strict=False)]
    if not sum(gaps):
        return Finding(FAULT, "rate", f"{topic} gave one message; it needs {slowest:g} a second")
    rate, gap = len(gaps) / sum(gaps), max(gaps)
    text = f"{topic} comes at {rate:.0f} Hz"
    if rate < slowest:
        level = FAULT if 1 / rate > STALE_SECONDS else NOTE
        return Finding(level, "rate", f"{text}; raise its publisher's rate to {slowest:g} or more")
    if gap > STALE_SECONDS:
        fix = "which would make the arm hold; look for a busy CPU, Wi-Fi or a hidden marker"
        return Finding(NOTE, "rate", f"{text}, with a gap of {gap:.2f} s, {fix}")
    return Finding(OK, "rate", text)


def check_clocks(streams: Mapping[str, Times]) -> Iterator[Finding]:
    """`streams` holds the joints' topic and the hand's, or whichever was heard."""
    ages, simulated = {}, {}
    for topic, times in streams.items():
        stamps = [stamp for _, stamp in times]
        if not all(stamps):
            text = f"{topic} has zero stamps; stamp each message when it is measured"
            yield Finding(NOTE, "clocks", text)
            continue
        if disordered := sum(b <= a for a, b in zip(stamps, stamps[1:], strict=False)):
            level = FAULT if disordered > len(stamps) / 2 else NOTE
            text = f"{disordered} of {len(stamps)} stamps on {topic} repeat or go backward"
            yield Finding(level, "clocks", f"{text}; stamp each message when it is measured")
        ages[topic] = statistics.median(arrival - stamp for arrival, stamp in times)
        simulated[topic] = stamps[-1] < _WALL_CLOCK
    if len(set(simulated.values())) > 1:
        fake, real = sorted(simulated, key=lambda topic: not simulated[topic])
        text = f"{fake} has simulated time and {real} has wall time"
        yield Finding(FAULT, "clocks", f"{text}; give their nodes the same use_sim_time")
    elif len(ages) == 2 and (offset := max(ages.values()) - min(ages.values())) > _LARGEST_OFFSET:
        text = f"the stamps of {' and '.join(ages)} are {offset:.1f} s apart"
        yield Finding(FAULT, "clocks", f"{text}; synchronise their computers, as with chrony")
    elif ages:
        told = [
            f"{topic} has simulated time" if simulated[topic] else f"{topic} is {age:.3f} s old"
            for topic, age in ages.items()
        ]
        yield Finding(OK, "clocks", "on arrival, " + " and ".join(told))
