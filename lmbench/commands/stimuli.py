"""What `lmbench score` is given: texts, a file of lines, or a table."""

import os
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from statistics import fmean
from typing import Any

from lmbench.commands.units import JoinedRows, SingleWords
from lmbench.errors import InputError
from lmbench.text import (
    TABLE_SUFFIXES,
    Frame,
    Joined,
    Record,
    Split,
    Texts,
    groups_of_rows,
    read_records,
    read_texts,
    role_columns,
    suffix,
)

SENTENCE_COLUMNS = ("text", "sentence", "stimulus")
WORD_COLUMNS = ("word", "token")
FILE_SUFFIXES = (*TABLE_SUFFIXES, ".txt")
SAMPLE = 200
"""The first rows or lines, which show what kind of file it is."""
WORD_WIDTH = 10
"""Words are shorter than this on average. A Chinese character counts three times."""


@dataclass(frozen=True)
class TableLayout:
    """How the texts stand in a table."""

    column: str | None = None
    group: Sequence[str] = ()
    order: str | None = None
    join: str | None = None
    alone: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        if not self.group and (self.order or self.join is not None):
            raise InputError("--order and --join need --group")
        if self.group and self.alone:
            raise InputError("give --group or --alone, not both")

    @property
    def names_a_table(self) -> bool:
        return bool(self.column or self.group or self.sheet)


@dataclass(frozen=True, eq=False)
class Stimuli:
    texts: Texts
    units: SingleWords | JoinedRows
    cells: Sequence[Mapping[str, str]] = ()
    """For each row of a table, its other cells or, if rows are joined, all of them."""
    group_columns: Sequence[str] = ()

    @property
    def grouped(self) -> bool:
        return isinstance(self.units, JoinedRows)

    def cells_of_text(self, number: int, units: Sequence[int]) -> Mapping[str, str]:
        if self.grouped:
            return {name: self.cells[units[0]][name] for name in self.group_columns}
        return self.cells[number] if self.cells else {}


def read_stimuli(source: Any, layout: TableLayout, split: Split, encoding: str | None) -> Stimuli:
    if Frame.is_one(source):
        return _table(Frame.of(source), layout, split, encoding)
    if isinstance(source, Path) and (layout.names_a_table or suffix(source) in TABLE_SUFFIXES):
        return _table(source, layout, split, encoding)
    if layout.names_a_table:
        raise InputError("column, group and sheet need a table: give a data frame or a Path")
    lines = _lines(source, encoding) if isinstance(source, Path) else _given(source)
    texts = Texts.split(lines, split)
    return Stimuli(texts, SingleWords(texts))


def _given(texts: str | Iterable[str]) -> list[str]:
    if isinstance(texts, str) and texts.lower().endswith(FILE_SUFFIXES) and os.path.isfile(texts):  # noqa: PTH113
        raise InputError(f"{texts} names a file: give Path({texts!r}), or [{texts!r}] as a text")
    if isinstance(texts, Mapping):
        raise InputError("a mapping is not a list of texts: give a list, or a data frame")
    listed = [texts] if isinstance(texts, str) else list(texts)
    for number, text in enumerate(listed or [""], 1):
        if not isinstance(text, str) or not text.strip():
            raise InputError(f"text {number} is {text!r}; each text must hold a word")
    return [unicodedata.normalize("NFC", text) for text in listed]


def _lines(path: Path, encoding: str | None) -> Iterator[str]:
    lines = (text for _, text in read_texts(path, encoding))
    first = list(islice(lines, SAMPLE))
    if not first:
        raise InputError(f"{path}:1: there is no text")
    if len(first) > 1 and all("\t" in line for line in first):
        raise InputError(f"{path}:1: it looks like a table; name its column of texts with --column")
    return chain(first, lines)


def _table(
    source: Path | Frame, layout: TableLayout, split: Split, encoding: str | None
) -> Stimuli:
    usual = (*SENTENCE_COLUMNS, *WORD_COLUMNS)
    if layout.group:  # A table of words often has each one's sentence too.
        usual = (*WORD_COLUMNS, *SENTENCE_COLUMNS)
    group_roles = role_columns("group", layout.group)
    needed = {"text": [layout.column] if layout.column else usual, **group_roles}
    if layout.order:
        needed["order"] = [layout.order]
    records = read_records(
        source,
        needed,
        hint="name the column with --column",
        encoding=encoding,
        sheet=layout.sheet,
        may_be_empty=["text"] if layout.group else [],
    )
    cells = [record["text"] for record in records]
    if not layout.group:
        if not layout.alone:
            _refuse_single_words(records[:SAMPLE])
        texts = Texts.split(cells, split)
        return Stimuli(texts, SingleWords(texts), [record.others("text") for record in records])

    groups = groups_of_rows(records, "text", "name the column of positions with --order")
    for rows in groups:
        if not any(cells[row] for row in rows):
            raise records[rows[0]].error("the group that starts here has no text")
    join = " " if layout.join is None else layout.join
    joined = Joined.of(cells, groups, join, split)
    names = [records[0].columns[role] for role in group_roles]
    units = JoinedRows(joined, groups, join)
    return Stimuli(joined.texts, units, [record.cells for record in records], names)


def _refuse_single_words(records: Sequence[Record]) -> None:
    """Sentences in Chinese or Thai have no spaces either, but they are longer."""
    cells = [record["text"] for record in records]
    spaced = fmean(len(cell.split()) > 1 for cell in cells)
    if len(cells) > 1 and spaced < 0.1 and fmean(map(_width, cells)) < WORD_WIDTH:
        raise records[0].error(
            f"the rows of {records[0].columns['text']!r} are single words. Give --group COLUMN to "
            "score each after the rows before it, or --alone to score each with no context"
        )


def _width(text: str) -> int:
    return sum(3 if unicodedata.east_asian_width(character) == "W" else 1 for character in text)
