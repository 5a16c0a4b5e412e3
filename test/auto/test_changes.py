import numpy as np
import pytest

from arm_learning import ArmModel
from arm_learning.sim.truth import TrueArm
from auto_cases import NOISE, Bench, experienced

CHANGES = {"tool": TrueArm.change_tool, "camera": TrueArm.bump_camera, "joint": TrueArm.slip_joint}


@pytest.mark.parametrize("kind", CHANGES)
def test_a_change_is_named_once_and_soon_relearned(kind):
    errors = []
    for seed in range(5):
        bench = experienced(seed)
        CHANGES[kind](bench.arm, bench.draw)
        poses = bench.poses(60)
        hands = bench.see(poses)
        errors.append(bench.teach(poses[:10], hands[:10]).error())
        assert bench.teach(poses[10:], hands[10:]).error() < 1
        assert len(bench.alarms) == 1 and bench.model.learner.change.kind == kind
    assert np.median(errors) < 2


def test_a_restored_model_at_rest_notices_a_moved_camera_and_admits_its_doubt():
    bench = experienced(0, outliers=0)
    bench.model = ArmModel.from_state(bench.model.state())
    bench.arm.bump_camera(bench.draw)
    bench.teach(np.tile([0.5, 1.0], (8, 1)))
    assert [alarm.kind for alarm in bench.alarms] == ["unknown"]
    assert "camera" in bench.alarms[0].message
    assert bench.model.uncertainty(bench.unseen()).mean() > 4 * NOISE
    assert bench.teach(bench.strokes(15)).error() < 1
    assert len(bench.alarms) == 1 and bench.model.learner.change.kind == "camera"


def test_another_arm_is_learned_afresh():
    bench = experienced(1)
    bench.arm = TrueArm(99, wear=1)
    assert bench.teach(bench.poses(300)).error() < 0.8 and len(bench.alarms) == 1


def test_a_stuck_tracker_is_reported_and_not_learned():
    bench = experienced(2)
    bench.teach(bench.poses(60), bench.draw.normal(100, NOISE, (60, 2)))
    assert [alarm.kind for alarm in bench.alarms] == ["unknown"]
    assert bench.error() < 0.5


def test_a_noisier_camera_is_no_change():
    bench = experienced(3)
    poses = bench.poses(400)
    bench.teach(poses, bench.see(poses, noise=3.0))
    assert not bench.alarms and bench.error() < 1
    assert bench.model.learner.noise == pytest.approx(3.0, rel=0.2)


@pytest.mark.parametrize("after", [40, 300])
def test_a_table_that_spans_a_change_gives_the_arm_as_it_ends(after):
    bench = Bench(4, outliers=0.05)
    poses = bench.poses(300 + after)
    hands = bench.see(poses)
    bench.arm.bump_camera(bench.draw)
    hands[300:] = bench.see(poses)[300:]
    bench.model.fit(poses, hands)
    assert bench.error() < 1
    assert bench.model.parameters()["last_change"] == "the camera has moved"


def test_a_state_taken_at_any_moment_restores():
    bench = Bench(5, outliers=0.05)
    for count, pose in enumerate(bench.poses(130)):
        if count == 100:
            bench.arm.change_tool(bench.draw)
        bench.teach(pose[None])
        copy = ArmModel.from_state(bench.model.state())
        np.testing.assert_allclose(copy.forward(pose), bench.model.forward(pose))
        copy.learn(pose, bench.arm.hand(pose))
