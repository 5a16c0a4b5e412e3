"""From what each encoder reads to where its joint really is."""

import math
from enum import IntEnum

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.physics.geometry import Group

LAG_SPREAD = 0.03  # s
#: A reading is wrapped only this far past half a turn, so both ends of a ±180° joint stay apart.
WRAP_AT = math.pi + 0.06
OFFSET, GAIN, BACKLASH, SQUARE, CUBE, FIRST_HARMONIC = range(6)


class Detail(IntEnum):
    """How much of an arm's imperfection is modelled."""

    IDEAL = 0  # bias and scale
    WORN = 1  # and backlash, encoder error and sag
    RICH = 2  # and fine ripple, and a residual for all the rest


_FINE_BANDS = ((5, 2e-4), (8, 1e-4), (16, 5e-5), (24, 4e-5), (32, 3e-5))  # highest order, spread
_MOST_FINE_VALUES = 130


class Wear:
    """joint = t + offset + gain t - backlash side + bow(t) + harmonics(t), about a centre.

    Here t = angle - lag * velocity - centre, in radians, or in half ranges for a sliding joint.
    The values are the lag, then a table with a row for each term and a column for each joint.
    """

    def __init__(self, spans: Array, sliding: tuple[int, ...], detail: Detail) -> None:
        self.spans = spans  # (joints, 2): the limits, unless a joint works across its seam
        self.joints = joints = len(spans)
        self.centres = spans.mean(axis=1)
        halves = np.ptp(spans, axis=1) / 2
        self.slides = np.isin(np.arange(1, joints + 1), sliding)
        self.units = np.where(self.slides, halves, 1.0)
        self.halves = halves / self.units
        self.wraps_at = np.where(self.slides | (halves > WRAP_AT), np.inf, WRAP_AT)
        self.is_ideal = detail == Detail.IDEAL
        # On a long arm, harmonics cost much time, and over short ranges the bow does their work.
        self.harmonics = 3 if joints <= 12 else 2 * int(np.median(self.halves) > 0.5)
        self.harmonics *= not self.is_ideal
        # Offsets repeat what the geometry holds, so they stay at zero until a joint slips.
        groups = [Group("lag", 1, LAG_SPREAD), Group("slip", joints, 1e-6)]
        if detail == Detail.IDEAL:
            groups.append(Group("gain", joints, 0.3))
        else:
            groups += [
                Group("gain", joints, 0.03, adapts=True),
                Group("backlash", joints, 0.004, adapts=True),
                Group("bow", 2 * joints, 0.002, adapts=True),
            ]
        if self.harmonics:
            groups.append(Group("ripple", 4 * joints, 0.002, adapts=True))
        if self.harmonics == 3:
            groups.append(Group("third ripple", 2 * joints, 0.0004, adapts=True))
        for order, spread in _FINE_BANDS if detail == Detail.RICH else ():
            if self.harmonics >= 3 and 2 * joints * (order - 3) <= _MOST_FINE_VALUES:
                size, self.harmonics = 2 * joints * (order - self.harmonics), order
                groups.append(Group(f"ripple {order}", size, spread, adapts=True, spreads=joints))
        self.groups = tuple(groups)
        self.terms = (sum(group.size for group in groups) - 1) // joints
        self._orders = np.arange(1.0, self.harmonics + 1)[:, None]

    def table(self, values: Array) -> Array:
        """The coefficients (terms, joints)."""
        return values[1:].reshape(self.terms, self.joints)

    def centred(self, angles: Array) -> Array:
        """t (joints, poses), within half a turn of the centre where a joint cannot go further."""
        turned = np.subtract(angles.T, self.centres[:, None], order="C")
        beyond = np.abs(turned) > self.wraps_at[:, None]
        if beyond.any():
            turned -= beyond * (math.tau * np.round(turned / math.tau))
        return turned / self.units[:, None]

    def unwrapped(self, angles: Array) -> Array:
        """The readings (poses, joints) with no jump inside the working range."""
        return self.centred(angles).T * self.units + self.centres

    def features(self, angles: Array, directions: Array | None) -> Array:
        """What each coefficient multiplies: (terms, joints, poses)."""
        turned = self.centred(angles)
        features = np.empty((self.terms, *turned.shape))
        features[OFFSET] = 1.0
        features[GAIN] = turned
        if not self.is_ideal:
            features[BACKLASH] = 0.0 if directions is None else -directions.T
            across = turned / self.halves[:, None]
            square = across * across
            features[SQUARE] = square - 1 / 3
            features[CUBE] = across * (square - 0.6)
            wave = first = np.exp(1j * turned)
            for row in range(FIRST_HARMONIC, self.terms, 2):
                features[row], features[row + 1] = wave.real, wave.imag
                wave = wave * first
        return features

    def joint_angles(self, values: Array, features: Array) -> Array:
        """Where the joints are: (poses, joints)."""
        turned = features[GAIN] + np.einsum("tj,tjn->jn", self.table(values), features)
        return turned.T * self.units + self.centres

    def slopes(self, values: Array, features: Array) -> Array:
        """d joint / d angle: (joints, poses). A term's derivative is a mix of the other terms."""
        table = self.table(values)
        mix = np.zeros_like(table)
        mix[OFFSET] = 1 + table[GAIN]
        if not self.is_ideal:
            mix[OFFSET] += 0.4 * table[CUBE] / self.halves
            mix[GAIN] = 2 * table[SQUARE] / self.halves**2
            mix[SQUARE] = 3 * table[CUBE] / self.halves
            mix[FIRST_HARMONIC::2] = self._orders * table[FIRST_HARMONIC + 1 :: 2]
            mix[FIRST_HARMONIC + 1 :: 2] = -self._orders * table[FIRST_HARMONIC::2]
        return np.einsum("tj,tjn->jn", mix, features)


def across_seams(wear: Wear, angles: Array, directions: Array) -> Array:
    """`directions`, put right where they were read off a step that jumped by a turn."""
    read, true = (np.diff(a, axis=0, prepend=a[:1]) for a in (angles, wear.unwrapped(angles)))
    return np.where((read * true < 0) & (read * directions > 0), -directions, directions)


def working_spans(limits: Array, sliding: tuple[int, ...], angles: Array) -> Array:
    """The limits, except where readings jump by a turn in the middle of a joint's travel.

    Such a joint, say from 120° through ±180° to -120°, leaves a gap far too wide to be chance.
    """
    spans = limits.copy()
    for joint in np.flatnonzero(np.abs(np.ptp(limits, axis=1) - math.tau) < 0.7):
        ordered = np.sort(angles[:, joint])
        gaps = np.diff(ordered)
        if joint + 1 in sliding or not len(gaps):
            continue
        widest = int(np.argmax(gaps))
        at_seam = math.tau - (ordered[-1] - ordered[0])
        chance = len(ordered) * max(1 - gaps[widest] / math.tau, 0.0) ** len(gaps)
        if 0 <= at_seam < gaps[widest] / 3 and gaps[widest] > 0.3 and chance < 1e-3:
            spans[joint] = ordered[widest + 1], ordered[widest] + math.tau
    return spans
