"""Keeps a saved model of each kind, with its answers, for each version of the format.

After raising `checkpoints.VERSION`, run `python test/saved_models.py` to add that version's folder.
Leave the earlier folders as they are: they prove that users' files still open.
"""

import json
import zipfile
from pathlib import Path

import numpy as np

from arm_learning import ArmModel
from arm_learning.models.options import METHODS
from arm_learning.sim.rig import Rig
from arm_learning.sim.samples import observe
from arm_learning.sim.settings import SimSettings
from arm_learning.sim.spatial_arm import SpatialArm
from arm_learning.storage import checkpoints, run_log
from arm_learning.storage.keeper import Keeper
from auto_cases import Bench
from chain_cases import TRACKER_NOISE, palletiser
from command_line import arm_rows
from joint_cases import BrokenArm, LoadedArm, seen, taught

FOLDER = Path(__file__).parent / "storage" / "saved_models"

_SMALL = {"polynomial": {"degree": 4}, "table": {"grid": 6}, "trig": {"degree": 1}}


def _two_joints(**options):
    arm, rows = arm_rows(60)
    model = ArmModel(arm.limits, **_SMALL.get(options["method"], {}), **options)
    model.fit(rows[:50, :2], rows[:50, 2:])
    for row in rows[50:]:
        model.learn(row[:2], row[2:])
    return model


def _fitted(limits, hand, count, noise, **options):
    draw = np.random.default_rng(0)
    poses = draw.uniform(*np.transpose(limits), (count, len(limits)))
    hands = hand(poses)
    model = ArmModel(limits, dims=hands.shape[1], **options)
    model.fit(poses, hands + draw.normal(0, noise, hands.shape))
    return model


def _three_joints():
    arm, rows = arm_rows(100, joints=3)
    model = ArmModel(arm.limits)
    model.fit(rows[:, :3], rows[:, 3:])
    return model


def _residual():
    arm = Bench(2).arm

    def hand(q):
        return arm.hand(q + 0.006 * np.sin(14 * q) + 0.02 * np.sin(2 * q[:, ::-1]) * np.cos(q))

    return _fitted(arm.limits, hand, 250, 0.5)


def _jitter():
    bench = Bench(8)
    poses, speeds = bench.poses(400), bench.draw.normal(0, 1, (400, 2))
    late = bench.draw.normal(0.02, 0.008, (400, 1))
    bench.model.fit(poses, bench.see(poses - late * speeds), velocities=speeds)
    bench.model.learner.retime(0.015)
    return bench.model


def _after_a_change():
    bench = Bench(1)
    bench.teach(bench.poses(150)).arm.change_tool(bench.draw)
    return bench.teach(bench.poses(30)).model


def _wrapped():
    bench = Bench(3)
    bench.arm.limits[0] += np.pi
    poses = bench.poses(80)
    model = ArmModel([(-np.pi, np.pi), bench.arm.limits[1]])
    model.fit((poses + np.pi) % (2 * np.pi) - np.pi, bench.see(poses))
    return model


def _in_space():
    arm = SpatialArm(1, 3, give=0.01)

    def hand(q):
        return arm.hand(q + [0.002, 0, 0] * np.sin(50 * q))

    return _fitted(arm.limits, hand, 100, TRACKER_NOISE)


def _coupled():
    def hand(q):
        return palletiser(np.column_stack([q, np.zeros(len(q))]))

    options = {"method": "physical", "coupled": ["after 3: -q2 - q3"]}
    return _fitted([(-1, 1)] * 3, hand, 60, TRACKER_NOISE, **options)


def _prismatic():
    def hand(q):
        return 1000 * (0.1 + q[:, 1:]) * np.column_stack([np.cos(q[:, 0]), np.sin(q[:, 0])])

    return _fitted([(-1.5, 1.5), (0, 0.2)], hand, 60, 0.5, prismatic=[2])


def _faulty(arm):
    return taught(arm.limits, *seen(arm, count=200), as_table=True)


def _wide_drifting_backlash():
    arm, draw = Bench(5).arm, np.random.default_rng(0)
    arm.backlash[:] = 0.08
    poses, _ = seen(arm, strokes=10)
    drift = np.repeat(draw.normal(0, 0.005, (30, 2)), 10, axis=0)
    return taught(arm.limits, poses, observe(arm, poses + drift, draw), as_table=True)


def _too_young():
    bench = Bench(1)
    return bench.teach(bench.poses(3)).model


KINDS = {
    **{method: lambda method=method: _two_joints(method=method) for method in METHODS},
    "auto_three_joints": _three_joints,
    "auto_residual": _residual,
    "auto_jitter": _jitter,
    "auto_after_a_change": _after_a_change,
    "auto_wrapped": _wrapped,
    "auto_in_space": _in_space,
    "auto_prismatic": _prismatic,
    "auto_loaded_play": lambda: _faulty(LoadedArm(1, friction=0.4)),
    "auto_breakpoints": lambda: _faulty(
        BrokenArm(3, lambda q: 0.05 * (q > [0.2, 9]) + 0.1 * np.abs(q) * [0, 1])
    ),
    "auto_wide_drifting_backlash": _wide_drifting_backlash,
    "auto_too_young": _too_young,
    "physical_coupled": _coupled,
    "physical_gradient": lambda: _two_joints(method="physical", update="batch_gradient"),
    "trig_gradient": lambda: _two_joints(method="trig", update="sample_gradient"),
    "trig_direct_inverse": lambda: _two_joints(method="trig", inverse_by="direct"),
    "trig_average_inverse": lambda: _two_joints(method="trig", inverse_by="average"),
}

#: Kept for every version. The other kinds are larger, and are kept from the first that had them.
RENEWED = (*METHODS, "auto_three_joints", "auto_loaded_play", "auto_breakpoints")


def questions(model):
    """Poses, and a side for each. The first joint keeps near its ends, where it may wrap."""
    draw = np.random.default_rng(2)
    shares = draw.uniform(0.1, 0.9, (4, len(model.limits)))
    shares[:, 0] = 0.05, 0.15, 0.85, 0.95
    poses = model.limits[:, 0] + shares * np.ptp(model.limits, axis=1)
    return poses, draw.choice([-1.0, 1.0], poses.shape)


def answers(model, angles, directions):
    hands = model.forward(angles)
    near = angles + 0.01 * np.ptp(model.limits, axis=1)
    return {
        "hands": hands,
        "hands_one_by_one": np.array(list(map(model.forward, angles, directions))),
        "hands_with_direction": model.forward(angles, directions),
        "jacobian": model.jacobian(angles, directions),
        "uncertainty": model.uncertainty(angles),
        "uncertainty_with_direction": model.uncertainty(angles, directions),
        "inverse": model.inverse(hands, near).angles,
        "inverse_with_direction": model.inverse(hands, near, directions).angles,
        "noise": np.array(model.learner.noise),
        "lag": np.array(model.learner.lag),
        "samples": np.array(model.samples),
    }


def state_dir_rig():
    return Rig(SimSettings(seed=5))


def _write_state_dir(folder):
    """What a learner leaves after it has become ready and made two reaches."""
    rig = state_dir_rig()
    keeper = Keeper(rig.loop.settings, folder, None)
    keeper.save(rig.loop).result()
    assert rig.run_until("ready")
    keeper.set_aside(rig.loop)
    for target in rig.targets(2):
        rig.reach(target)
    for event in rig.events:
        keeper.log.add(event)
    keeper.close(rig.loop)
    (folder / "lock").write_text("")


def _case(path):
    model = ArmModel.load(path)
    angles, directions = questions(model)
    case = {"angles": angles, "directions": directions, **answers(model, angles, directions)}
    return {name: value.tolist() for name, value in case.items()}


def _deflate(path):
    with zipfile.ZipFile(path) as archive:
        members = [(entry, archive.read(entry)) for entry in archive.infolist()]
    with zipfile.ZipFile(path, "w") as archive:
        for entry, member in members:
            archive.writestr(entry, member, zipfile.ZIP_DEFLATED)


def main():
    """Add what is missing. A file that is there, and the answers that it gave, are left alone."""
    folder = FOLDER / f"version_{checkpoints.VERSION}"
    listing = folder / "expected.json"
    expected = json.loads(listing.read_text()) if listing.exists() else {}
    for name, train in KINDS.items():
        if name not in RENEWED and any(FOLDER.glob(f"version_*/{name}.npz")):
            continue
        if not (path := folder / f"{name}.npz").exists():
            train().save(path)
            _deflate(path)
        expected.setdefault(name, _case(path))
    if not any(FOLDER.glob("version_*/state_dir")):
        _write_state_dir(state_dir := folder / "state_dir")
        run = run_log.read_run(run_log.find_run(state_dir))
        expected["state_dir"] = {
            **_case(state_dir / "model.npz"),
            "accuracy": checkpoints.load_with_extras(state_dir / "model.npz", dict)[1]["accuracy"],
            "log": [[len(rows), rows[-1]] for rows in (run.samples, run.scores, run.reaches)],
        }
    lines = [f"  {json.dumps(name)}: {json.dumps(case)}" for name, case in expected.items()]
    listing.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
