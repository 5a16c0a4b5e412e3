import numpy as np
import pytest

from auto_cases import Bench


def test_the_reported_values_are_the_arms_within_their_standard_errors():
    scores = []
    for seed in range(12):
        bench = Bench(seed, wear=0, method="physical")
        poses, arm = bench.poses(200), bench.arm
        bench.model.fit(poses, bench.see(poses))
        found, handedness = bench.model.parameters(), -1 if arm.mirrored else 1
        truth = {
            "link_ratio": arm.links[1] / arm.links[0],
            "gains": handedness * arm.signs * arm.gains,
            "elbow_bias": handedness * arm.biases[1],
        }
        errors = found["standard_errors"]
        assert max(np.max(errors[name]) for name in truth) < 0.01
        scores += [np.atleast_1d((found[name] - truth[name]) / errors[name]) for name in truth]
    assert 0.6 < np.sqrt(np.mean(np.concatenate(scores) ** 2)) < 1.5
    assert {"upper_link_length", "shoulder_bias"} <= set(found["fixed"])


@pytest.mark.parametrize("update", ["batch_gradient", "sample_gradient"])
@pytest.mark.parametrize("as_table", [False, True])
def test_gradient_descent(update, as_table):
    bench = Bench(1, wear=0, outliers=0.05, method="physical", update=update)
    poses = bench.poses(600)
    if as_table:
        bench.model.fit(poses, bench.see(poses))
    else:
        bench.teach(poses)
    assert bench.error() < 3 and not bench.alarms
