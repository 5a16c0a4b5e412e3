"""Tell wild detections from noise, with no threshold in the hand's unit."""

import numpy as np

from arm_learning.models.learner import Array
from arm_learning.models.options import ModelOptions

#: An error is wild beyond this many times the median error, and this share of the hands' spread.
# A model too simple for its samples errs by up to ten times its median error in the corners.
WILD_RATIO, WILD_SHARE = 20.0, 0.02
#: Where samples can earn their weight back, they start to lose it here.
DOUBT_RATIO = 5.0
_SUSPECT_RATIO, _LONE_SHARE = 3.5, 0.2
FEWEST_TO_JUDGE = 20
_MEDIAN_IN_SIGMAS = {1: 0.6745, 2: 1.1774, 3: 1.5382}  # of the length of Gaussian noise


def rejects_outliers(limits: Array, options: ModelOptions) -> bool:
    """A curve of one input and one output is fitted to every point, as a textbook would."""
    return options.reject_outliers and (len(limits), options.dims) != (1, 1)


def lengths(errors: Array) -> Array:
    return np.sqrt(np.einsum("ni,ni->n", errors, errors))


def median(values: Array) -> float:
    """The upper median, several times quicker than NumPy's on short arrays."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def spread_of(hands: Array) -> tuple[Array, float]:
    """A centre of the hands and their usual distance from it, which wild ones do not move."""
    hands = hands[:: 1 + len(hands) // 512]
    middle = np.partition(hands, len(hands) // 2, axis=0)[len(hands) // 2]
    distances = lengths(hands - middle)
    return middle, median(distances) or float(distances.max())


def noise_from(median_error: float, dims: int) -> float:
    """Standard deviation on each axis, from the median length of the errors."""
    return median_error / _MEDIAN_IN_SIGMAS[dims]


def trust(errors: Array, typical: float, spread: float) -> Array:
    """A weight for each error's length: 1 for the usual ones, falling to 0 for wild ones."""
    halfway = max(DOUBT_RATIO * typical, WILD_SHARE * spread, 1e-300)
    return 1 / (1 + np.minimum(errors / halfway, 1e3) ** 4)


def find_wild(
    residuals: Array, influence: Array, typical: float, spread: float
) -> tuple[list[int], float]:
    """The wild rows of a least-squares fit, and the median error of the others.

    `influence @ influence.T` is the fit's hat matrix. The worst row is taken out of the fit, again
    and again, so that wild rows cannot hide each other. `typical` is the median error so far, or 0.
    """
    count = len(residuals)
    if count < FEWEST_TO_JUDGE and not typical:
        return [], 0.0
    residuals = residuals.copy()
    unexplained = 1 - np.einsum("np,np->n", influence, influence)
    left = np.ones(count, dtype=bool)
    columns = np.empty((count // 3 + 1, count))
    suspects: list[tuple[int, float, bool]] = []
    judged, wild = 0, np.inf  # the last row to stand far out decides for those before it
    while True:
        unexplained = np.maximum(unexplained, 1e-9)
        errors = lengths(residuals) / np.sqrt(unexplained) * left
        usual = median(errors[left]) if count >= FEWEST_TO_JUDGE else typical
        worst, done = int(errors.argmax()), len(suspects)
        if suspects and suspects[-1][1] > WILD_RATIO * max(usual, typical):
            judged, wild = done, WILD_RATIO * max(usual, typical)
        root = np.sqrt(unexplained[worst])
        if (
            errors[worst] <= _SUSPECT_RATIO * max(usual, typical)
            or errors[worst] / root <= WILD_SHARE * spread
            or done == len(columns)
        ):
            break
        # Where no other sample can vouch for it, a smaller surprise is enough.
        alone = unexplained[worst] < 0.3 and errors[worst] / root > _LONE_SHARE * spread
        suspects.append((worst, errors[worst], alone))
        column = -influence @ influence[worst] - columns[:done, worst] @ columns[:done]
        column[worst] += 1
        columns[done] = column / root
        residuals -= np.outer(columns[done], residuals[worst] / root)
        unexplained -= columns[done] ** 2
        left[worst] = False
    return [
        row
        for place, (row, error, alone) in enumerate(suspects)
        if alone or (place < judged and error > wild)
    ], usual
