"""Minimal pairs from the user's own files: a row a pair, or alternating lines."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from lmbench.api import Episode, InputError, Setting, Slice, TaskSpec, hookimpl, option
from lmbench.kinds import Choice
from lmbench.text import Place, Record, read_texts
from lmbench_tasks import stimuli

GOOD = ("sentence_good", "good", "good_sentence", "grammatical", "acceptable")
BAD = ("sentence_bad", "bad", "bad_sentence", "ungrammatical", "unacceptable")
HINT = (
    "name the columns with pairs:PATH,good=NAME,bad=NAME. For alternating lines, give first=good "
    "or first=bad; for a row a sentence, use the task choices"
)


@dataclass(frozen=True)
class Options(stimuli.Options):
    good: str | None = option(None, "the column of acceptable sentences (sentence_good, good)")
    bad: str | None = option(None, "the column of unacceptable sentences (sentence_bad, bad)")
    first: Literal["good", "bad"] | None = option(None, "read alternating lines, this one first")

    def __post_init__(self) -> None:
        columns = self.good, self.bad, self.paradigm, self.by, self.context, self.sheet
        if self.first and (any(columns) or not isinstance(self.path, Path)):
            raise InputError("first= reads the lines of a file, which have no columns")
        if not (self.header or self.first or (self.good and self.bad)):
            raise InputError("with header=false, give the numbers of the columns: good=1,bad=2")


def read_pairs(options: Options) -> Iterator[stimuli.Row]:
    if options.first:
        return _alternating(options)
    needed = {
        "good": [options.good] if options.good else GOOD,
        "bad": [options.bad] if options.bad else BAD,
    }
    return stimuli.read_rows(options, needed, {"phenomenon": ["linguistics_term"]}, HINT)


def _alternating(options: Options) -> Iterator[stimuli.Row]:
    roles = ("good", "bad") if options.first == "good" else ("bad", "good")
    columns = {role: role for role in roles}
    for name, file in stimuli.sources(options.path, [".txt"]):
        assert isinstance(file, Path)
        lines = list(read_texts(file, options.encoding))
        if not lines:
            raise InputError(f"{file}:1: there is no text")
        if len(lines) % 2:
            last_line, _ = lines[-1]
            raise InputError(f"{file}:{last_line}: the number of sentences is odd")
        for (line, first), (_, second) in zip(lines[::2], lines[1::2], strict=True):
            cells = dict(zip(roles, (first, second), strict=True))
            yield name, Record(cells, columns, Place(file, line))


def _choice(record: Record, slices: tuple[Slice, ...]) -> Choice:
    texts = record["good"], record["bad"]
    contexts = (record["context"],) * 2 if record["context"] else ()
    cells = (record.others("good", "bad", "context"),) * 2
    return Choice(texts, (True, False), slices, record.place, contexts, cells)


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rows = list(read_pairs(options))
    choices = map(_choice, (record for _, record in rows), stimuli.slices_of(rows, options))
    return stimuli.episodes(choices, options, setting)


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Your own minimal pairs: is the acceptable sentence the likelier one?"
    return [TaskSpec("pairs", 1, summary, Options, episodes, generated=False)]
