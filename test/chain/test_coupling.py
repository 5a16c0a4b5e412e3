import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from arm_learning import ArmModel, InputError
from arm_learning.models.coupling import Coupling


def test_rules_give_shafts_in_order():
    coupling = Coupling.parse(["After 2: -Q1-q2", "joint 3: q3 - .5*q2", "after 2: 2 q1"], 3)
    assert coupling.joint_of == (0, 1, -1, -1, 2)
    assert coupling.matrix.tolist() == [[1, 0, 0], [0, 1, 0], [-1, -1, 0], [2, 0, 0], [0, -0.5, 1]]


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        (["q3 = q2"], "write"),
        (["after 1: q1 q2"], "write"),
        (["after 1: q1 + 2"], "write"),
        (["after 4: q1"], "names joint 4"),
        (["joint 1: q0"], "names joint 0"),
        (["after 1: q1 - q1"], "all be zero"),
        (["joint 2: q1", "joint 2: q2"], "two rules for joint 2"),
        (["after 1: " + "+q1" * 400], "longer than"),
        (["after 1: q1"] * 101, "at most 100"),
    ],
)
def test_a_bad_rule_is_refused_when_the_model_is_made(rules, cause):
    with pytest.raises(InputError, match=cause):
        ArmModel([(-1, 1)] * 3, dims=3, coupled=rules)


terms = st.lists(st.sampled_from(["+q1", "-q2", "+0.25q3", "-1.5*q1", "+", "q", "."]), max_size=4)


@given(
    st.lists(st.tuples(st.sampled_from(["after", "joint"]), st.integers(0, 4), terms), max_size=3)
)
def test_rules_are_refused_or_survive_being_written_out(parts):
    try:
        coupling = Coupling.parse([f"{kind} {k}: {''.join(text)}" for kind, k, text in parts], 3)
    except InputError:
        return
    again = Coupling.parse(coupling.rules(), 3)
    assert again.joint_of == coupling.joint_of
    np.testing.assert_array_equal(again.matrix, coupling.matrix)
