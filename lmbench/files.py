"""The files that lmbench writes: whole or not at all, and read back with their version checked."""

import math
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from lmbench.errors import InputError, file_errors

T = TypeVar("T")

_NOT_FINITE = {math.inf: "Infinity", -math.inf: "-Infinity"}


def check_writable(path: Path) -> None:
    """Refuse, before the work starts, a place that `replacing` could not write."""
    with file_errors(path), tempfile.TemporaryFile(dir=path.resolve().parent):
        if path.exists() and not (path.is_file() or path.is_dir()):
            raise InputError(f"{path}: not a regular file")
        if path.exists() and not os.access(path, os.W_OK):
            raise InputError(f"{path}: it is read-only")


def check_replaceable(path: Path, mark: bytes, what: str) -> None:
    """Output replaces only earlier output of its kind, which has `mark` near its start."""
    check_writable(path)
    with file_errors(path), suppress(FileNotFoundError), path.open("rb") as file:
        start = file.read(100)
        if start.strip() and mark not in start:
            raise InputError(f"{path}: it exists and is not {what}; name another --out")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a draft to write, a file or a folder, that takes the place of `path` once whole."""
    target = path.resolve()
    with (
        file_errors(path),
        tempfile.TemporaryDirectory(prefix=".lmbench-", dir=target.parent) as scratch,
    ):
        draft = Path(scratch, target.name)
        old = Path(scratch, f"{target.name}.old")
        yield draft
        for file in filter(Path.is_file, [draft, *draft.rglob("*")]):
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


def to_json(document: object) -> str:
    """Strict JSON, in which values that are not finite are "Infinity", "-Infinity" and "NaN"."""
    plain = msgspec.to_builtins(document, enc_hook=lambda value: value.tolist())
    return msgspec.json.format(msgspec.json.encode(_strict(plain)), indent=1).decode() + "\n"


def _strict(value: object) -> object:
    if isinstance(value, float) and not math.isfinite(value):
        return _NOT_FINITE.get(value, "NaN")
    if isinstance(value, dict):
        return {key: _strict(member) for key, member in value.items()}
    if isinstance(value, (list, tuple)):
        return [_strict(member) for member in value]
    return value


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
