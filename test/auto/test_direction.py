import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning.models.direction import DirectionTracker
from arm_learning.models.learner import Travel

LIMITS = [(-1.5, 1.5), (-np.pi, np.pi)]


def sides(tracker, path):
    return np.array([tracker.update(pose) for pose in np.asarray(path).tolist()])


def test_the_side_follows_the_last_real_move():
    found = sides(DirectionTracker(LIMITS), [[0, 0], [0.1, -0.1], [0.1, -0.1], [0.0, -0.2]])
    assert found.tolist() == [[0, 0], [1, -1], [1, -1], [-1, -1]]


def test_jitter_at_rest_keeps_the_side():
    jitter = np.random.default_rng(0).integers(-1, 2, (500, 2)) * 0.0012
    assert (sides(DirectionTracker(LIMITS), np.vstack([[0, 0], 1 + jitter]))[1:] == 1).all()


@pytest.mark.parametrize(
    ("limits", "path", "side"),
    [((-np.pi, np.pi), [3.1, -3.1], 1), ((2, 4.3), [2.2, -2.2], 1), ((-7, 7), [3.1, -3.1], -1)],
)
def test_a_wrapped_reading_is_no_reversal(limits, path, side):
    assert sides(DirectionTracker([limits]), np.c_[path])[-1] == [side]


def test_a_learned_gap_is_crossed_in_proportion_and_a_learned_span_has_no_seam():
    tracker = DirectionTracker(LIMITS)
    sides(tracker, [[0, 0.9], [0.5, 1.0]])
    tracker.adapt(Travel([[-1.5, 1.5], [0.9, 5.4]], [0.1, 0.0]))
    found = sides(tracker, [[0.475, -1.0], [0.4, 1.0]])
    assert found == pytest.approx(np.array([[0.5, 1], [-1, -1]]))


@given(st.integers(0, 2**32 - 1), st.sampled_from([1e-3, 0.01, 3.0]), st.integers(0, 60))
def test_arrays_single_poses_and_a_restored_tracker_agree(seed, step, cut):
    path = np.cumsum(np.random.default_rng(seed).normal(0, step, (60, 2)), axis=0)
    first, second = DirectionTracker(LIMITS), DirectionTracker(LIMITS)
    head = first.update_many(path[:cut])
    second.restore(first.state())
    both = np.vstack([head, second.update_many(path[cut:])])
    assert both == pytest.approx(sides(DirectionTracker(LIMITS), path), abs=1e-9)
