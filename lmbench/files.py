"""The files that lmbench writes: whole or not at all, and read back with their version checked."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec

from lmbench.errors import InputError, file_errors

T = TypeVar("T")


def check_writable(path: Path) -> None:
    """Refuse, before the work starts, a place that `replacing` could not write."""
    with file_errors(path), tempfile.TemporaryFile(dir=path.resolve().parent):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: not a regular file")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, a file or a folder, that takes the place of `path` once whole."""
    target = path.resolve()
    with (
        file_errors(path),
        tempfile.TemporaryDirectory(prefix=".lmbench-", dir=target.parent) as scratch,
    ):
        draft, old = Path(scratch, target.name), Path(scratch, f"{target.name}.old")
        yield draft
        for file in draft.iterdir() if draft.is_dir() else [draft]:
            with file.open("r+b") as written:
                os.fsync(written)
        if target.exists():
            shutil.copymode(target, draft)
        if draft.is_dir() and target.is_dir():  # A rename cannot replace a folder with files.
            target.rename(old)
        try:
            draft.replace(target)
        finally:
            if old.exists() and not target.exists():
                old.rename(target)


def read_versioned(path: Path, kind: type[T], key: str, newest: int, what: str) -> T:
    """A JSON document whose `key` holds its format version."""
    try:
        with file_errors(path):
            document = msgspec.json.decode(path.read_text("utf-8-sig"), type=dict)
        version = document.get(key)
        if isinstance(version, int) and version > newest:
            raise InputError(
                f"{path}: {key} {version} comes from a newer lmbench; this one reads up to {newest}"
            )
        return msgspec.convert(document, kind, strict=False)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path}: damaged, or not {what} ({error})") from None
