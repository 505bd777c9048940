"""Choices among any number of candidates, from a table with a row for each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate

from lmbench.api import Episode, Setting, Slice, TaskSpec, hookimpl, option
from lmbench.kinds import Choice
from lmbench.text import Record, adjacent_groups, role_columns
from lmbench_tasks import stimuli

SENTENCE = ("sentence", "text", "candidate")
CORRECT = ("correct", "label", "grammatical", "acceptable")
ITEM = ("item", "item_id", "item_number", "item_no")
RIGHT = ("true", "1", "1.0", "yes", "t", "y", "correct", "good", "grammatical", "acceptable")
WRONG = ("false", "0", "0.0", "no", "f", "n", "incorrect", "bad", "ungrammatical", "unacceptable")
HINT = "name the columns with sentence=NAME,correct=NAME, or give header=false if the file has none"


@dataclass(frozen=True)
class Options(stimuli.Options):
    sentence: str | None = option(None, "the column of candidates (sentence; with no header, 2)")
    correct: str | None = option(None, "the column that marks the right ones (correct; 1)")
    item: tuple[str, ...] | None = option(
        None, "the columns that tell items apart (item; without one, each right row opens an item)"
    )


def episodes(options: Options, setting: Setting) -> list[Episode]:
    usual_sentence, usual_correct = (SENTENCE, CORRECT) if options.header else (["2"], ["1"])
    needed = {
        "sentence": [options.sentence] if options.sentence else usual_sentence,
        "correct": [options.correct] if options.correct else usual_correct,
        **role_columns("item", options.item or ()),
    }
    optional = {} if options.item else {"item name": ITEM}
    rows = list(stimuli.read_rows(options, needed, optional, HINT))
    records = [record for _, record in rows]
    slices = stimuli.slices_of(rows, options)
    hint = 'sort the rows by item, or name more columns: item="A B"'
    choices = [
        _choice([records[row] for row in group], {slices[row] for row in group})
        for group in adjacent_groups(records, list(_item_keys(rows)), hint)
    ]
    return stimuli.episodes(choices, options, setting)


def _is_right(record: Record) -> bool:
    label = record["correct"].lower()
    if label not in RIGHT + WRONG:
        raise record.error(
            f"{record.columns['correct']!r} is {record['correct']!r}; expected true or false, "
            "1 or 0, or yes or no. Name that column with correct=NAME"
        )
    return label in RIGHT


def _item_keys(rows: Sequence[stimuli.Row]) -> Iterator[tuple[object, ...]]:
    """The names of items may start again in each file and paradigm."""
    right_so_far = accumulate(int(_is_right(record)) for _, record in rows)
    for (paradigm, record), number in zip(rows, right_so_far, strict=True):
        names = [record[role] for role in record.columns if role.startswith("item ")]
        if not all(names):
            raise record.error("the item is empty; name it in each of its rows")
        yield record.place.file, paradigm, tuple(names) if names else number


def _choice(records: Sequence[Record], slices: set[tuple[Slice, ...]]) -> Choice:
    first = records[0]
    correct = tuple(map(_is_right, records))
    if not any(correct):
        raise first.error("the item that starts here has no correct row")
    if all(correct):
        raise first.error("the item that starts here has no wrong row")
    if len(slices) > 1:
        raise first.error("the rows of this item differ in a column that it is sliced by")
    contexts = tuple(record["context"] for record in records)
    if any(contexts) and not all(contexts):
        raise first.error("only some rows of this item have a context; repeat it in each")
    return Choice(
        tuple(record["sentence"] for record in records),
        correct,
        slices.pop(),
        first.place,
        contexts if any(contexts) else (),
        tuple(record.others("sentence", "correct", "context") for record in records),
    )


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Your own items with any number of candidates: is a right one the likeliest?"
    return [TaskSpec("choices", 1, summary, Options, episodes, generated=False)]
