"""The inverse learned directly: hands are the inputs and angles the outputs."""

import numpy as np

from arm_learning.models import outliers
from arm_learning.models.inverse.search import Search, Solution
from arm_learning.models.learner import Array, Rows, Vector
from arm_learning.models.memory import Memory
from arm_learning.models.neighbours import Index, LocalPolynomial, nearness

_NEIGHBOURS_A_TERM = 10
_ANCHORS_A_TERM = 2
_BRANCH_WIDTH = 0.22  # in half-ranges of each joint
_RIDGE = 1e-4
_CHUNK = 256


class DirectInverse:
    """Locally weighted regression from the hands seen near a target to the poses that made them.

    Two elbow branches put the hand in one place, and their average puts it in neither. So only
    the samples around one remembered pose are used, unless the average is asked for. The forward
    model has no part in the pose: it only tells wild samples, what is in reach, and the miss.
    """

    def __init__(self, search: Search) -> None:
        self._search, self._learner = search, search.learner
        options = self._learner.options
        self.memory = Memory(self._learner.limits, options.dims)
        self._averages = options.inverse_by == "average"
        self._polynomial = LocalPolynomial(options.dims)

    def solve_one(self, target: Vector, near: Vector, direction: Vector | None) -> Solution:
        directions = None if direction is None else np.array([direction])
        return self.solve(np.array([target]), np.array([near]), directions).first()

    def solve(self, targets: Array, near: Array, directions: Array | None) -> Solution:
        poses, reachable, misses = self._search.solve(targets, near, directions)
        rows = np.flatnonzero(reachable)
        if len(rows) and self.memory.size:
            index = Index(self.memory.hands)
            for some in np.array_split(rows, 1 + len(rows) // _CHUNK):
                start = self.memory.place_of(self._search.within_limits(near[some]))
                places = self._regress(index, targets[some], start)
                poses[some] = np.clip(self.memory.angles_of(places), *self._learner.limits.T)
                sides = None if directions is None else directions[some]
                hands = self._learner.predict(poses[some], sides)
                misses[some] = outliers.lengths(hands - targets[some])
        return Solution(poses, reachable, misses)

    def _regress(self, index: Index, targets: Array, near: Array) -> Array:
        rows = index.nearest(targets, _NEIGHBOURS_A_TERM * self._polynomial.size)
        places, offsets = self.memory.places[rows], self.memory.hands[rows] - targets[:, None]
        offsets /= np.linalg.norm(offsets[:, -1:], axis=2, keepdims=True) + 1e-300
        trust = self._trust(rows)
        weights = nearness(offsets)[0] ** 2 * trust + 1e-9
        if self._averages:
            return np.einsum("qn,qnj->qj", weights, places) / weights.sum(axis=1, keepdims=True)
        # Two anchors: the sample whose pose is nearest `near`, and the one least like it.
        choices = places[:, : _ANCHORS_A_TERM * self._polynomial.size]
        barred = 1e3 * (trust[:, : choices.shape[1]] < 0.5)
        each, half = np.arange(len(targets)), self.memory.half
        nearest = np.linalg.norm((choices - near[:, None]) * half, axis=2) + barred
        first = choices[each, nearest.argmin(axis=1)]
        unlike = np.linalg.norm(choices - first[:, None], axis=2) - barred
        second = choices[each, unlike.argmax(axis=1)]
        answers = []
        for anchor in (first, second):
            for _ in range(2):
                apart = np.mean((places - anchor[:, None]) ** 2, axis=2) / _BRANCH_WIDTH**2
                on_branch = weights * np.maximum(1 - apart, 0) ** 2 + 1e-12
                anchor = self._polynomial.fit(offsets, places, on_branch, _RIDGE).coefficients[:, 0]
            answers.append(anchor)
        overshoots = [np.maximum(np.abs(answer).max(axis=1), 1.005) for answer in answers]
        return np.where((overshoots[0] <= overshoots[1])[:, None], *answers)

    def _trust(self, rows: Rows) -> Array:
        memory = self.memory
        if not self._learner.options.reject_outliers:
            return np.ones(rows.shape)
        used, back = np.unique(rows.ravel(), return_inverse=True)
        hands = self._learner.predict(memory.angles_of(memory.places[used]))
        errors = outliers.lengths(hands - memory.hands[used])
        typical = float(np.nan_to_num(self._learner.noise, nan=np.inf))
        return outliers.trust(errors, 2 * typical, self._search.atlas().scale)[back].reshape(
            rows.shape
        )
