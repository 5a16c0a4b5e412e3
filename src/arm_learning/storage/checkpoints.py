"""Saved models: a NumPy .npz archive of numeric arrays and one JSON header. There is no pickle.

The header holds the format's name and version, a checksum, and the tree of a model's state, in
which `{"$array": 3}` stands for the member `3.npy`.
"""

import hashlib
import io
import json
import math
import os
import zipfile
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from arm_learning.errors import InputError
from arm_learning.storage.atomic import PathLike, replacing

FORMAT = "arm_learning model"
VERSION = 2
MAX_BYTES = 256 * 2**20
MAX_HEADER_BYTES = 16 * 2**20
MAX_ARRAYS = 10_000

_HEADER = "header.json"
_ARRAY = "$array"
_NUMERIC_KINDS = "biufc"

Tree = dict[str, Any]
T = TypeVar("T")


def save(path: PathLike, state: Tree, extras: Tree | None = None) -> None:
    """Write `state`, and the `extras` that its owner keeps beside it, at exactly `path`."""
    members: list[bytes] = []
    contents = _packed({"state": state, "extras": extras or {}}, members)
    header = json.dumps(
        {"format": FORMAT, "version": VERSION, "sha256": _digest(contents, members), **contents}
    ).encode()
    _check_size(path, len(header), [len(member) for member in members])
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo's date is fixed, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_HEADER), header)
        for number, member in enumerate(members):
            archive.writestr(zipfile.ZipInfo(f"{number}.npy"), member)


def load(path: PathLike, build: Callable[[Tree], T]) -> T:
    """`build(state)` for the state saved at `path`. Every fault is an `InputError`."""
    return load_with_extras(path, build)[0]


def load_with_extras(path: PathLike, build: Callable[[Tree], T]) -> tuple[T, Tree]:
    contents = _read(path)
    try:
        return build(contents["state"]), dict(contents["extras"])
    except Exception as error:  # a learner may fail in any way on a state that it did not write
        cause = error if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        raise InputError(f"{path} does not hold a usable model ({cause})") from error


def _read(path: PathLike) -> Tree:
    try:
        with open(path, "rb") as file:
            _check_size(path, 0, [os.fstat(file.fileno()).st_size])
            start = file.read(2)
            if not start:
                raise InputError(f"{path} is empty: the saved model was truncated")
            if not b"PK".startswith(start):
                raise _foreign(path)
            try:
                with zipfile.ZipFile(file) as archive:
                    return _read_archive(path, archive)
            except InputError:
                raise
            except (
                Exception
            ) as error:  # zipfile, zlib, json and NumPy each have errors of their own
                raise InputError(f"{path} is truncated or damaged ({error})") from error
    except OSError as error:
        raise InputError(f"cannot read the model {path}: {error.strerror}") from error


def _read_archive(path: PathLike, archive: zipfile.ZipFile) -> Tree:
    sizes = {member.filename: member.file_size for member in archive.infolist()}
    if _HEADER not in sizes:
        raise _foreign(path)
    _check_size(path, sizes.pop(_HEADER), list(sizes.values()))
    header = json.loads(_member(archive, _HEADER))
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _foreign(path)
    if header["version"] > VERSION:
        raise InputError(
            f"{path} was saved by a newer arm_learning, in format version {header['version']}; "
            f"this one reads up to version {VERSION}. Upgrade arm_learning to open it"
        )
    members = [_member(archive, f"{number}.npy") for number in range(len(sizes))]
    contents = {"state": header["state"], "extras": header["extras"]}
    if header["version"] not in range(1, VERSION + 1) or header["sha256"] != _digest(
        contents, members
    ):
        raise ValueError("its contents do not match its checksum")
    contents = _unpacked(contents, dict(enumerate(members)))
    if header["version"] == 1:
        _from_version_1(contents["state"])
    return contents


def _from_version_1(state: Tree) -> None:
    """Its physical models have no loaded play and no breakpoints, and state no discrepancy."""
    if fit := state.get("learner", {}).get("fit"):
        fit["model"].update(play=None, breakpoints=[])
        fit["discrepancy"] = {"joints": np.zeros(len(state["limits"])), "inflation": 1.0}


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    entry = archive.getinfo(name)
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("unknown compression")
    with archive.open(entry) as member:
        return member.read(entry.file_size)  # so that a false size cannot inflate past the limit


def _foreign(path: PathLike) -> InputError:
    return InputError(f"{path} is not an arm_learning model; `arm-learning fit --out` writes one")


def _check_size(path: PathLike, header: int, arrays: list[int]) -> None:
    if header > MAX_HEADER_BYTES or header + sum(arrays) > MAX_BYTES or len(arrays) > MAX_ARRAYS:
        raise InputError(
            f"{path} is too large for a model: the limits are {MAX_BYTES >> 20} MB in all, "
            f"{MAX_HEADER_BYTES >> 20} MB of header and {MAX_ARRAYS} arrays"
        )


def _digest(contents: Tree, members: list[bytes]) -> str:
    digest = hashlib.sha256(json.dumps(contents).encode())
    for member in members:
        digest.update(member)
    return digest.hexdigest()


def _packed(node: Any, members: list[bytes]) -> Any:
    """`node` as JSON values, with each array moved to `members`."""
    if isinstance(node, np.ndarray):
        if node.dtype.kind not in _NUMERIC_KINDS:
            raise TypeError(f"a state's arrays must be numeric, not {node.dtype}")
        member = io.BytesIO()
        np.lib.format.write_array(member, node, version=(1, 0), allow_pickle=False)
        members.append(member.getvalue())
        return {_ARRAY: len(members) - 1}
    if isinstance(node, Mapping):
        if not all(isinstance(key, str) and key != _ARRAY for key in node):
            raise TypeError(f"a state's keys must be text, not {list(node)}")
        return {key: _packed(value, members) for key, value in node.items()}
    if isinstance(node, list | tuple):
        return [_packed(item, members) for item in node]
    return node.item() if isinstance(node, np.generic) else node


def _unpacked(node: Any, members: dict[int, bytes]) -> Any:
    if isinstance(node, dict):
        if _ARRAY in node:
            return _array(members.pop(node[_ARRAY]))  # each only once, which bounds the memory
        return {key: _unpacked(value, members) for key, value in node.items()}
    if isinstance(node, list):
        return [_unpacked(item, members) for item in node]
    return node


def _array(member: bytes) -> np.ndarray:
    # NumPy allocates whatever shape an array claims before reading it, so check the claim first.
    file = io.BytesIO(member)
    np.lib.format.read_magic(file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(file)
    claimed = math.prod(shape) * dtype.itemsize
    if dtype.kind not in _NUMERIC_KINDS or claimed != len(member) - file.tell():
        raise ValueError("an array is not numeric, or not of the size that it states")
    file.seek(0)
    return np.lib.format.read_array(file, allow_pickle=False)
