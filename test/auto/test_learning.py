import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning import ArmModel
from arm_learning.errors import InputError
from auto_cases import NOISE, Bench, experienced


@pytest.mark.parametrize(("wear", "poses"), [(0, 30), (1, 55)])
def test_few_poses_bring_the_error_below_the_noise(wear, poses):
    benches = [Bench(seed, wear) for seed in range(9)]
    assert np.median([bench.teach(bench.poses(poses)).error() for bench in benches]) < 1


@pytest.mark.parametrize("on_strokes", [False, True])
def test_worn_arms_with_wild_detections_end_accurate_and_honest(on_strokes):
    held = []
    for seed in range(8):
        bench = Bench(seed, outliers=0.05)
        bench.teach(bench.strokes(40) if on_strokes else bench.poses(400))
        assert bench.error() < 0.8 and not bench.alarms
        assert bench.model.learner.noise == pytest.approx(NOISE, rel=0.15)
        unseen = bench.unseen()
        misses = np.abs(bench.model.forward(unseen) - bench.arm.hand(unseen))
        held.append(misses < 1.96 * bench.model.uncertainty(unseen))
    assert 0.9 < np.mean(held) < 0.99


def test_unexplored_poses_are_uncertain():
    bench = Bench(0)
    near = bench.poses(100) / 8
    doubt = bench.teach(near).model.uncertainty
    assert doubt(near).max() < NOISE and doubt(bench.arm.limits.T).min() > 5 * NOISE


@settings(max_examples=12)
@given(
    st.integers(0, 1000),
    st.sampled_from([1e-6, 1e-3, 1e4]),
    st.tuples(*[st.sampled_from([1, -1])] * 3),
    st.booleans(),
)
def test_unit_origin_signs_and_mirroring_do_not_matter(seed, unit, signs, as_table):
    bench = Bench(seed, outliers=0.05)
    poses, unseen = bench.poses(70), bench.unseen()
    hands, flips, axes = bench.see(poses), np.array(signs[:2]), unit * np.array([signs[2], 1])
    other = ArmModel(np.sort(bench.arm.limits * flips[:, None]))
    for model, data in (
        (bench.model, (poses, hands)),
        (other, (poses * flips, (hands + 1e5) * axes)),
    ):
        if as_table:
            model.fit(*data)
        else:
            for sample in zip(*data, strict=True):
                model.learn(*sample)
    back = other.forward(unseen * flips) / axes - 1e5
    assert back == pytest.approx(bench.model.forward(unseen), abs=0.02 * NOISE)


def test_rest_changes_little_and_memory_is_bounded():
    bench = experienced(1)
    bench.teach(bench.poses(6000))
    before, resting = bench.error(), np.tile(bench.poses(1), (3000, 1))
    hands = bench.see(np.vstack([bench.model.state()["travel"]["angles"], resting]))[1:]
    bench.teach(resting + bench.draw.normal(0, 0.001, resting.shape), hands)
    assert bench.error() < min(1.25 * before, 0.15) and not bench.alarms
    assert len(bench.model.learner.fitted.rows) < 900


@pytest.mark.parametrize(
    "bend",
    [lambda q: q + 0.006 * np.sin(14 * q), lambda q: q + 0.02 * np.sin(2 * q[:, ::-1]) * np.cos(q)],
    ids=["gear teeth", "dragging cable"],
)
def test_the_residual_learns_what_physics_cannot_and_is_otherwise_off(bend):
    bench = Bench(2)
    poses, unseen = bench.poses(600), bench.unseen()
    model = bench.teach(poses, bench.see(bend(poses))).model
    assert np.std(model.forward(unseen) - bench.arm.hand(bend(unseen))) < 0.45 * NOISE
    assert model.parameters()["uses_residual"]
    assert not experienced(2).model.parameters()["uses_residual"]


@pytest.mark.parametrize("given_limits", [(-np.pi, np.pi), (np.pi - 1.5, np.pi + 1.5)])
def test_angles_that_wrap_in_mid_travel(given_limits):
    bench = Bench(3)
    bench.arm.limits[0] += np.pi
    poses, unseen = bench.poses(300), bench.unseen()
    model = ArmModel([given_limits, bench.arm.limits[1]])
    model.fit((poses + np.pi) % (2 * np.pi) - np.pi, bench.see(poses))
    for readings in (unseen, (unseen + np.pi) % (2 * np.pi) - np.pi):
        assert np.std(model.forward(readings) - bench.arm.hand(unseen)) < 0.4 * NOISE


def test_one_elbow_branch_within_limits_that_allow_both():
    bench = Bench(4)
    bench.arm.limits[1, 0] = 0.3
    assert bench.teach(bench.strokes(30)).error() < 0.8


@pytest.mark.parametrize(
    "to_true",
    [[[1.5, 0], [0, 0.67]], [[0, 1], [1, 0]], [[1, -1], [0, 1]]],
    ids=["geared", "elbow first", "parallelogram"],
)
def test_other_linkages(to_true):
    bench = Bench(5, wear=0)
    bench.arm.signs[:], bench.arm.gains[:] = 1, 1
    poses, unseen = bench.poses(100) / 2, bench.unseen() / 2.2
    bench.teach(poses, bench.see(poses @ to_true))
    assert np.std(bench.model.forward(unseen) - bench.arm.hand(unseen @ to_true)) < 0.6 * NOISE


def test_a_noise_free_tracker():
    bench = Bench(6)
    poses = bench.strokes(30)
    assert bench.teach(poses, bench.see(poses, noise=0)).error() < 0.3 and not bench.alarms


def film(bench, lag, jitter=0.0, frames=400):
    """Smooth motion, with each hand seen `lag` seconds before its angles."""
    times, rates = np.arange(frames)[:, None] / 20, np.array([1.3, 0.83])
    halves, early = bench.arm.limits[:, 1], lag + bench.draw.normal(0, jitter, (frames, 1))
    speeds = halves * rates * np.cos(rates * times)
    hands = bench.see(halves * np.sin(rates * (times - early)))
    for sample in zip(halves * np.sin(rates * times), hands, np.sign(speeds), speeds, strict=True):
        bench.model.learn(*sample)


def test_the_lag_is_learned_moved_and_reopened():
    bench = Bench(7)
    learner = bench.model.learner
    film(bench, 0.02)
    assert learner.lag == pytest.approx(0.02, abs=0.003)
    learner.retime(learner.lag)
    film(bench, 0.0)
    assert learner.lag == pytest.approx(0.0, abs=0.003)
    learner.reopen_lag()
    film(bench, -0.015)
    assert learner.lag == pytest.approx(-0.015, abs=0.003)
    assert bench.error() < 0.6 and learner.alarm is None


def test_jittering_stamps_are_told_from_camera_noise():
    bench = Bench(8)
    film(bench, 0.0, jitter=0.008, frames=800)
    found = bench.model.parameters()
    assert found["stamp_jitter"] == pytest.approx(0.008, rel=0.25)
    assert found["noise"] == pytest.approx(NOISE, rel=0.25)
    assert bench.error() < 0.8 and bench.model.learner.alarm is None


def test_every_row_of_a_long_table_counts():
    bench = Bench(9, outliers=0.05)
    poses = bench.poses(20_000)
    bench.model.fit(poses, bench.see(poses))
    assert bench.error() < 0.08
    assert bench.model.parameters()["backlash"] == pytest.approx(bench.arm.backlash, rel=0.08)


def test_one_coordinate_is_refused():
    with pytest.raises(InputError, match="polynomial"):
        ArmModel([(-1, 1)], dims=1)


@pytest.mark.parametrize(("name", "microns"), [("M01011_run1", 2.4), ("M00869_run2", 5.9)])
def test_real_arms(shared_data, name, microns):
    table = np.loadtxt(shared_data / "desi_planar" / f"{name}.csv", delimiter=",", skiprows=1)
    angles, hands, misses = np.radians(table[:, :2]), 1000 * table[:, 2:], []
    folds = np.random.default_rng(0).permutation(len(table)) % 5
    for fold in range(5):
        model = ArmModel([(-np.pi, np.pi), (0, np.pi)])
        model.fit(angles[folds != fold], hands[folds != fold])
        misses += list(model.forward(angles[folds == fold]) - hands[folds == fold])
    assert np.sqrt(2 * np.mean(np.square(misses))) < microns
