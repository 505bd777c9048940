"""Reading times: does a model's surprisal predict how long people take over each word?"""

import string
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lmbench.api import Episode, InputError, Setting, TaskSpec, hookimpl, option, required
from lmbench.text import (
    Floats,
    Joined,
    Record,
    Texts,
    groups_of_rows,
    read_numbers,
    read_records,
    role_columns,
    split_words,
)
from lmbench_tasks.reading_times.items import BEYOND, GAIN, IN_ALL, ON_WORD, USED, ReadingTimes

WORD, TIME = ("word", "token", "text"), ("rt", "reading_time", "time")
LARGEST_LOGARITHM = 50
TIMES_APART = 50
"""No word is read this many times as fast as usual."""
PUNCTUATION = string.punctuation + "\u2018\u2019\u201c\u201d\u2013\u2014\u2026"


@dataclass(frozen=True)
class Options:
    path: Path = required("a table with a row for each word")
    group: tuple[str, ...] = option(("group",), "the columns that tell texts apart, such as story")
    time: str | None = option(None, "the column of reading times, in ms (rt)")
    word: str | None = option(None, "the column of words (word)")
    order: str | None = option(None, "the column of positions in the text (the rows are in order)")
    frequency: str | None = option(None, "a column of log frequencies, such as Zipf's (--train)")
    count: str | None = option(None, "a column of raw counts, instead")
    spaces: bool = option(True, "put a space between two words, which Chinese has not")
    sheet: str | None = option(None, "the sheet of a workbook (the one that has the columns)")
    encoding: str | None = option(None, "the file's encoding, such as cp1252 or gbk (UTF-8)")

    def __post_init__(self) -> None:
        if self.frequency and self.count:
            raise InputError("give frequency or count, not both")


def episodes(options: Options, setting: Setting) -> list[Episode]:
    named = {"order": options.order, "frequency": options.frequency or options.count}
    needed = {
        "word": [options.word] if options.word else WORD,
        "time": [options.time] if options.time else TIME,
        **role_columns("group", options.group),
        **{role: [name] for role, name in named.items() if name},
    }
    records = read_records(
        options.path,
        needed,
        hint="name the columns with word=NAME,time=NAME,group=NAME",
        encoding=options.encoding,
        sheet=options.sheet,
        may_be_empty=["time", "frequency"],
    )
    groups = groups_of_rows(records, "word", "name the column of positions with order=NAME")
    if len(groups) < 2:
        raise InputError(f"{options.path}: the fit is tested on other groups, so it needs two")
    words = [record["word"] for record in records]
    joined = Joined.of(words, groups, " " if options.spaces else "", setting.split)
    times = _times(records)
    frequencies = _frequencies(records, options, setting)
    return [Episode([ReadingTimes(records, groups, joined, times, frequencies)])]


def _times(records: Sequence[Record]) -> Floats:
    """A code such as 0 or -999 is no time, and nor is `1.049` among hundreds."""
    times = read_numbers(records, "time")
    given = times[~np.isnan(times)]
    usual = float(np.median(given)) if len(given) else 0
    wrong = times < usual / TIMES_APART
    if usual > TIMES_APART and wrong.any():
        record = records[int(wrong.argmax())]
        raise record.error(
            f"{record['time']} is no reading time where the median is {usual:.0f}; leave the cell "
            "empty if there is none, and write no mark between thousands"
        )
    return times


def _frequencies(records: Sequence[Record], options: Options, setting: Setting) -> Floats:
    """On a log scale. A row of several words takes the count of the rarest."""
    if not (options.frequency or options.count):
        if setting.train is None:
            raise InputError(
                f"{options.path}: the baseline needs word frequencies; name their column with "
                "frequency=NAME or count=NAME, or give --train FILE"
            )
        counts = _counts(setting.train)
        rows = (_plain_words(record["word"], setting) for record in records)
        return np.log1p([min(counts[word] for word in words) for words in rows])
    numbers = read_numbers(records, "frequency")
    wrong = numbers < 0 if options.count else np.abs(numbers) > LARGEST_LOGARITHM
    if wrong.any():
        record = records[int(wrong.argmax())]
        kind, other = ("count", "frequency") if options.count else ("logarithm", "count")
        column = record.columns["frequency"]
        raise record.error(
            f"{record['frequency']} is no {kind}; name the column as {other}={column}"
        )
    return np.log1p(numbers) if options.count else numbers


def _plain(word: str) -> str:
    return word.strip().strip(PUNCTUATION).casefold()


def _plain_words(cell: str, setting: Setting) -> list[str]:
    """Without case and punctuation, unless the cell holds nothing else."""
    words = [_plain(word) for word in split_words(cell, setting.split)]
    return [word for word in words if word] or [cell]


def _counts(texts: Texts) -> Counter[str]:
    counts: Counter[str] = Counter()
    occurrences = np.bincount(texts.ids.values, minlength=len(texts.lexicon)).tolist()
    for word, times in zip(texts.bare_lexicon, occurrences, strict=True):
        counts[_plain(word) or word] += times
    return counts


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "How much surprisal improves the prediction of your reading times"
    metrics = GAIN, BEYOND, ON_WORD, IN_ALL, USED
    return [TaskSpec("reading-times", 1, summary, Options, episodes, False, metrics)]
