import errno
import os
import threading

import numpy as np
import pytest

from arm_learning import ArmModel, InputError
from arm_learning.storage import checkpoints
from arm_learning.storage.state_dir import StateDir


def state(samples):
    """The state of a model that can be told by its count of samples."""
    model = ArmModel([(-1, 1), (-1, 1)], method="linear")
    poses = np.random.default_rng(0).uniform(-1, 1, (samples, 2))
    model.fit(poses, poses)
    return model.state()


def kept(folder):
    return sorted(ArmModel.load(path).samples for path in (folder / "kept").iterdir())


@pytest.fixture
def store(tmp_path):
    store = StateDir(tmp_path)
    yield store
    store.close()


def test_the_next_run_resumes_and_saves_over_its_own_model(tmp_path):
    for run in (1, 2, 3):
        store = StateDir(tmp_path)
        loaded = store.load()
        assert (loaded and (loaded[0].samples, loaded[1])) == (
            None if run == 1 else (run + 9, {"run": run - 1})
        )
        store.save(state(run + 10), {"run": run})
        store.close()
        assert store.take_error() is None
    assert sorted(os.listdir(tmp_path)) == ["lock", "model.npz"]


def test_a_second_node_is_refused(tmp_path, store):
    with pytest.raises(InputError, match=f"in use by another learner .process {os.getpid()}"):
        StateDir(tmp_path)


def test_a_folder_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="a file is in the place of a folder"):
        StateDir(tmp_path / "file")
    tmp_path.chmod(0o500)
    if os.access(tmp_path, os.W_OK):  # root may write anywhere
        monkeypatch.setattr(os, "access", lambda *_: False)
    with pytest.raises(InputError, match="read-only"):
        StateDir(tmp_path)
    tmp_path.chmod(0o700)


def test_resets_keep_every_model(tmp_path, store):
    for samples in (11, 12, 13):
        store.save(state(samples))
        path = store.set_aside()
    store.close()
    assert kept(tmp_path) == [11, 12, 13]
    assert ArmModel.load(path).samples == 13
    assert not store.model_path.exists()


def test_a_model_that_was_never_loaded_is_not_overwritten(tmp_path, store):
    checkpoints.save(store.model_path, state(11))
    assert store.save(state(12)).result() is None
    assert kept(tmp_path) == [11]


@pytest.mark.parametrize("cause", ["truncated", "newer"])
def test_a_model_that_does_not_open_is_kept_and_named(tmp_path, store, monkeypatch, cause):
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "VERSION", checkpoints.VERSION + (cause == "newer"))
        checkpoints.save(store.model_path, state(11))
    if cause == "truncated":
        os.truncate(store.model_path, 500)
    before = store.model_path.read_bytes()
    assert store.load() is None
    store.save(state(12)).result()
    (path,) = (tmp_path / "kept").iterdir()
    message = store.take_error()
    assert cause in message.replace(str(tmp_path), "") and str(path) in message
    assert path.read_bytes() == before


def test_a_full_disk_is_reported_and_the_last_save_survives(store, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    store.save(state(11)).result()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        assert "the disk is full" in store.save(state(12)).result()
    assert "the disk is full" in store.take_error()
    assert ArmModel.load(store.model_path).samples == 11
    assert store.save(state(13)).result() is None


def test_a_state_that_would_not_open_does_not_replace_a_good_one(store):
    store.save(state(11)).result()
    assert "not saved" in store.save({**state(12), "learner": {}}).result()
    assert ArmModel.load(store.model_path).samples == 11


def test_a_stuck_disk_neither_blocks_the_caller_nor_builds_a_queue(store, monkeypatch):
    stuck, freed = threading.Event(), threading.Event()
    monkeypatch.setattr(os, "fsync", lambda _: (stuck.set(), freed.wait(30)))
    store.save(state(10))
    assert stuck.wait(30)
    saves = [store.save(state(samples)) for samples in range(11, 16)]
    freed.set()
    store.close()
    assert [save.cancelled() for save in saves] == [True] * 4 + [False]
    assert ArmModel.load(store.model_path).samples == 15
