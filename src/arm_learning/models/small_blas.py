"""Products cut small enough for OpenBLAS to do on the calling thread.

At our sizes, waking its thread pool costs more than the sum, and a hundred times more on a busy
machine. Our own programs turn the pool off, but a library cannot.
"""

import numpy as np

from arm_learning.models.learner import Array

_LARGEST_PRODUCT = 250_000  # rows times inner length times columns
_LARGEST_OUTER = 8000  # elements


def product(left: Array, right: Array) -> Array:
    """`left @ right`, for matrices."""
    rows = max(_LARGEST_PRODUCT // max(right.size, 1), 4)
    if len(left) <= rows:
        return left @ right
    result = np.empty((len(left), right.shape[1]))
    for first in range(0, len(left), rows):
        np.matmul(left[first : first + rows], right, out=result[first : first + rows])
    return result


def column_spans(size: int) -> list[slice]:
    """The parts in which to add an outer product to a square matrix."""
    columns = max(_LARGEST_OUTER // size, 1)
    return [slice(first, first + columns) for first in range(0, size, columns)]
