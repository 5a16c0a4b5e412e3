"""Keeps a saved model of each method, with what it predicted, for each version of the format.

After raising `checkpoints.VERSION`, run `python test/saved_models.py` to add that version's folder.
Leave the earlier folders as they are: they prove that users' files still open.
"""

import json
from pathlib import Path

from arm_learning import ArmModel
from arm_learning.models.options import METHODS
from arm_learning.storage import checkpoints
from command_line import arm_rows

FOLDER = Path(__file__).parent / "storage" / "saved_models"

_SMALL = {"polynomial": {"degree": 4}, "table": {"grid": 6}, "trig": {"degree": 1}}


def trained_models():
    arm, rows = arm_rows(60)
    for method in METHODS:
        model = ArmModel(arm.limits, method=method, **_SMALL.get(method, {}))
        model.fit(rows[:50, :2], rows[:50, 2:])
        for row in rows[50:]:
            model.learn(row[:2], row[2:])
        yield method, model
    arm, rows = arm_rows(100, joints=3)
    model = ArmModel(arm.limits)
    model.fit(rows[:, :3], rows[:, 3:])
    yield "auto_three_joints", model


def main():
    folder, expected = FOLDER / f"version_{checkpoints.VERSION}", {}
    for name, model in trained_models():
        model.save(folder / f"{name}.npz")
        poses = arm_rows(3, seed=2, joints=len(model.limits))[1][:, :-2]
        expected[name] = {"angles": poses.tolist(), "hands": model.forward(poses).tolist()}
    lines = [f"  {json.dumps(name)}: {json.dumps(case)}" for name, case in expected.items()]
    (folder / "expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
