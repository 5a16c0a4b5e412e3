import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import ArmModel, InputError
from arm_learning.sim import samples
from arm_learning.sim.truth import TrueArm
from chain_cases import learned_planar, rms


def under_a_tilted_camera(arm, count=3000):
    draw = np.random.default_rng(0)
    arm.tilt = np.radians(30)
    poses, model = samples.random_poses(arm, count, draw), ArmModel(arm.limits)
    model.fit(poses, samples.observe(arm, poses, draw))
    return model, arm.on_table(samples.random_poses(arm, 200, draw))


@pytest.mark.parametrize(("seed", "joints", "link"), [(0, 2, 1), (1, 2, 2), (2, 3, 0)])
def test_distances_are_right_to_half_a_percent_under_a_tilt_of_30_degrees(seed, joints, link):
    arm = TrueArm(seed, joints)
    model, places = under_a_tilted_camera(arm)
    units = model.table_units(1000 * (arm.links[link - 1] if link else arm.reach), link)
    true = 1000 * np.linalg.norm(places[:100] - places[100:], axis=1)
    errors = units.distance(arm.pixels(places[:100]), arm.pixels(places[100:])) / true - 1
    assert np.abs(errors).max() < 0.005
    assert errors.std() / 3 < units.relative_error() < 0.003
    np.testing.assert_allclose(units.links, 1000 * arm.links, rtol=0.005)


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("sign", [-1, 1])
def test_the_frame_is_the_arms_whatever_the_camera(mirrored, sign):
    arm = TrueArm(4)
    arm.mirrored, arm.signs[0], arm.biases[0] = mirrored, sign, 0
    model, places = under_a_tilted_camera(arm, 500)
    found = model.table_units(1000 * arm.links[0]).to_mm(arm.pixels(places))
    assert rms(found - 1000 * places * [1, sign]) < 10 * arm.reach


@given(st.floats(0, 1e4), st.floats(-np.pi, np.pi))
def test_a_point_converts_back_or_is_too_far_to_convert(reaches, heading):
    arm, model = learned_planar(0, 2)
    units = model.table_units(1000 * arm.links[0])
    point = 1000 * arm.reach * reaches * np.array([np.cos(heading), np.sin(heading)])
    hand = units.from_mm(point)
    if reaches < 1.2:
        np.testing.assert_allclose(units.to_mm(hand), point, atol=1e-3)
    else:
        assert not model.inverse(hand).reachable


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"method": "trig"}, "learns no links"),
        ({"dims": 3}, "planar"),
        ({"known_link": 3}, "has 2 links"),
        ({"prismatic": [1]}, "first joint turns"),
    ],
)
def test_a_length_that_could_never_be_used_is_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        ArmModel([(-1, 1)] * 2, known_length=100, **options)


def test_there_are_no_units_before_there_is_a_model():
    assert ArmModel([(-1, 1)] * 2, known_length=100).table_units() is None
