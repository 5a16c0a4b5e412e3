import numpy as np
import pytest

measured = pytest.importorskip("benchmarks.measured_arms", reason="run as python -m pytest")


@pytest.mark.parametrize("name", ["Large160", "Small80"])
def test_meca500_to_60_microns(shared_data, name):
    poses, hands = measured.meca500(shared_data, name)
    folds = np.arange(len(poses)) // 3 % 5
    misses = np.concatenate([measured.held_out(poses, hands, folds == k)[0] for k in range(5)])
    assert np.sqrt(np.mean(misses**2)) < 0.06


def test_justin_with_its_passive_joint_and_other_arm_found_untold(shared_data):
    poses, hands = measured.justin(shared_data)
    misses, model = measured.held_out(poses, hands[:, 0], np.arange(len(poses)) % 5 == 1)
    assert misses.mean() < 4
    found = model.parameters()
    assert found["coupled"] == ["after 3: - q2 - q3"]
    assert found["joint_kinds"][:17] == ["revolute"] * 10 + ["load"] * 7
    assert "never moved" in found["undetermined_joints"]["18"]
