"""The quick inverse for two joints in a plane: Newton's method from a rough pose of each branch.

It answers only when it has found an exact pose within the limits, and leaves the rest to the full
search. One target goes through Python's floats: small arrays cost more than their arithmetic.
"""

from collections.abc import Sequence
from math import hypot, inf, tau

import numpy as np

from arm_learning.models.learner import Array, Learner, Vector

_STEPS = 14
_LONGEST_STEP = 0.5  # rad
# The miss left after a step is about its square times the reach, so the last step goes unchecked.
# It may be longer for a model with a closed form, which has no kinks.
_LAST_STEP, _LAST_SMOOTH_STEP = 3e-5, 1e-3  # rad
_GUESS_SLACK = _CLEAR_LEAD = 0.03  # rad
_MARGIN = 0.3  # rad by which a rough pose may lie outside the limits
_FOLD = 0.12  # rad from the straight elbow, within which a guess cannot tell the branches apart
_ROUNDING = 1e-9
#: A pose this close to `near` is preferred to another branch, even if a limit stops it just short.
BESIDE = 0.1

Found = tuple[float, float, float]  # two angles and the miss


class PairSolver:
    def __init__(self, learner: Learner) -> None:
        self._learner = learner
        (self._low_a, self._high_a), (self._low_b, self._high_b) = learner.limits.tolist()
        self._widened = (learner.limits + [-_MARGIN, _MARGIN]).ravel().tolist()
        self._has_one_turn = bool(np.ptp(learner.limits, axis=1).max() + 2 * _MARGIN < tau)

    def newton(
        self,
        a: float,
        b: float,
        x: float,
        y: float,
        direction: Vector | None,
        last_step: float = _LAST_STEP,
        steps: int = _STEPS,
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
            if length < _LONGEST_STEP:
                a += step_a
                b += step_b
            elif length < inf:
                a += step_a * _LONGEST_STEP / length
                b += step_b * _LONGEST_STEP / length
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
            low_a, high_a, low_b, high_b = self._widened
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
                found = self.newton(a, b, x, y, direction, _LAST_SMOOTH_STEP)
                if found:
                    new_a, new_b, _ = found
                    if (
                        self._low_a <= new_a <= self._high_a
                        and self._low_b <= new_b <= self._high_b
                        and 3 * hypot(new_a - a, new_b - b) < min(other - one, _FOLD)
                    ):
                        return found
        return self.solve_one(self.turns_of(guesses), None, x, y, near, direction)

    def holds(self, a: float, b: float) -> bool:
        return self._low_a <= a <= self._high_a and self._low_b <= b <= self._high_b

    def turns_of(self, guesses: Sequence[Vector]) -> list[Vector]:
        """Closed-form guesses, moved off the fold, at each whole turn that the limits allow."""
        if (
            len(guesses) == 2
            and hypot(guesses[0][0] - guesses[1][0], guesses[0][1] - guesses[1][1]) < 2 * _FOLD
        ):
            a, b = (guesses[0][0] + guesses[1][0]) / 2, (guesses[0][1] + guesses[1][1]) / 2
            _, _, xa, xb, ya, yb = self._learner.linearise_pair(a, b, None)
            idle_a, idle_b = -(xa * xb + ya * yb), xa * xa + ya * ya
            share = _FOLD / (hypot(idle_a, idle_b) or 1.0)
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
        slack, last_step = _slack_and_last_step(spacing)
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
                if hypot(a - inside_a, b - inside_b) > _ROUNDING:
                    if distance < BESIDE:
                        return None
                    continue
                found = inside_a, inside_b, miss
            if distance < least:
                best, least = found, distance
        return best

    def newton_many(
        self, starts: Array, targets: Array, directions: Array | None, last_step: float
    ) -> tuple[Array, Array]:
        """`newton` for each row. A miss is NaN where it came to nothing."""
        poses, misses = starts.copy(), np.full(len(starts), np.nan)
        rows, moving = np.arange(len(starts)), starts
        for _ in range(_STEPS):
            if not len(rows):
                break
            sides = None if directions is None else directions[rows]
            hands, jacobians = self._learner.linearise(moving, sides)
            (xa, xb), (ya, yb) = jacobians.transpose(1, 2, 0)
            error_x, error_y = (targets - hands).T
            steps = np.array([yb * error_x - xb * error_y, xa * error_y - ya * error_x])
            steps /= xa * yb - xb * ya
            lengths = np.sqrt(steps[0] ** 2 + steps[1] ** 2)
            moving = moving + (steps * (_LONGEST_STEP / np.maximum(lengths, _LONGEST_STEP))).T
            done = np.flatnonzero(lengths < last_step)
            poses[rows[done]] = moving.take(done, axis=0)
            misses[rows[done]] = (lengths**2 * np.sqrt(xb**2 + yb**2))[done]
            going = np.flatnonzero((lengths >= last_step) & (lengths < inf))
            rows, moving, targets = rows[going], moving.take(going, 0), targets.take(going, 0)
        return poses, misses

    def turns_of_many(self, guesses: Array) -> Array:
        """`turns_of` for (branches, targets, 2), with NaN for poses that the limits rule out."""
        if len(guesses) == 2:
            guesses = guesses.copy()
            rows = np.flatnonzero(_lengths(guesses[0] - guesses[1]) < 2 * _FOLD)
            middles = guesses[:, rows].mean(axis=0)
            if len(rows):
                (xa, xb), (ya, yb) = self._learner.jacobian(middles).transpose(1, 2, 0)
                idle = np.column_stack([-(xa * xb + ya * yb), xa * xa + ya * ya])
                idle *= _FOLD / _lengths(idle)[:, None]
                guesses[:, rows] = middles + idle, middles - idle
        low, high = self._learner.limits.T + [[-_MARGIN], [_MARGIN]]
        lowest = guesses - tau * np.floor((guesses - low) / tau)
        turns = np.indices(np.ceil((high - low) / tau).astype(int)).reshape(2, -1).T
        poses = (lowest + tau * turns[:, None, None]).reshape(-1, *guesses.shape[1:])
        poses[(poses[..., 0] > high[0]) | (poses[..., 1] > high[1])] = np.nan
        return poses

    def solve_many(
        self,
        rough: Array,
        spacing: float | None,
        targets: Array,
        near: Array,
        directions: Array | None,
    ) -> tuple[Array, Array]:
        """`solve_one` for each target. A miss is NaN where there is no answer."""
        count, (slack, last_step) = len(targets), _slack_and_last_step(spacing)
        distances = np.nan_to_num(_lengths(rough - near), nan=inf, posinf=inf)
        best, misses = near.copy(), np.full(count, np.nan)
        least, doubt = np.full(count, 1e300), np.full(count, slack)
        rows = np.arange(count)
        while True:
            choices = distances[:, rows].argmin(axis=0)
            worth_trying = distances[choices, rows] - doubt[rows] <= least[rows]
            rows, choices = rows[worth_trying], choices[worth_trying]
            if not len(rows):
                return best, misses
            distances[choices, rows] = inf
            starts = rough.reshape(-1, 2).take(choices * count + rows, axis=0)
            sides = None if directions is None else directions[rows]
            poses, found = self.newton_many(starts, targets.take(rows, axis=0), sides, last_step)
            doubt[rows] = slack + 2 * _lengths(poses - starts)
            inside = np.clip(poses, *self._learner.limits.T)
            distance = np.where(found >= 0, _lengths(poses - near.take(rows, axis=0)), inf)
            outside = _lengths(poses - inside) > _ROUNDING
            better = np.flatnonzero(~outside & (distance < least[rows]))
            kept = rows[better]
            best[kept], misses[kept], least[kept] = inside[better], found[better], distance[better]
            stopped = rows[outside & (distance < BESIDE)]
            misses[stopped], least[stopped] = np.nan, -inf


def _slack_and_last_step(spacing: float | None) -> tuple[float, float]:
    return (_GUESS_SLACK, _LAST_SMOOTH_STEP) if spacing is None else (spacing, _LAST_STEP)


def _lengths(pairs: Array) -> Array:
    return np.sqrt(pairs[..., 0] ** 2 + pairs[..., 1] ** 2)
