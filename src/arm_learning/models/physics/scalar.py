"""The two-link model for one pose, in plain floats: NumPy's overhead would be twenty times this."""

import math
from cmath import phase, rect
from collections.abc import Callable
from math import pi, tau

import numpy as np

from arm_learning.models.learner import Array, Vector
from arm_learning.models.physics import wear
from arm_learning.models.physics.camera import Camera, as_complex
from arm_learning.models.physics.model import Model
from arm_learning.models.physics.two_link import TwoLink, sag

_NO_DIRECTION = (0.0, 0.0)


class ScalarTwoLink:
    """Gives what `Model` gives at fixed values, and the inverse nearly in closed form."""

    def __init__(self, model: Model, geometry: TwoLink, values: Array) -> None:
        worn, shape, lens, rest, play, breakpoints = model.split(values)
        self._model, self._values = model, values
        self._origin, self._scale = complex(*model.origin.tolist()), model.scale
        self._camera = Camera.of(lens)
        self._rates = geometry.rates.ravel().tolist()
        self._links = (geometry.upper, *shape.view(complex).tolist())
        spans = model.wear.centres.tolist(), model.wear.halves.tolist()
        terms = model.wear.table(worn).T.tolist()
        joints = list(zip(terms, *spans, model.wear.wraps_at.tolist(), strict=True))
        self._joints = [_Joint(*joint) for joint in joints]
        if model.breakpoints:
            rows, joint_of = breakpoints.reshape(-1, 4), np.array(model.breakpoints.joint_of)
            self._joints = [_BrokenJoint(rows[joint_of == k], *joints[k]) for k in range(2)]
        self._play = model.play.for_pair(play) if model.play else None
        self._residual = _residual_function(model, rest)
        upper, fore, shoulder_sag, elbow_sag = self._links
        wobbles = model.wear.table(worn)[wear.SQUARE :].ravel().tolist()
        self._is_worn = math.hypot(*wobbles, abs(shoulder_sag), abs(elbow_sag)) > 1.5e-3
        self._is_worn |= model.has_flips
        self._gives = shoulder_sag.conjugate(), elbow_sag.conjugate()
        # Each joint's reading, as a sum of the upper arm's heading and the elbow's bend.
        first, second = self._joints
        to_joints = np.linalg.inv([[1, 0], [-1, 1]] @ geometry.rates.reshape(2, 2))
        zeros = to_joints @ (-phase(upper), phase(upper) - phase(fore))
        self._closed_form = (abs(upper), abs(fore), *to_joints.ravel().tolist())
        self._readings = (
            (zeros[0].item() - first.middle + math.pi, 1 / first.gain, first.centre),
            (zeros[1].item() - second.middle + math.pi, 1 / second.gain, second.centre),
        )

    def hand(self, a: float, b: float, direction: Vector | None) -> complex:
        side_a, side_b = direction or _NO_DIRECTION
        first, second = self._joints
        shoulder, elbow = first.angle(a, side_a), second.angle(b, side_b)
        shift = 0j
        if self._residual:
            shift, _, _, twist, _, _ = self._residual(first.centred(a), second.centred(b))
            shoulder, elbow = shoulder + twist.real, elbow + twist.imag
        if self._play:
            shoulder, elbow = self._play(shoulder, elbow, side_a, side_b)[:2]
        upper, fore, shoulder_sag, elbow_sag = self._links
        r11, r12, r21, r22 = self._rates
        forearm = fore * rect(1.0, r21 * shoulder + r22 * elbow)
        rigid = upper * rect(1.0, r11 * shoulder + r12 * elbow) + forearm
        point = rigid + sag(rigid, shoulder_sag) + sag(forearm, elbow_sag) + shift
        return self._origin + self._scale * self._camera.project(point)

    def linearise(self, a: float, b: float, direction: Vector | None) -> Vector:
        """x, y, dx/da, dx/db, dy/da, dy/db."""
        side_a, side_b = direction or _NO_DIRECTION
        first, second = self._joints
        shoulder, slope_a = first.linearise(a, side_a)
        elbow, slope_b = second.linearise(b, side_b)
        if self._residual:
            more = self._residual(first.centred(a), second.centred(b))
            shoulder, elbow = shoulder + more[3].real, elbow + more[3].imag
        if self._play:
            shoulder, elbow, ss, se, es, ee = self._play(shoulder, elbow, side_a, side_b)
        upper, fore, _, _ = self._links
        shoulder_give, elbow_give = self._gives
        r11, r12, r21, r22 = self._rates
        upper_arm = upper * rect(1.0, r11 * shoulder + r12 * elbow)
        forearm = fore * rect(1.0, r21 * shoulder + r22 * elbow)
        rigid = upper_arm + forearm
        # `sag` and its slopes, written out: calls would cost more than their arithmetic.
        upper_load, fore_load = upper_arm * shoulder_give, forearm * shoulder_give
        elbow_load, droop = forearm * elbow_give, upper_load.real + fore_load.real
        upper_arm *= 1 + 1j * droop
        drooped = forearm * (1 + 1j * (droop + elbow_load.real))
        point = upper_arm + drooped
        by_upper = 1j * (upper_arm - rigid * upper_load.imag)
        by_fore = 1j * (drooped - rigid * fore_load.imag - forearm * elbow_load.imag)
        by_shoulder, by_elbow = r11 * by_upper + r21 * by_fore, r12 * by_upper + r22 * by_fore
        if self._play:
            by_shoulder, by_elbow = (
                by_shoulder * ss + by_elbow * es,
                by_shoulder * se + by_elbow * ee,
            )
        by_a, by_b = by_shoulder * slope_a, by_elbow * slope_b
        if self._residual:
            point += more[0]
            by_a += more[1] + more[4].real * by_shoulder + more[4].imag * by_elbow
            by_b += more[2] + more[5].real * by_shoulder + more[5].imag * by_elbow
        shift, turn, skew, tilt, barrel, bulge, decentre = self._camera
        mirrored = point.conjugate()
        nearness = 1 / (1 + (tilt * mirrored).real)
        u = (shift + turn * point + skew * mirrored) * nearness
        u_mirrored = u.conjugate()
        r = (u * u_mirrored).real
        zoom = 1 + r * (barrel + bulge * r)
        hand = self._origin + self._scale * (u * zoom + decentre * r)
        nearness *= self._scale
        by_r = (u * (barrel + 2 * bulge * r) + decentre) * 2
        mirrored = by_a.conjugate()
        by_a = (turn * by_a + skew * mirrored - u * (tilt * mirrored).real) * nearness
        by_a = by_a * zoom + (by_a * u_mirrored).real * by_r
        mirrored = by_b.conjugate()
        by_b = (turn * by_b + skew * mirrored - u * (tilt * mirrored).real) * nearness
        by_b = by_b * zoom + (by_b * u_mirrored).real * by_r
        return hand.real, hand.imag, by_a.real, by_b.real, by_a.imag, by_b.imag

    def guess_pair(self, x: float, y: float) -> list[Vector] | None:
        """Both elbow branches, ignoring sag and encoder error."""
        near, far = self._closed_form[:2]
        try:
            point = self._camera.unproject((complex(x, y) - self._origin) / self._scale, 2)
            cosine = (abs(point) ** 2 - near * near - far * far) / (2 * near * far)
            bend = math.acos(1.0 if cosine > 1 else cosine if cosine > -1 else -1.0)
            return self._to_readings(phase(point), phase(near + rect(far, bend)), bend)
        except (ArithmeticError, ValueError):
            return None

    def guess(self, targets: Array) -> Array:
        """`guess_pair` for many targets: (2, targets, 2)."""
        near, far = self._closed_form[:2]
        with np.errstate(all="ignore"):
            points = as_complex(self._model.to_plane(self._values, targets, rounds=2))
            cosines = (np.abs(points) ** 2 - near * near - far * far) / (2 * near * far)
            bends = np.arccos(np.clip(cosines, -1, 1))
            leads = np.angle(near + far * np.exp(1j * bends))
            poses = self._to_readings(np.angle(points), leads, bends)
            return np.nan_to_num(np.array(poses).transpose(0, 2, 1))

    def sharpen_pair(self, a: float, b: float, direction: Vector | None) -> Vector:
        """A guess, with sag, encoder error and backlash taken off to first order."""
        if not (self._is_worn or direction):
            return a, b
        first, second = self._joints
        side_a, side_b = direction or _NO_DIRECTION
        shoulder = first.middle + first.gain * (a - first.centre)
        elbow = second.middle + second.gain * (b - second.centre)
        upper, fore, _, _ = self._links
        shoulder_give, elbow_give = self._gives
        r11, r12, r21, r22 = self._rates
        _, _, a_by_heading, a_by_bend, b_by_heading, b_by_bend = self._closed_form
        forearm = fore * rect(1.0, r21 * shoulder + r22 * elbow)
        droop = ((upper * rect(1.0, r11 * shoulder + r12 * elbow) + forearm) * shoulder_give).real
        bend = (forearm * elbow_give).real
        worn_a, worn_b = first.angle(a, side_a), second.angle(b, side_b)
        if self._play:
            worn_a, worn_b = self._play(worn_a, worn_b, side_a, side_b)[:2]
        a_error = worn_a - shoulder + a_by_heading * droop + a_by_bend * bend
        b_error = worn_b - elbow + b_by_heading * droop + b_by_bend * bend
        return a - a_error / first.gain, b - b_error / second.gain

    def _to_readings(self, bearing, lead, bend):  # type: ignore[no-untyped-def]
        """Each branch's readings, near the middle of the ranges. The hand is at `bearing` from the
        shoulder, which is `lead` ahead of the upper arm.
        """
        _, _, a_by_heading, a_by_bend, b_by_heading, b_by_bend = self._closed_form
        (a, a_scale, a_centre), (b, b_scale, b_centre) = self._readings
        a, b = a + a_by_heading * bearing, b + b_by_heading * bearing
        a_off, b_off = (
            a_by_bend * bend - a_by_heading * lead,
            b_by_bend * bend - b_by_heading * lead,
        )
        return [
            (
                a_centre + ((a + a_off) % tau - pi) * a_scale,
                b_centre + ((b + b_off) % tau - pi) * b_scale,
            ),
            (
                a_centre + ((a - a_off) % tau - pi) * a_scale,
                b_centre + ((b - b_off) % tau - pi) * b_scale,
            ),
        ]


class _Joint:
    """One column of `Wear`, as a cubic and a complex polynomial."""

    __slots__ = ("centre", "gain", "middle", "_wraps_at", "_cubic", "_waves")

    def __init__(self, terms: list[float], centre: float, half: float, wraps_at: float) -> None:
        offset, gain, backlash, square, cube = (terms + [0.0] * 3)[: wear.FIRST_HARMONIC]
        self.centre, self._wraps_at = centre, wraps_at
        self.middle, self.gain = centre + offset, 1 + gain
        self._cubic = (
            self.middle - square / 3,
            self.gain - 0.6 * cube / half,
            square / half**2,
            cube / half**3,
            backlash,
        )
        rows = range(len(terms) - 2, wear.FIRST_HARMONIC - 1, -2)
        self._waves = [complex(terms[row], -terms[row + 1]) for row in rows]

    def centred(self, reading: float) -> float:
        t = reading - self.centre
        return t if -self._wraps_at <= t <= self._wraps_at else math.remainder(t, math.tau)

    def angle(self, reading: float, side: float) -> float:
        t = reading - self.centre
        if not -self._wraps_at <= t <= self._wraps_at:
            t = math.remainder(t, tau)
        c0, c1, c2, c3, backlash = self._cubic
        turn, ripple = rect(1.0, t), 0j
        for wave in self._waves:
            ripple = (ripple + wave) * turn
        return c0 + t * (c1 + t * (c2 + t * c3)) + ripple.real - backlash * side

    def linearise(self, reading: float, side: float) -> tuple[float, float]:
        t = reading - self.centre
        if not -self._wraps_at <= t <= self._wraps_at:
            t = math.remainder(t, tau)
        c0, c1, c2, c3, backlash = self._cubic
        if not self._waves:
            return c0 + t * c1, c1
        turn, ripple, weighted = rect(1.0, t), 0j, 0j
        for wave in self._waves:
            ripple = (ripple + wave) * turn
            weighted = weighted * turn + ripple
        angle = c0 + t * (c1 + t * (c2 + t * c3)) + ripple.real - backlash * side
        return angle, c1 + t * (2 * c2 + 3 * t * c3) - weighted.imag


class _BrokenJoint(_Joint):
    """And its `Breakpoints`."""

    __slots__ = ("_breakpoints",)

    def __init__(self, rows: Array, terms: list[float], *span: float) -> None:
        super().__init__(terms, *span)
        self._breakpoints = np.column_stack([rows[:, :3], np.exp(rows[:, 3])]).tolist()

    def angle(self, reading: float, side: float) -> float:
        return self.linearise(reading, side)[0]

    def linearise(self, reading: float, side: float) -> tuple[float, float]:
        (angle, slope), t = super().linearise(reading, side), self.centred(reading)
        for bend, step, place, width in self._breakpoints:
            mean = math.tanh((t - place) / width)
            angle += bend * abs(t - place) + step * mean
            slope += (bend if t > place else -bend) + step * (1 - mean * mean) / width
        return angle, slope


def _residual_function(
    model: Model, values: Array
) -> Callable[[float, float], list[complex]] | None:
    """From the centred readings: the shift and its two slopes, then the same of the twist."""
    if model.residual is None:
        return None
    both = model.residual.shift, model.residual.twist
    turns = 1j * np.concatenate([series.frequencies for series in both]) / model.wear.halves
    weights, first = np.zeros((2 * len(turns), 2, 3, 2)), 0
    for place, (series, own) in enumerate(zip(both, model.residual.split(values), strict=True)):
        slopes = series.slope_weights(own) / model.wear.halves[:, None, None]
        block = np.stack([own.reshape(-1, 2), *slopes], axis=1)
        weights[first : first + len(block), place] = block
        first += len(block)
    pairs = weights.reshape(len(weights), -1)

    def residual(a: float, b: float) -> list[complex]:
        return np.exp(turns.dot((a, b))).view(float).dot(pairs).view(complex).tolist()

    return residual
