import functools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import cKDTree

from arm_learning import ArmModel, InputError
from arm_learning.control.limits import ArmLimits
from arm_learning.control.path_shape import MAX_POINTS
from arm_learning.control.paths import plan_path
from arm_learning.sim.rig import Rig
from arm_learning.sim.samples import observe
from arm_learning.sim.settings import SimSettings
from method_cases import make_case

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

BENT = np.array([0.0, 1.6])
TURN = np.linspace(0, 2 * np.pi, 361)
RING = np.column_stack([np.cos(TURN), np.sin(TURN)])


@functools.cache
def learned(joints=2):
    case = make_case(800, joints=joints, wear=1.0)
    return case.arm, case.fitted("auto")


def limits_of(model, max_speed=1.0, **more):
    low, high = model.limits.T
    names = [f"j{joint}" for joint in range(len(low))]
    return ArmLimits(joints=names, lower_limits=low, upper_limits=high, max_speed=max_speed, **more)


def plan(points, start=BENT, hand_speed=0.0, **options):
    model = learned(len(start))[1]
    return plan_path(model, points, start, limits_of(model), hand_speed, **options)


def played(path, step=0.01):
    return np.array([path.at(t) for t in np.arange(-step, path.duration + 2 * step, step)])


def true_hands(path, start=BENT):
    poses = np.vstack([start, played(path)])
    return observe(learned(len(start))[0], poses, np.random.default_rng(0), noise=0)[1:]


def distances(hands, points):
    dense = np.concatenate(
        [np.linspace(a, b, 20_000 // len(points)) for a, b in zip(points, points[1:], strict=False)]
    )
    return cKDTree(dense).query(hands)[0]


@pytest.mark.parametrize("corners", [4, 24, 360])
@pytest.mark.parametrize("start", [BENT, BENT - 0.5, BENT + 0.5])
def test_a_worn_arm_stays_on_the_path_from_either_side(corners, start):
    points = learned()[0].hand(BENT) + 30 * RING[:: 360 // corners]
    hands = true_hands(plan(points, start), start)
    assert distances(hands, points).max() < 0.8
    assert cKDTree(hands).query(points)[0].max() < 1.0


@pytest.mark.parametrize("asked", [0.0, 20.0, 1e6])
def test_the_speed_is_even(asked):
    path = plan(learned()[0].hand(BENT) + 30 * RING, hand_speed=asked)
    speeds = np.linalg.norm(np.diff(true_hands(path), axis=0), axis=1)[60:-60] / 0.01
    assert np.percentile(speeds, [15, 85]) == pytest.approx(path.hand_speed, rel=0.07)
    assert path.hand_speed == pytest.approx(20) if asked == 20 else path.hand_speed > 25


@settings(max_examples=25)
@given(st.integers(0, 9999), st.integers(1, 30), st.floats(0.05, 5), st.floats(0.3, 100))
def test_any_path_keeps_to_the_joints_limits(seed, count, speed, acceleration):
    arm, model = learned()
    points = arm.hand(BENT) + np.random.default_rng(seed).uniform(-15, 15, (count, 2)).round()
    path = plan_path(model, points, BENT, limits_of(model, speed, max_acceleration=acceleration))
    poses = played(path, 0.013)
    assert np.abs(np.diff(poses, axis=0)).max() <= speed * 0.013
    assert np.abs(np.diff(poses, 2, axis=0)).max() <= acceleration * 0.013**2
    assert (poses[0].tolist(), poses[-1].tolist()) == (path.start, path.end)
    assert np.linalg.norm(model.forward(path.end) - points[-1]) < 4
    assert cKDTree(path.points).query(poses)[0].max() < 0.02 + 0.01 * speed


@pytest.mark.parametrize("joints", [3, 6])
def test_spare_joints(joints):
    arm = learned(joints)[0]
    start = 0.7 * arm.limits[:, 1] * (np.arange(joints) > 0)
    points = arm.hand(start) + 20 * RING
    path = plan(points, start)
    assert distances(true_hands(path, start), points).max() < 1.0
    assert path.duration < 10


def test_leaving_the_workspace_is_refused_with_the_place():
    model = learned()[1]
    inside, edge = model.forward([BENT, [0.8, 0.0]])
    with pytest.raises(InputError, match=r"out of reach from \(.*\), \d+% of the way") as refusal:
        plan([inside, edge + 3 * (edge - inside)])
    place = np.array(str(refusal.value).split("(")[1].split(")")[0].split(","), dtype=float)
    assert 1 < model.inverse(place).miss < 3


def elbow_path(model, sign):
    """It runs the shoulder through all its range, which only one branch can do."""
    return model.forward(np.linspace([-1.45, sign * 1.2], [1.45, sign * 1.2], 100))


def test_the_branch_that_holds_the_whole_path_is_chosen():
    model = learned()[1]
    for sign in 1, -1:
        for points in elbow_path(model, sign), elbow_path(model, sign)[::-1]:
            assert plan(points, -sign * BENT).start[1] == pytest.approx(sign * 1.2, abs=0.02)
            with pytest.raises(InputError, match="branch at|other elbow branch"):
                plan(points, -sign * BENT, keep_branch=True)


def test_a_path_that_no_one_branch_holds_is_refused():
    model = learned()[1]
    halves = [elbow_path(model, sign) for sign in (1, -1)]
    points = np.vstack([halves[0], halves[0][:49:-1], halves[1][50::-1], halves[1]])
    with pytest.raises(InputError, match=r"change of branch at \(.*\), \d+%"):
        plan(points)


@pytest.mark.parametrize(
    ("points", "cause"),
    [
        (np.empty((0, 2)), "needs 1 to"),
        (np.zeros((MAX_POINTS + 1, 2)), "needs 1 to"),
        ([[0, np.nan]], "finite"),
        ([[1, 2, 3]], "2 values"),
        ([[0, 0], [1e9, 0]], "check its unit"),
    ],
)
def test_bad_paths_are_refused(points, cause):
    with pytest.raises(InputError, match=cause):
        plan(points)


def test_no_model_and_too_slow_are_refused():
    arm, model = learned()
    points = arm.hand(BENT) + 30 * RING
    with pytest.raises(InputError, match="no model"):
        plan_path(ArmModel(model.limits), points, BENT, limits_of(model))
    with pytest.raises(InputError, match="raise hand_speed"):
        plan(points, hand_speed=1e-6)


def test_the_worn_arm_draws_a_circle_blind():
    rig = Rig(SimSettings(seed=3, wear=1.0))
    assert rig.run_until("ready")
    centre = rig.arm.truth.hand(BENT)
    rig.reach((centre + (30, 0)).tolist())
    rig.change(lights=False)
    assert rig.loop.on_path(rig.now, (centre + 30 * RING).tolist()) is None
    trace = []
    assert rig.run(60, lambda: trace.append(rig.arm.hand(rig.now)) or rig.loop.state == "ready")
    offsets = (np.array(trace) - centre) @ [1, 1j]
    assert np.ptp(np.unwrap(np.angle(offsets))) == pytest.approx(2 * np.pi, abs=0.1)
    assert np.abs(np.abs(offsets) - 30).max() < 1.3
