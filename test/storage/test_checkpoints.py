import errno
import io
import json
import os
import pickle
import stat
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from arm_learning import ArmModel, InputError
from arm_learning.storage import checkpoints
from command_line import arm_rows


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A model, and its file's bytes."""
    arm, rows = arm_rows(60)
    model = ArmModel(arm.limits, method="trig", degree=1)
    model.fit(rows[:, :2], rows[:, 2:])
    path = tmp_path_factory.mktemp("saved") / "model"
    model.save(path)
    return model, path.read_bytes()


def rewritten(data, path, change):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    header = json.loads(members["header.json"])
    change(header, members)
    members["header.json"] = json.dumps(header)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return path


def test_a_state_comes_back_whole_from_exactly_the_path_given(tmp_path):
    state = {"grid": np.arange(6.0).reshape(2, 3).T, "more": [{"n": np.int64(2**60)}, np.nan, None]}
    checkpoints.save(tmp_path / "new" / "arm.model", state, {"ready": True})
    assert os.listdir(tmp_path / "new") == ["arm.model"]
    loaded, extras = checkpoints.load_with_extras(tmp_path / "new" / "arm.model", dict)
    np.testing.assert_equal(loaded, state)
    assert extras == {"ready": True}
    assert loaded["grid"].flags.writeable


def test_a_failed_save_leaves_the_old_model_and_no_litter(tmp_path, saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = tmp_path / "model.npz"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="model.npz: the disk is full"):
        saved[0].save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


def test_saving_keeps_a_link_and_the_file_s_mode(tmp_path, saved):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(0o600)
    link.symlink_to(real)
    saved[0].save(link)
    assert link.is_symlink()
    assert (real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (saved[1], 0o600)


def test_every_truncation_is_named(tmp_path, saved):
    for length in [0, 1, 2, *range(30, len(saved[1]), 97), len(saved[1]) - 1]:
        (tmp_path / "cut").write_bytes(saved[1][:length])
        with pytest.raises(InputError, match="truncated"):
            ArmModel.load(tmp_path / "cut")


def test_a_newer_format_is_named(tmp_path, saved):
    path = rewritten(saved[1], tmp_path / "m", lambda header, _: header.update(version=99, state=0))
    with pytest.raises(InputError, match="newer arm_learning, in format version 99"):
        ArmModel.load(path)


def test_foreign_files_are_named_and_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "sprung"), "w")

    (tmp_path / "a").write_bytes(pickle.dumps(Trap()))
    (tmp_path / "b").write_text("theta1,theta2,x,y\n")
    np.savez(tmp_path / "c.npz", state=np.array([Trap()]))
    for name in ("a", "b", "c.npz"):
        with pytest.raises(InputError, match="not an arm_learning model"):
            ArmModel.load(tmp_path / name)
    assert not (tmp_path / "sprung").exists()
    with pytest.raises(InputError, match="No such file"):
        ArmModel.load(tmp_path / "missing")


@pytest.mark.parametrize(
    "change",
    [
        lambda header, _: header["state"]["options"].update(method="linear"),
        lambda _, members: members.update({"0.npy": members["0.npy"][:-8] + bytes(8)}),
        lambda _, members: members.update({"0.npy": members["1.npy"], "1.npy": members["0.npy"]}),
    ],
)
def test_an_edited_archive_is_refused(tmp_path, saved, change):
    with pytest.raises(InputError, match="checksum"):
        ArmModel.load(rewritten(saved[1], tmp_path / "m", change))


def test_sizes_past_the_limit_are_refused_before_they_are_read(tmp_path, saved, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_BYTES", 2**20)
    bomb = rewritten(saved[1], tmp_path / "bomb", lambda _, m: m.update({"0.npy": bytes(2**21)}))
    assert bomb.stat().st_size < 2**20
    with pytest.raises(InputError, match="too large"):
        ArmModel.load(bomb)
    with pytest.raises(InputError, match="too large"):
        checkpoints.save(tmp_path / "big", {"a": np.zeros(2**18)})


@settings(max_examples=200)
@given(st.lists(st.tuples(st.floats(0, 1, exclude_max=True), st.integers(0, 255)), max_size=4))
def test_changed_bytes_give_the_same_model_or_an_input_error(tmp_path_factory, saved, changes):
    data, path = bytearray(saved[1]), tmp_path_factory.getbasetemp() / "changed"
    for place, value in changes:
        data[int(place * len(data))] = value
    path.write_bytes(data)
    try:
        model = ArmModel.load(path)
    except InputError:
        return
    np.testing.assert_allclose(model.forward([0.3, 0.4]), saved[0].forward([0.3, 0.4]))
