"""Turn what callers pass into arrays of the right shape, or say what is wrong with it."""

import math
from typing import Any

import numpy as np

from arm_learning.errors import InputError
from arm_learning.models.learner import Array

MAX_INPUTS = 100
# Squares and sums of anything smaller cannot overflow.
LARGEST = 1e100


def as_numbers(values: Any, name: str) -> Array:
    try:
        if getattr(getattr(values, "dtype", None), "kind", "") != "c":
            return np.asarray(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name} must be real numbers, in rows of equal length, not {values!r:.80}")


def as_limits(limits: Any) -> Array:
    array = as_numbers(limits, "limits").copy()
    if array.ndim != 2 or array.shape[1] != 2 or not 1 <= len(array) <= MAX_INPUTS:
        raise InputError(
            f"limits must be a (lower, upper) pair for each of 1 to {MAX_INPUTS} joints, "
            f"not of shape {array.shape}"
        )
    for joint, (low, high) in enumerate(array, start=1):
        if not -LARGEST < low < high < LARGEST:
            raise InputError(
                f"the limits of joint {joint} must be finite, the lower one first, "
                f"not {low:g} to {high:g}"
            )
    return array


def as_rows(values: Any, width: int, name: str) -> tuple[Array, bool]:
    """`values` as (rows, width), and whether they were given as one bare row."""
    array = as_numbers(values, name)
    if array.ndim == 2 and array.shape[1] == width:
        return array, False
    if array.ndim < 2 and (array.size in (0, width) or width == 1):
        return array.reshape(-1, width), array.size == width
    raise InputError(f"{name} must have {width} values a row, but has shape {array.shape}")


def finite_rows(values: Any, width: int, name: str, count: int | None = None) -> Array:
    """Finite (rows, width). With `count`, one bare row is repeated, and other lengths refused."""
    rows, bare = as_rows(values, width, name)
    if not np.abs(rows).max(initial=0) < LARGEST:
        row = int(np.argmin((np.abs(rows) < LARGEST).all(axis=1)))
        place = "" if bare else f" in row {row}"
        raise InputError(f"{name} must be finite, but is {rows[row].tolist()}{place}")
    if count is None or len(rows) == count:
        return rows
    if bare:
        return np.repeat(rows, count, axis=0)
    raise InputError(f"{name} has {len(rows)} rows, where {count} are needed")


def finite_row(values: Any, width: int, name: str) -> list[float]:
    return finite_rows(values, width, name, count=1)[0].tolist()


def restored_size(value: Any, unknown: bool = False) -> float:
    """A saved count or length: finite and not negative, or if it may be `unknown`, NaN."""
    if not (0 <= value < math.inf or (unknown and math.isnan(value))):
        raise InputError(f"a saved count or length is {value}")
    return float(value)


def restored(values: Any, shape: tuple[int, ...]) -> Array:
    """A copy of a saved array, which must be finite and of `shape`; -1 is any length."""
    array = np.array(values, dtype=float)
    fits = array.ndim == len(shape) and all(
        wanted in (-1, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    if not fits or not np.isfinite(array).all():
        raise InputError(f"a saved array is not finite, or has shape {array.shape} for {shape}")
    return array
