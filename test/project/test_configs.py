import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import InputError
from arm_learning.ros.learner_settings import LearnerSettings
from arm_learning.storage.configs import MAX_CONFIG_BYTES, read_config
from arm_learning.storage.share import config_path

NODES = ("learner", "sim_arm")
SECTION = "/**/learner:\n  ros__parameters:\n"


def test_shared_settings_reach_every_node_and_numbers_are_typed_as_ros_does(tmp_path):
    path = tmp_path / "arm.yaml"
    path.write_text(f"/**:\n  ros__parameters:\n    joints: [a, '1']\n{SECTION}    tolerance: 1e-3")
    assert read_config(path, NODES) == {"learner": {"joints": ["a", "1"], "tolerance": 0.001}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "needs sections"),
        ("/**/lerner:\n  ros__parameters:\n    a: 1", "expected /\\*\\*/learner"),
        ("/**/learner:\n  ros_parameters:\n    a: 1", "must hold `ros__parameters:`"),
        (SECTION + "    max_speed: 1.0\n    max_speed: 9.0", "line 4 repeats max_speed"),
        (SECTION + "    lower_limits: [-1.5, 0]", "mixes types"),
        (SECTION + "    a: &x [1]\n    b: *x", "aliases"),
        ("[" * 5000, "not a ROS parameter file"),
        ("#" * (MAX_CONFIG_BYTES + 1), "larger than a config may be"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_config_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "arm.yaml").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_config(tmp_path / "arm.yaml", NODES)


@given(st.integers(0, 450), st.integers(0, 9), st.binary(max_size=4) | st.text().map(str.encode))
def test_a_damaged_config_gives_settings_or_a_message(tmp_path_factory, place, cut, junk):
    content = config_path("sim.yaml").read_bytes()
    path = tmp_path_factory.mktemp("config") / "arm.yaml"
    path.write_bytes(content[:place] + junk + content[place + cut :])
    try:
        settings = LearnerSettings.from_mapping(read_config(path, NODES).get("learner", {}))
    except InputError as error:
        assert str(error)
    else:
        assert all(low < high for low, high in settings.limits)
