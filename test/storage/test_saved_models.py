import copy
import json
import shutil

import numpy as np
import pytest

from arm_learning import ArmModel, InputError
from arm_learning.models.options import METHODS
from arm_learning.storage import checkpoints, run_log
from arm_learning.storage.keeper import Keeper
from saved_models import FOLDER, KINDS, answers, state_dir_rig

PATHS = sorted(FOLDER.glob("version_*/*.npz"))
CURRENT = [path for path in PATHS if path.parent.name == f"version_{checkpoints.VERSION}"]
TRAINED = [path for path in PATHS if path.stem != "auto_too_young"]


def label(path):
    return f"{path.parent.name}/{path.stem}"


def case_of(path):
    return json.loads((path.parent / "expected.json").read_text())[path.stem]


def expected(path):
    case = case_of(path)
    return np.array(case["angles"]), np.array(case["hands"])


def assert_answers_as_it_did(model, case):
    found = answers(model, np.array(case["angles"]), np.array(case["directions"]))
    for name, answer in found.items():
        # A search stops within its tolerance, and where depends on rounding.
        slack = 1e-5 if name.startswith("inverse") else 1e-9
        np.testing.assert_allclose(answer, case[name], rtol=1e-6, atol=slack, err_msg=name)


def test_every_version_and_method_has_a_saved_model():
    assert len({path.parent for path in PATHS}) == checkpoints.VERSION
    assert set(METHODS) <= {path.stem for path in CURRENT}
    assert set(KINDS) <= {path.stem for path in PATHS}


@pytest.mark.parametrize("path", PATHS, ids=label)
def test_a_saved_model_answers_as_it_did_and_again_once_saved_anew(path, tmp_path):
    model = ArmModel.load(path)
    assert_answers_as_it_did(model, case_of(path))
    model.save(tmp_path / "again.npz")
    assert_answers_as_it_did(ArmModel.load(tmp_path / "again.npz"), case_of(path))


@pytest.mark.parametrize("path", TRAINED, ids=label)
def test_a_saved_model_goes_on_learning(path):
    model, (angles, hands) = ArmModel.load(path), expected(path)
    for pose, hand in zip(angles, hands, strict=True):
        model.learn(pose, hand)
    while model.learner.refine():
        pass
    slack = min(20, 0.1 * np.abs(hands).max())  # some hands are in metres
    np.testing.assert_allclose(model.forward(angles), hands, atol=slack)


@pytest.mark.parametrize(
    ("name", "shows"),
    [
        ("auto_residual", lambda fit: fit.model.residual),
        ("auto_jitter", lambda fit: fit.jitter.any() and fit.recent.samples),
        ("auto_after_a_change", lambda fit: fit.legacy.samples),
        ("auto_wrapped", lambda fit: fit.model.wear.spans.max() > 4),
        ("auto_in_space", lambda fit: len(fit.model.geometry.structure.ripples)),
        ("physical_coupled", lambda fit: fit.model.geometry.structure.coupling.rules()),
        ("auto_prismatic", lambda fit: fit.model.wear.slides.any()),
        ("auto_loaded_play", lambda fit: fit.model.play.friction),
        ("auto_breakpoints", lambda fit: len(fit.model.breakpoints.joint_of) > 1),
        ("auto_wide_drifting_backlash", lambda fit: fit.discrepancy.inflation > 1),
    ],
)
def test_a_saved_model_has_what_it_is_kept_for(name, shows):
    assert shows(ArmModel.load(min(FOLDER.glob(f"*/{name}.npz"))).learner.fitted)


@pytest.mark.parametrize("saved", sorted(FOLDER.glob("version_*/state_dir")), ids=label)
def test_a_state_dir_opens_whole_and_its_model_reaches_blind(saved, tmp_path):
    case, folder = case_of(saved), shutil.copytree(saved, tmp_path / "state")
    run = run_log.read_run(run_log.find_run(folder))
    for rows, (count, last) in zip(run[:3], case["log"], strict=True):
        assert (len(rows), list(rows[-1])[: len(last)]) == (count, last)
    assert_answers_as_it_did(run.model, case)
    assert [ArmModel.load(path).samples > 0 for path in (folder / "kept").iterdir()] == [True]
    rig = state_dir_rig()
    keeper = Keeper(rig.loop.settings, folder, None)
    rig.loop = keeper.start()
    assert_answers_as_it_did(rig.loop.model, case)
    assert list(rig.loop.study.accuracy)[:3] == case["accuracy"]
    assert rig.run_until("ready", 1)
    rig.change(lights=False)
    assert rig.reach(rig.targets(1, seed=1)[0]) < 2
    keeper.close(rig.loop)
    assert not keeper.take_problems()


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
