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


def test_a_look_alike_at_one_pose_leaves_the_model_as_it_was():
    bench = experienced(6, outliers=0)
    resting = np.tile([0.5, 1.0], (20, 1))
    doubt = bench.teach(resting).model.uncertainty(bench.unseen()).mean()
    bench.teach(resting, bench.see(resting) + [60, -80])
    assert len(bench.alarms) == 1 and bench.error() < 0.5
    assert bench.model.uncertainty(bench.unseen()).min() > 50
    bench.teach(resting)
    assert bench.model.learner.change is None and bench.error() < 0.5
    assert bench.model.uncertainty(bench.unseen()).mean() < 1.2 * doubt


def test_a_still_look_alike_is_not_confirmed_by_a_creeping_arm():
    bench = experienced(7, outliers=0)
    poses = np.linspace([0.5, 1.0], [0.8, 1.1], 100)
    bench.teach(poses, bench.draw.normal(bench.arm.hand(poses[0]) + 30, NOISE, (100, 2)))
    assert len(bench.alarms) == 1 and bench.error() < 0.5


@pytest.mark.parametrize("method", ["auto", "physical"])
def test_a_joint_anywhere_in_its_play_has_not_slipped(method):
    """The side is a matter of chance, so the backlash that travel shows is nil."""
    bench, play = Bench(8, wear=0, method=method), np.radians(0.5)
    poses = bench.poses(300)
    sides = np.where(bench.draw.random(poses.shape) < 0.04, 1, -1)
    bench.teach(poses, bench.see(poses + play * sides))
    for pose in bench.poses(6):
        poses = np.linspace(pose - 0.1, pose, 20)
        bench.teach(poses, bench.see(poses + play))
        poses = bench.poses(20)
        bench.teach(poses, bench.see(poses - play))
    assert not bench.alarms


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


def test_a_state_taken_in_mid_refit_holds_every_sample():
    bench = Bench(5)
    bench.arm = TrueArm(5, joints=3, wear=1)  # whose refits take many slices
    bench.model = ArmModel(bench.arm.limits)
    for count, pose in enumerate(bench.poses(100), 1):
        copy = ArmModel.from_state(bench.teach(pose[None]).model.state())
        state = copy.learner.state()
        fitted = state["unfitted"] if state["fit"] is None else state["fit"]["rows"]
        assert len(fitted) + len(state["queue"]) == count
