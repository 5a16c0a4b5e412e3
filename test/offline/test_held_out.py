import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from arm_learning.offline.held_out import split
from arm_learning.sim.samples import random_poses, stroke_poses
from arm_learning.sim.truth import TrueArm
from arm_learning.storage.column_names import Column
from arm_learning.storage.dataset import Dataset

ARM = TrueArm(0)
SEEDS = st.integers(0, 1000)


def folds_of(angles, times=None, dims=2):
    joints, column = angles.shape[1], Column.parse("a")
    hands = np.zeros((len(angles), dims))
    data = Dataset([column] * joints, [column] * dims, [True] * joints, angles, hands, angles)
    return split(Dataset(**{**vars(data), "times": times}))


def nearest(values, fold):
    """The least distance, by the largest difference, from a held-out row to a training one."""
    values = values.reshape(len(values), -1)
    return np.abs(values[fold.test, None] - values[fold.train]).max(axis=2).min()


@given(SEEDS, st.integers(10, 300))
def test_each_pose_is_held_out_once_and_never_beside_a_training_row(seed, count):
    folds = folds_of(random_poses(ARM, count, np.random.default_rng(seed)))
    held = np.concatenate([fold.test for fold in folds])
    assert len(set(held)) == len(held) >= 0.97 * count - 1
    for fold in folds:
        assert nearest(np.arange(count), fold) > 1
        assert len(fold.train) >= 0.5 * count


@given(SEEDS, st.sampled_from([30, 120]))
def test_the_margin_on_a_smooth_path_is_half_a_second_at_any_frame_rate(seed, rate):
    poses = stroke_poses(ARM, 12, np.random.default_rng(seed), frames=rate)
    times = np.arange(len(poses)) / rate
    for fold in folds_of(poses, times):
        assert nearest(times, fold) >= 0.45
        assert len(fold.train) >= 0.45 * len(poses)
    for fold in folds_of(poses):
        assert nearest(times, fold) >= 0.1


@given(SEEDS)
def test_repeats_of_a_pose_are_never_on_both_sides(seed):
    draw = np.random.default_rng(seed)
    poses = np.tile(np.repeat(random_poses(ARM, 50, draw), 3, axis=0), (2, 1))
    poses += draw.uniform(-3e-4, 3e-4, poses.shape)
    folds = folds_of(poses)
    assert len(folds) == 5
    for fold in folds:
        assert nearest(poses, fold) > 6e-4


def test_a_long_rest_counts_as_one_pose():
    moving = stroke_poses(ARM, 10, np.random.default_rng(0))
    poses = np.vstack([moving, np.repeat(moving[-1:], 5000, axis=0)])
    for fold in folds_of(poses):
        assert 40 < len(fold.test) < 80


def test_a_curve_is_judged_between_its_points():
    x = np.repeat(np.arange(20.0), 2)[:, None]
    for fold in folds_of(x, dims=1):
        assert nearest(x, fold) == 1
        assert {0, 19} <= set(x[fold.train, 0])
