"""The exported URDF, as an independent library reads it."""

import io
from xml.etree import ElementTree

import numpy as np
import pytest

from arm_learning import ArmModel
from arm_learning.sim import samples
from arm_learning.sim.spatial_arm import SpatialArm
from arm_learning.sim.truth import TrueArm
from chain_cases import learned_planar, learned_spatial, palletiser, rms
from command_line import command, write_rows


def export(model, folder, *flags):
    model.save(folder / "model.npz")
    return command("export", folder / "model.npz", "--json", *flags).json


def hands_of(exported, poses):
    if np.lib.NumpyVersion(np.__version__) < "1.22.0":
        pytest.skip("trimesh, which yourdfpy needs, cannot be imported under NumPy 1.21")
    yourdfpy = pytest.importorskip("yourdfpy")
    robot = yourdfpy.URDF.load(io.StringIO(exported["urdf"]), load_meshes=False)
    assert robot.validate()
    assert robot.actuated_joint_names == exported["joints"]
    assert robot.base_link == exported["base"]
    hands = []
    for pose in poses:
        robot.update_cfg(pose)
        hands.append(robot.get_transform(exported["tip"])[:3, 3].copy())
    return np.array(hands) / exported["metres_per_unit"]


def assert_as_stated(exported, poses, ours):
    theirs = hands_of(exported, poses)
    misses = theirs - np.pad(ours, ((0, 0), (0, 3 - ours.shape[1])))
    assert 0.5 * exported["added_rms"] < rms(misses) < 1.4 * exported["added_rms"]
    assert np.linalg.norm(misses, axis=1).max() < 1.5 * exported["added_max"]


def unseen(model, count=60):
    return np.random.default_rng(99).uniform(*model.limits.T, (count, len(model.limits)))


@pytest.mark.parametrize("prismatic", [(), (1, 3)])
def test_an_arm_in_space_needs_no_mimic_and_agrees(tmp_path, prismatic):
    _, model = learned_spatial(3, 5, prismatic)
    exported, poses = export(model, tmp_path), unseen(model)
    assert "mimic" not in exported["urdf"]
    assert exported["urdf"].count('type="prismatic"') == len(prismatic)
    assert exported["added_rms"] < 1e-4
    assert_as_stated(exported, poses, model.forward(poses))


@pytest.mark.parametrize(("seed", "joints"), [(0, 2), (1, 2), (2, 2), (3, 1), (4, 4)])
def test_a_planar_arm_agrees_in_the_image_and_on_the_table(tmp_path, seed, joints):
    arm, model = learned_planar(seed, joints)
    poses = unseen(model)
    assert_as_stated(export(model, tmp_path), poses, model.forward(poses))
    known = ("--known-length", 1000 * arm.links[0])
    on_table = model.table_units(known[1]).to_mm(model.forward(poses))
    plain, with_gains = export(model, tmp_path, *known), export(model, tmp_path, *known, "--gains")
    assert_as_stated(plain, poses, on_table)
    assert_as_stated(with_gains, poses, on_table)
    assert with_gains["unit"] == "mm"
    assert with_gains["added_rms"] < min(plain["added_rms"], 2 * arm.reach)


@pytest.mark.parametrize("mix", [[[1, 0], [-1, 1]], [[0, 1], [1, 0]], [[1, 0], [0, 0.5]]])
def test_other_two_joint_linkages(tmp_path, mix):
    arm, draw = TrueArm(5), np.random.default_rng(5)
    arm.signs[:] = 1
    model = ArmModel([(-1.2, 1.2)] * 2)
    poses = unseen(model, 200)
    model.fit(poses, samples.detect(arm.hand(poses @ np.transpose(mix)), draw, 0.2, 0))
    exported = export(model, tmp_path, "--known-length", 200, "--gains")
    assert exported["added_rms"] < 2
    assert_as_stated(exported, poses[:60], model.table_units(200).to_mm(model.forward(poses[:60])))


def test_a_passive_joint_becomes_mimics_and_an_idle_one_is_named(tmp_path):
    draw = np.random.default_rng(0)
    model = ArmModel([(-1.2, 1.2)] * 5, dims=3, coupled=["after 3: -q2 - q3"])
    poses = unseen(model, 150) * [1, 1, 1, 1, 0]
    model.fit(poses, palletiser(poses) + draw.normal(0, 1e-4, (150, 3)))
    exported = export(model, tmp_path)
    assert exported["urdf"].count("<mimic") == 2
    assert "theta5 is undetermined: it never moved" in exported["urdf"]
    assert rms(hands_of(exported, poses[:30]) - palletiser(poses[:30])) < 2e-4


def test_millimetre_columns_give_metres_and_their_names(tmp_path):
    arm = SpatialArm(1, 3)
    poses = arm.poses(80, np.random.default_rng(0))
    rows = np.hstack([poses, 1000 * arm.hand(poses)])
    table = write_rows(tmp_path / "a.csv", rows, "q1,q2,q3,x_mm,y_mm,z_mm")
    assert command("fit", table, "--out", tmp_path / "m.npz").code == 0
    exported = command("export", tmp_path / "m.npz", "--json").json
    assert (exported["joints"], exported["metres_per_unit"]) == (["q1", "q2", "q3"], 0.001)
    assert rms(hands_of(exported, poses[:20]) - rows[:20, 3:]) < 0.02
    assert "fitted on columns in mm" in command("export", tmp_path / "m.npz", "--unit", "m").refusal


def test_the_file_and_standard_output_hold_the_same_urdf_and_names_stay_text(tmp_path):
    path, names = tmp_path / "model.npz", ['a"><b --> é', "hand_mount"]
    learned_planar(0, 2)[1].save(path)
    printed = command("export", tmp_path, "--joints", ",".join(names))
    written = command("export", path, "--joints", ",".join(names), "--out", tmp_path / "a.urdf")
    assert printed.out == (tmp_path / "a.urdf").read_text()
    assert "This URDF adds" in printed.err and "This URDF adds" in written.out
    found = [joint.get("name") for joint in ElementTree.fromstring(printed.out).iter("joint")]
    assert found == [*names, "hand_mount_"]


def test_refusals(tmp_path):
    path = tmp_path / "model.npz"
    ArmModel([(-1, 1)] * 2, method="trig").save(path)
    assert "trig learns no geometry" in command("export", path).refusal
    ArmModel([(-1, 1)] * 3).save(path)
    assert "has not learned enough" in command("export", path).refusal
    learned_planar(0, 2)[1].save(path)
    for flags, cause in [
        (["--out", path], "would overwrite"),
        (["--joints", "a"], "1 names for 2 joints"),
        (["--joints", "a,a"], "distinct joint names"),
        (["--joints", "a,"], "cannot be a name"),
        (["--known-length", "-1"], "at least 0"),
        (["--known-length", "nan"], "finite"),
        (["--known-length", "9", "--known-link", "3"], "has 2 links"),
    ]:
        assert cause in command("export", path, *flags).refusal
