"""The marks of the format, and all that comes before the first n-gram."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import cast, get_args

from lmbench.api import InputError, unknown
from lmbench.text import Split, read_lines
from lmbench_models.ngram.model import MAX_ORDER

START_MARK, END_MARK = "<s>", "</s>"
NEVER = -99
"""The log-probability by which the format means zero."""
SPLIT_COMMENT = "# lmbench --split "
"""KenLM allows comments before the header, and other toolkits any text."""
OTHER_FORMATS = {
    "mmap lm http://kheafield.com": "a KenLM binary; name the ARPA file that it was built from",
    "iARPA": "IRSTLM's iARPA; convert it with compile-lm --text=yes",
    "blmt": "an IRSTLM binary; convert it with compile-lm --text=yes",
}
"""By the start of their first line."""

_Lines = Iterator[tuple[int, str]]


@dataclass(frozen=True)
class Header:
    sizes: list[int]
    """How many n-grams each order has."""
    split: Split | None
    lines: int
    """How many lines of the file come before the first unigram."""


def _lines(path: Path) -> _Lines:
    numbered = enumerate((line.strip(" \t\n") for line in read_lines(path, compose=False)), 1)
    return (entry for entry in numbered if entry[1])


def _preamble(path: Path, lines: _Lines) -> Split | None:
    """The split that the file records. It reads up to the header."""
    split = None
    for number, line in islice(lines, 1000):
        if line == "\\data\\":
            return split
        for start, description in OTHER_FORMATS.items():
            if line.startswith(start):
                raise InputError(f"{path}:{number}: not an ARPA file, but {description}")
        if line.startswith(SPLIT_COMMENT):
            split = cast(Split, line.removeprefix(SPLIT_COMMENT))
            if split not in get_args(Split):
                raise InputError(f"{path}:{number}: {unknown('split', split, get_args(Split))}")
    raise InputError(f"{path}:1: not an ARPA file: there is no \\data\\ line")


def read_header(path: Path) -> Header:
    lines = _lines(path)
    split = _preamble(path, lines)
    sizes: list[int] = []
    number = 1
    for number, line in lines:
        if line == "\\1-grams:" and sizes:
            return Header(sizes, split, number)
        if not (match := re.fullmatch(rf"ngram\s+{len(sizes) + 1}\s*=\s*([0-9]{{1,18}})", line)):
            raise InputError(
                f"{path}:{number}: expected ngram {len(sizes) + 1}=COUNT or \\1-grams:"
            )
        if len(sizes) == MAX_ORDER:
            raise InputError(f"{path}:{number}: the order may be at most {MAX_ORDER}")
        sizes.append(int(match[1]))
    raise InputError(f"{path}:{number}: the file ends within its header")
