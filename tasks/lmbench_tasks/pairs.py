"""Minimal pairs from the user's own files."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from pathlib import Path

from lmbench.api import (
    ALL,
    Episode,
    InputError,
    Setting,
    Slice,
    TaskSpec,
    hookimpl,
    option,
    required,
)
from lmbench.kinds import Pair, Pairs
from lmbench.text import TABLE_SUFFIXES, Record, check_labels, files_in, read_records, uncompressed

GOOD = ("sentence_good", "good", "good_sentence", "grammatical", "acceptable")
BAD = ("sentence_bad", "bad", "bad_sentence", "ungrammatical", "unacceptable")
PARADIGM = ("paradigm", "uid")


@dataclass(frozen=True)
class Options:
    path: Path = required("a JSONL, CSV, TSV or XLSX file of pairs, or a folder of them")
    good: str | None = option(None, "the column of acceptable sentences (sentence_good, good)")
    bad: str | None = option(None, "the column of unacceptable sentences (sentence_bad, bad)")
    paradigm: str | None = option(None, "the column to slice by (paradigm, UID, the file's name)")
    sheet: str | None = option(None, "the sheet of a workbook (the one that has the columns)")
    encoding: str | None = option(None, "the files' encoding, such as cp1252 or gbk (UTF-8)")


def read_pairs(options: Options) -> Iterator[tuple[str, Record]]:
    """Each row with its paradigm."""
    needed = {
        "good": [options.good] if options.good else GOOD,
        "bad": [options.bad] if options.bad else BAD,
    } | ({"paradigm": [options.paradigm]} if options.paradigm else {})
    optional = {"paradigm": PARADIGM, "phenomenon": ["linguistics_term"]}
    hint = "name the columns with pairs:PATH,good=NAME,bad=NAME"
    for file in files_in(options.path, TABLE_SUFFIXES):
        name = file.relative_to(options.path) if options.path.is_dir() else Path(file.name)
        stem = uncompressed(name).with_suffix("").as_posix()
        records = read_records(
            file, needed, optional, hint=hint, encoding=options.encoding, sheet=options.sheet
        )
        _refuse_headings(records)
        for record in records:
            yield record["paradigm"] or stem, record


def _refuse_headings(records: Sequence[Record]) -> None:
    """Merged cells, saved as CSV, leave each label on the first row of its group alone."""
    labels = [record["paradigm"] for record in records if record["paradigm"]]
    gaps = [row for above, row in pairwise(records) if above["paradigm"] and not row["paradigm"]]
    if len(gaps) > 1 and len(set(labels)) == len(labels):
        file, line = gaps[0].place
        raise InputError(
            f"{file}:{line}: the paradigm is empty, and {labels[0]!r} and the others each stand "
            "once, like headings; repeat each label in all of its rows"
        )


def episodes(options: Options, setting: Setting) -> list[Episode]:
    slices = cache(lambda paradigm: (ALL, Slice.of(paradigm=paradigm)))
    rows = list(read_pairs(options))
    check_labels("paradigm", ((name, row.place) for name, row in rows))
    pairs = [Pair(row["good"], row["bad"], slices(name), row.place) for name, row in rows]
    return [Episode([Pairs(pairs, setting.split)])]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Your own minimal pairs: is the acceptable sentence the likelier one?"
    return [TaskSpec("pairs", 1, summary, Options, episodes, generated=False)]
