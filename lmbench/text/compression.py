"""Compressed files, which are known by the endings of their names."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import BinaryIO, Literal

from lmbench.errors import InputError

MODULES = {".gz": "gzip", ".bz2": "bz2", ".xz": "lzma"}
"""Each is imported when it is needed, since Python can be built without the last two."""


def uncompressed(path: Path) -> Path:
    """The path without the ending that names a compression."""
    return path.with_suffix("") if path.suffix.lower() in MODULES else path


def suffix(path: Path) -> str:
    """The ending that says what a file holds, under any compression."""
    return uncompressed(path).suffix.lower()


@contextmanager
def open_bytes(path: Path, mode: Literal["rb", "wb"]) -> Iterator[BinaryIO]:
    """As `open`, through the compression that the name says."""
    name = MODULES.get(path.suffix.lower(), "io")
    module = import_module(name)
    damage = module.LZMAError if name == "lzma" else zlib.error
    try:
        with module.open(path, mode) as file:
            yield file
    except (EOFError, damage) as error:
        raise InputError(f"{path}: damaged {name} data ({error})") from None
