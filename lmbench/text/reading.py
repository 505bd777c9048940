"""Reading text files: plain or gzipped, one file or a folder."""

import gzip
import re
import unicodedata
import zlib
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal

from lmbench.errors import InputError, file_errors, log
from lmbench.settings import Split
from lmbench.text.words import Texts

MAX_LINE = 1_000_000
"""Characters in one line."""

# What is left of bytes that are not UTF-8, and the NULs of UTF-16.
_NOT_TEXT = re.compile("[\0\udc80-\udcff]")
_ADVICE = (
    "save it as UTF-8 or, for a corpus or table, name its encoding "
    "(--encoding NAME; in a task, encoding=NAME)"
)

TextUnit = Literal["line", "paragraph", "file"]
"""What counts as one text of a corpus. Blank lines part paragraphs."""


def suffix(path: Path) -> str:
    """The ending that says what a file holds, under any compression."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def files_in(path: Path, suffixes: Collection[str]) -> list[Path]:
    """The file itself, or the visible files of these kinds anywhere below a folder."""
    if not path.is_dir():
        return [path]
    visible = [
        file
        for file in sorted(path.rglob("*"))
        if not file.is_dir()
        and not any(part.startswith((".", "~$")) for part in file.relative_to(path).parts)
    ]
    files, kinds = [file for file in visible if suffix(file) in suffixes], ", ".join(suffixes)
    if not files:
        raise InputError(f"{path}: the folder holds no {kinds} files")
    if others := [file for file in visible if suffix(file) not in suffixes]:
        log.warning(
            "%s: only %s files are read, not %s (%d in all)",
            path,
            kinds,
            others[0].name,
            len(others),
        )
    return files


def read_lines(path: Path, encoding: str | None = None, *, compose: bool = True) -> Iterator[str]:
    """Each line, with its newline. With `compose`, accents are composed (NFC)."""
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    number, name = 0, encoding or "UTF-8"
    try:
        with (
            file_errors(path),
            opener(path, "rt", encoding=encoding or "utf-8-sig", errors="surrogateescape") as file,
        ):
            for number, line in enumerate(iter(partial(file.readline, MAX_LINE + 2), ""), 1):
                if len(line) > MAX_LINE + line.endswith("\n"):
                    raise InputError(f"{path}:{number}: a line may hold {MAX_LINE:,} characters")
                if "\0" in line or (not line.isascii() and _NOT_TEXT.search(line)):
                    cause = "a NUL character" if "\0" in line else "bytes of another encoding"
                    raise InputError(
                        f"{path}:{number}: not {name} text, as it holds {cause}; {_ADVICE}"
                    )
                yield unicodedata.normalize("NFC", line) if compose else line
    except (LookupError, UnicodeError) as error:
        raise InputError(f"{path}: cannot be read as {name} ({error})") from None
    except (EOFError, zlib.error) as error:
        raise InputError(f"{path}:{number + 1}: damaged gzip data ({error})") from None


def read_corpus(
    path: Path, split: Split, encoding: str | None = None, *, unit: TextUnit = "line"
) -> Texts:
    """A file or a folder of `.txt` files. Each text gains an end word."""
    files = (read_lines(file, encoding) for file in files_in(path, [".txt"]))
    parts = (text for lines in files for text in _texts(lines, unit))
    texts = Texts.split(filter(None, map(str.strip, parts)), split, end=True)
    if not len(texts):
        raise InputError(f"{path}:1: there is no text")
    return texts


def _texts(lines: Iterable[str], unit: TextUnit) -> Iterable[str]:
    if unit == "paragraph":
        return (" ".join(group) for _, group in groupby(map(str.strip, lines), bool))
    return ["".join(lines)] if unit == "file" else lines
