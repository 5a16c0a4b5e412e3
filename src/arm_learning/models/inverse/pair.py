"""The quick inverse for two joints in a plane: Newton's method from a rough pose of each branch.

It answers only when it has found an exact pose within the limits, and leaves the rest to the full
search. One target goes through Python's floats: small arrays cost more than their arithmetic.
"""

from collections.abc import Sequence
from math import hypot, inf, tau

import numpy as np

from arm_learning.models.learner import Learner, Vector

STEPS = 14
LONGEST_STEP = 0.5  # rad
# The miss left after a step is about its square times the reach, so the last step goes unchecked.
# It may be longer for a model with a closed form, which has no kinks.
_LAST_STEP, _LAST_SMOOTH_STEP = 3e-5, 1.5e-3  # rad
_GUESS_SLACK = _CLEAR_LEAD = 0.03  # rad
MARGIN = 0.3  # rad by which a rough pose may lie outside the limits
_APART, _SNUG_MARGIN = 0.8, 0.05  # rad; guesses this far apart are good to about that
FOLD = 0.12  # rad from the straight elbow, within which a guess cannot tell the branches apart
ROUNDING = 1e-9
#: A pose this close to `near` is preferred to another branch, even if a limit stops it just short.
BESIDE = 0.1

Found = tuple[float, float, float]  # two angles and the miss


class PairSolver:
    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        (self._low_a, self._high_a), (self._low_b, self._high_b) = learner.limits.tolist()
        self._widened = (learner.limits + [-MARGIN, MARGIN]).ravel().tolist()
        self._snug = (learner.limits + [-_SNUG_MARGIN, _SNUG_MARGIN]).ravel().tolist()
        self._has_one_turn = bool(np.ptp(learner.limits, axis=1).max() + 2 * MARGIN < tau)

    def newton(
        self,
        a: float,
        b: float,
        x: float,
        y: float,
        direction: Vector | None,
        last_step: float = _LAST_STEP,
        steps: int = STEPS,
    ) -> Found | None:
        """The pose that Newton's method comes to from (a, b), heedless of the limits."""
        linearise = self._learner.linearise_pair
        while steps:
            hand_x, hand_y, xa, xb, ya, yb = linearise(a, b, direction)
            determinant = xa * yb - xb * ya
            if not determinant:
                return None
            step_a = (yb * (x - hand_x) - xb * (y - hand_y)) / determinant
            step_b = (xa * (y - hand_y) - ya * (x - hand_x)) / determinant
            length = hypot(step_a, step_b)
            if length < last_step:
                return a + step_a, b + step_b, length * length * hypot(xb, yb)
            if length < LONGEST_STEP:
                a += step_a
                b += step_b
            elif length < inf:
                a += step_a * LONGEST_STEP / length
                b += step_b * LONGEST_STEP / length
            else:
                return None
            steps -= 1
        return None

    def from_closed_form(
        self, guesses: Sequence[Vector], x: float, y: float, near: Vector, direction: Vector | None
    ) -> Found | None:
        """`solve_one`, with a short cut for the usual case: two branches, one the clear choice."""
        if self._has_one_turn and len(guesses) == 2:
            (a, b), (other_a, other_b) = guesses
            are_apart = hypot(a - other_a, b - other_b) > _APART
            low_a, high_a, low_b, high_b = self._snug if are_apart else self._widened
            a, other_a = low_a + (a - low_a) % tau, low_a + (other_a - low_a) % tau
            b, other_b = low_b + (b - low_b) % tau, low_b + (other_b - low_b) % tau
            near_a, near_b = near
            one = hypot(a - near_a, b - near_b) if a <= high_a and b <= high_b else inf
            other = inf
            if other_a <= high_a and other_b <= high_b:
                other = hypot(other_a - near_a, other_b - near_b)
            if other < one:
                a, b, one, other = other_a, other_b, other, one
            if other - one > _CLEAR_LEAD:
                new_a, new_b = self._learner.sharpen_pair(a, b, direction)
                if one < _GUESS_SLACK and hypot(new_a - near_a, new_b - near_b) < _LAST_SMOOTH_STEP:
                    new_a, new_b = near  # so that a pose which is on target stays just as it is
                if found := self.newton(new_a, new_b, x, y, direction, _LAST_SMOOTH_STEP):
                    new_a, new_b, _ = found
                    moved = 3 * hypot(new_a - a, new_b - b)
                    if (
                        self._low_a <= new_a <= self._high_a
                        and self._low_b <= new_b <= self._high_b
                        and moved < other - one
                        and moved < FOLD
                    ):
                        return found
        return self.solve_one(self.turns_of(guesses), None, x, y, near, direction)

    def holds(self, a: float, b: float) -> bool:
        return self._low_a <= a <= self._high_a and self._low_b <= b <= self._high_b

    def turns_of(self, guesses: Sequence[Vector]) -> list[Vector]:
        """Closed-form guesses, moved off the fold, at each whole turn that the limits allow."""
        if (
            len(guesses) == 2
            and hypot(guesses[0][0] - guesses[1][0], guesses[0][1] - guesses[1][1]) < 2 * FOLD
        ):
            a, b = (guesses[0][0] + guesses[1][0]) / 2, (guesses[0][1] + guesses[1][1]) / 2
            _, _, xa, xb, ya, yb = self._learner.linearise_pair(a, b, None)
            idle_a, idle_b = -(xa * xb + ya * yb), xa * xa + ya * ya
            share = FOLD / (hypot(idle_a, idle_b) or 1.0)
            guesses = [(a + s * idle_a, b + s * idle_b) for s in (share, -share)]
        low_a, high_a, low_b, high_b = self._widened
        poses: list[Vector] = []
        for a, first_b in guesses:
            a = low_a + (a - low_a) % tau
            while a <= high_a:
                b = low_b + (first_b - low_b) % tau
                while b <= high_b:
                    poses.append((a, b))
                    b += tau
                a += tau
        return poses

    def solve_one(
        self,
        rough: Sequence[Vector],
        spacing: float | None,
        x: float,
        y: float,
        near: Vector,
        direction: Vector | None,
    ) -> Found | None:
        """The exact pose nearest `near`. Each `rough` one is within about `spacing` of its own,
        or if that is None, comes from a closed form.
        """
        slack, last_step = slack_and_last_step(spacing)
        near_a, near_b = near
        ranked = [(hypot(a - near_a, b - near_b), a, b) for a, b in rough]
        ranked.sort()
        best, least, doubt = None, inf, slack
        for distance, a, b in ranked:
            if distance - doubt > least:
                break
            found = self.newton(a, b, x, y, direction, last_step)
            if found is None:
                continue
            doubt = slack + 2 * hypot(found[0] - a, found[1] - b)
            a, b, miss = found
            distance = hypot(a - near_a, b - near_b)
            if not (self._low_a <= a <= self._high_a and self._low_b <= b <= self._high_b):
                inside_a = min(max(a, self._low_a), self._high_a)
                inside_b = min(max(b, self._low_b), self._high_b)
                if hypot(a - inside_a, b - inside_b) > ROUNDING:
                    if distance < BESIDE:
                        return None
                    continue
                found = inside_a, inside_b, miss
            if distance < least:
                best, least = found, distance
        return best


def slack_and_last_step(spacing: float | None) -> tuple[float, float]:
    return (_GUESS_SLACK, _LAST_SMOOTH_STEP) if spacing is None else (spacing, _LAST_STEP)
