"""What `pairs` and `choices` share: their tables, contexts, slices and scores."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from lmbench.api import ALL, Episode, Setting, Slice, option, required
from lmbench.kinds import Choice, Choices, Score
from lmbench.text import (
    TABLE_SUFFIXES,
    Frame,
    Record,
    check_labels,
    files_in,
    read_records,
    role_columns,
    uncompressed,
)

PARADIGM = ("paradigm", "uid")
NO_CONTEXT = "none"

Row = tuple[str, Record]
"""A row with its paradigm."""


@dataclass(frozen=True)
class Options:
    path: Path = required("a JSONL, CSV, TSV or XLSX file, or a folder of them")
    paradigm: str | None = option(None, "the column to slice by (paradigm, UID, the file's name)")
    by: tuple[str, ...] | None = option(None, "columns to slice by instead, apart and crossed")
    context: str | None = option(None, "the column of text that comes first (context), or none")
    score: Score = option("sum", "what is compared; mean is per token, and slor needs --train")
    limit: int | None = option(None, "only the first so many items of each slice (all)", 1)
    header: bool = option(True, "the file names its columns; if not, they are 1, 2, ...")
    sheet: str | None = option(None, "the sheet of a workbook (the one that has the columns)")
    encoding: str | None = option(None, "the files' encoding, such as cp1252 or gbk (UTF-8)")


def sources(path: Path | Frame, suffixes: Sequence[str]) -> Iterator[tuple[str, Path | Frame]]:
    """Each table with its name, which is the paradigm of rows that give none."""
    if isinstance(path, Frame):
        yield str(path), path
        return
    for file in files_in(path, suffixes):
        name = file.relative_to(path) if path.is_dir() else Path(file.name)
        yield uncompressed(name).with_suffix("").as_posix(), file


def read_rows(
    options: Options,
    needed: Mapping[str, Sequence[str]],
    optional: Mapping[str, Sequence[str]],
    hint: str,
) -> Iterator[Row]:
    needed = {**needed, **role_columns("by", options.by or ())}
    optional = {**optional, "paradigm": PARADIGM}
    if options.paradigm:
        needed["paradigm"] = [options.paradigm]
    if options.context is None:
        optional["context"] = ["context"]
    elif options.context != NO_CONTEXT:
        needed["context"] = [options.context]
    suffixes = TABLE_SUFFIXES if options.header else (*TABLE_SUFFIXES, ".txt")
    for name, source in sources(options.path, suffixes):
        records = read_records(
            source,
            needed,
            optional,
            hint=hint,
            encoding=options.encoding,
            sheet=options.sheet,
            header=options.header,
            may_be_empty=["context"],
        )
        _refuse_headings(records)
        yield from ((record["paradigm"] or name, record) for record in records)


def _refuse_headings(records: Sequence[Record]) -> None:
    """Merged cells, saved as CSV, leave each label on the first row of its group alone."""
    labels = [record["paradigm"] for record in records if record["paradigm"]]
    gaps = [row for above, row in pairwise(records) if above["paradigm"] and not row["paradigm"]]
    if len(gaps) > 1 and len(set(labels)) == len(labels):
        raise gaps[0].error(
            f"the paradigm is empty, and {labels[0]!r} and the others each stand "
            "once, like headings; repeat each label in all of its rows"
        )


def slices_of(rows: Sequence[Row], options: Options) -> list[tuple[Slice, ...]]:
    """For each row: the whole, a slice for each column and, with several columns, their cell."""
    columns = {name: [record[f"by {name}"] for _, record in rows] for name in options.by or ()}
    if options.paradigm or not columns:
        columns = {"paradigm": [paradigm for paradigm, _ in rows], **columns}
    for name, labels in columns.items():
        check_labels(name, zip(labels, (record.place for _, record in rows), strict=True))

    @cache
    def slices(labels: tuple[str, ...]) -> tuple[Slice, ...]:
        named = tuple(zip(columns, labels, strict=True))
        apart = [Slice((label,)) for label in named]
        return (ALL, *apart, Slice(named)) if len(named) > 1 else (ALL, *apart)

    return list(map(slices, zip(*columns.values(), strict=True)))


def episodes(choices: Iterable[Choice], options: Options, setting: Setting) -> list[Episode]:
    if options.limit is not None:
        choices = _first(choices, options.limit)
    return [Episode([Choices(list(choices), setting.split, options.score, setting.train)])]


def _first(choices: Iterable[Choice], limit: int) -> Iterator[Choice]:
    seen: Counter[Slice] = Counter()
    for choice in choices:
        cell = choice.slices[-1]
        seen[cell] += 1
        if seen[cell] <= limit:
            yield choice
