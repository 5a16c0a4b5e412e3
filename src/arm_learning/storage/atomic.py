"""Writes a file so that a crash or a full disk leaves the old contents or the new, never a part."""

import contextlib
import errno
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from arm_learning.errors import InputError

PathLike = str | os.PathLike[str]

_UNFINISHED = ".unfinished"
_CAUSES = {
    errno.ENOSPC: "the disk is full",
    errno.EDQUOT: "the disk quota is used up",
    errno.EROFS: "the folder is read-only",
    errno.EACCES: "the folder or file is read-only for this user",
    errno.EISDIR: "it is a folder; name a file",
    errno.EEXIST: "a file is in the place of a folder",
    errno.ENOTDIR: "a file is in the place of a folder",
}


def cannot_write(path: PathLike, error: OSError) -> InputError:
    cause = _CAUSES.get(error.errno or 0) or error.strerror or str(error)
    return InputError(f"cannot write {path}: {cause}")


@contextlib.contextmanager
def replacing(path: PathLike) -> Iterator[BinaryIO]:
    """A file that takes the place of `path`, flushed to the disk, when the block ends well."""
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            with open(path, "wb") as stream:  # a pipe or /dev/null must not be replaced
                yield stream
            return
        target = Path(os.path.realpath(path))
        if target.exists() and not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, "read-only")
        target.parent.mkdir(parents=True, exist_ok=True)
        draft = target.with_name(f".{secrets.token_hex(6)}{_UNFINISHED}")
        try:
            with open(draft, "xb") as file:
                if target.exists():
                    with contextlib.suppress(OSError):  # FAT has no modes
                        shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, target)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()
        sync_folder(target.parent)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise cannot_write(path, error) from error


def sync_folder(folder: Path) -> None:
    """Make a rename in `folder` survive a power cut, where the file system can."""
    with contextlib.suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def remove_unfinished(folder: Path) -> None:
    """Delete the drafts that killed writers left. Only the folder's sole writer may call this."""
    for draft in folder.glob(f".*{_UNFINISHED}"):
        draft.unlink(missing_ok=True)


def refuse_overwriting(output: PathLike | None, *inputs: PathLike) -> None:
    """Refuse an output that is, under any name, one of `inputs` or a file of an input folder."""
    if output is None or not os.path.isfile(output):
        return
    for source in map(Path, inputs):
        for file in source.iterdir() if source.is_dir() else [source]:
            if file.exists() and file.samefile(output):
                raise InputError(f"{output} would overwrite the input {file}; choose another name")


def unused_path(path: Path) -> Path:
    """`path`, or if that is taken, the first free one of `name-2.ext`, `name-3.ext` and so on."""
    candidate, number = path, 1
    while os.path.lexists(candidate):
        number += 1
        candidate = path.with_name(f"{path.stem}-{number}{path.suffix}")
    return candidate
