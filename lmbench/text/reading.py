"""Reading text files: plain or compressed, one file or a folder."""

import io
import re
import unicodedata
from collections.abc import Collection, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from lmbench.errors import InputError, file_errors, log
from lmbench.text.compression import open_bytes, suffix

MAX_LINE = 1_000_000
"""Characters in one line of a file that is not running text."""
FIRST_BLOCK, LARGEST_BLOCK = 2**20, 2**23

# What is left of bytes that are not UTF-8, and the NULs of UTF-16.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_ADVICE = (
    "save it as UTF-8 or, for a corpus or table, name its encoding "
    "(--encoding NAME; in a task, encoding=NAME)"
)
# The first bytes of files that no choice of encoding would make text, as they are read here.
_SIGNATURES = {
    "\x1f\udc8b": "gzip data; unpack it, or end its name in .gz",
    "BZh": "bzip2 data; unpack it, or end its name in .bz2",
    "\udcfd7zXZ": "xz data; unpack it, or end its name in .xz",
    "(\udcb5/\udcfd": "Zstandard data; unpack it",
    "PK\x03\x04": "a zip archive or an Office document; unpack it, or save it as plain text",
}


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """The file itself, or the visible files of these kinds anywhere below a folder."""
    if not path.is_dir():
        return [path]
    every = (file for file in sorted(path.rglob("*")) if not file.is_dir())
    visible = [file for file in every if not _is_hidden(file.relative_to(path))]
    files = [file for file in visible if suffix(file) in suffixes]
    kinds = ", ".join(suffixes)
    if not files:
        raise InputError(f"{path}: the folder holds no {kinds} files")
    if others := [file for file in visible if suffix(file) not in suffixes]:
        message = "%s: only %s files are read, not %s (%d in all)"
        log.warning(message, path, kinds, others[0].name, len(others))
    return files


def _is_hidden(path: Path) -> bool:
    """Office marks an open document with a file whose name starts with `~$`."""
    return any(part.startswith((".", "~$")) for part in path.parts)


def read_lines(
    path: Path, encoding: str | None = None, *, compose: bool = True, any_length: bool = False
) -> Iterator[str]:
    """Each line, with its newline. With `compose`, accents are composed (NFC)."""
    name = encoding or "UTF-8"
    try:
        with file_errors(path), open_bytes(path, "rb") as raw:
            file = io.TextIOWrapper(raw, encoding or "utf-8-sig", "surrogateescape")
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE and not line.endswith("\n") and "\0" not in line:
                    if not any_length:
                        raise InputError(
                            f"{path}:{number}: a line may hold {MAX_LINE:,} characters; "
                            "only a plain text file may have longer ones"
                        )
                    line += file.readline()
                if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                    raise InputError(f"{path}:{number}: not {name} text, as it holds {_why(line)}")
                yield unicodedata.normalize("NFC", line) if compose else line
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as {name} ({error})") from None


def read_blocks(path: Path) -> Iterator[tuple[int, bytes]]:
    """A file in blocks of whole lines, each with the number of its first line.

    The bytes are not decoded. Where they prove not to be text, `require_text` says why.
    """
    number = 1
    size = FIRST_BLOCK
    with file_errors(path), open_bytes(path, "rb") as file:
        while block := file.read(size) + file.readline(MAX_LINE):
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            is_cut_in_long_line = len(block) - block.rfind(b"\n") > MAX_LINE
            if is_cut_in_long_line or b"\0" in block:
                require_text(path)
            yield number, block
            number += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            size = min(4 * size, LARGEST_BLOCK)


def require_text(path: Path) -> None:
    """Raise the error that names the first line which is not UTF-8 text, if there is one."""
    for _ in read_lines(path):
        pass


def _why(line: str) -> str:
    """What a line holds in place of text, and what to do about it."""
    for signature, description in _SIGNATURES.items():
        if line.startswith(signature):
            return description
    cause = "a NUL character" if "\0" in line else "bytes of another encoding"
    return f"{cause}; {_ADVICE}"


def cell_text(value: object) -> str:
    """A value from JSON or a workbook, as trimmed text with its accents composed."""
    if type(value) is str and value.isascii():
        return value.strip()
    if type(value) is bool:
        return str(value)
    text = "" if value is None or isinstance(value, list | dict) else str(value)
    text.encode()  # JSON can spell half a surrogate pair, which is not text.
    return unicodedata.normalize("NFC", text.strip())
