import copy
import json

import numpy as np
import pytest

from arm_learning import ArmModel, InputError
from arm_learning.models.options import METHODS
from arm_learning.storage import checkpoints
from saved_models import FOLDER

PATHS = sorted(FOLDER.glob("version_*/*.npz"))
CURRENT = [path for path in PATHS if path.parent.name == f"version_{checkpoints.VERSION}"]


def label(path):
    return f"{path.parent.name}/{path.stem}"


def expected(path):
    case = json.loads((path.parent / "expected.json").read_text())[path.stem]
    return np.array(case["angles"]), np.array(case["hands"])


def test_every_version_and_method_has_a_saved_model():
    assert len({path.parent for path in PATHS}) == checkpoints.VERSION
    assert set(METHODS) <= {path.stem for path in CURRENT}


@pytest.mark.parametrize("path", PATHS, ids=label)
def test_a_saved_model_predicts_as_it_did_and_goes_on_learning(path):
    model, (angles, hands) = ArmModel.load(path), expected(path)
    np.testing.assert_allclose(model.forward(angles), hands, atol=1e-3)
    for pose, hand in zip(angles, hands, strict=True):
        model.learn(pose, hand)
    np.testing.assert_allclose(model.forward(angles), hands, atol=20)


def wrong_states(state, keys=()):
    """Copies of `state`, each with one entry missing or of the wrong kind or shape."""
    node = state
    for key in keys:
        node = node[key]
    for key, value in node.items():
        wrongs = [..., "text"]
        if isinstance(value, dict):
            yield from wrong_states(state, (*keys, key))
        elif isinstance(value, np.ndarray) and value.size > 1:
            wrongs += [value.ravel()[:1], value * np.nan]
        for wrong in wrongs:
            changed = parent = copy.deepcopy(state)
            for step in keys:
                parent = parent[step]
            parent[key] = wrong
            if wrong is ...:
                del parent[key]
            yield (*keys, key), changed


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("path", CURRENT, ids=label)
def test_a_well_formed_file_with_wrong_contents_never_gives_a_wrong_pose(
    tmp_path, path, monkeypatch
):
    monkeypatch.setattr("os.fsync", lambda _: None)
    sound, (angles, hands) = ArmModel.load(path), expected(path)
    refused = 0
    for keys, state in wrong_states(checkpoints.load(path, dict)):
        checkpoints.save(tmp_path / "wrong", state)
        try:
            model = ArmModel.load(tmp_path / "wrong")
        except InputError as error:
            assert "does not hold a usable model" in str(error)
            refused += 1
            continue
        solution = model.inverse(hands[0], near=angles[0])
        if solution.reachable:
            assert np.linalg.norm(sound.forward(solution.angles) - hands[0]) < 5, keys
    assert refused > 10
