"""Training rows that avoid the test items, drawn in blocks so that memory stays bounded."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from random import Random
from typing import Protocol, TypeVar

from lmbench.api import (
    Budget,
    Episode,
    Example,
    InputError,
    Items,
    Objective,
    Rows,
    RowStream,
    Setting,
)
from lmbench.kinds import CrossedSets, Labelled
from lmbench.text import Words

O = TypeVar("O", bound="Trained")  # noqa: E741
E = TypeVar("E", Example, Labelled)

DEV_ROWS = 256
BLOCK_WORDS = 5_000_000
MAX_REJECTED = 2000
"""Training rows in a row that may turn out to be test items."""


class Trained(Protocol):
    """The options that say how a probe is trained."""

    @property
    def steps(self) -> int: ...

    @property
    def objective(self) -> Objective: ...


class LeakGuard:
    """Finds the rows that begin with the prompt of a test item."""

    def __init__(self, prompts: Iterable[Words]) -> None:
        self.prompts = set(prompts)
        self.lengths = sorted(set(map(len, self.prompts)))
        self.openings = {prompt[: self.lengths[0]] for prompt in self.prompts}

    def leaked(self, row: Words) -> Words | None:
        """The prompt that this row opens with, if any."""
        if not self.lengths or row[: self.lengths[0]] not in self.openings:
            return None
        for length in self.lengths:
            if length > len(row):
                break
            if row[:length] in self.prompts:
                return row[:length]
        return None

    def stream(self, draw: Callable[[Random], E], rng: Random) -> Iterator[E]:
        """All that `draw` gives, but for the leaks."""
        rejected = 0
        while rejected < MAX_REJECTED:
            example = draw(rng)
            if self.leaked(_words(example)) is None:
                rejected = 0
                yield example
            else:
                rejected += 1
        raise InputError("the test items leave nothing to train on; ask for fewer of them")


def _words(example: Example | Labelled) -> Words:
    if isinstance(example, Labelled):
        return tuple(example.words)
    return example.prompt + example.answer + example.rest


def in_blocks(draw: Callable[[int, int], Rows], budget: Budget, length: float) -> Rows:
    """Fresh rows for each step. `draw(number, size)` gives a block of rows of about this length."""
    steps_a_block = max(int(BLOCK_WORDS / (length * budget.batch)), 1)
    return RowStream(draw, budget.steps * budget.batch, steps_a_block * budget.batch)


def episode(
    items: Sequence[Items],
    draw: Callable[[Random, O], Example],
    options: O,
    setting: Setting,
    avoid: Iterable[Words] = (),
) -> Episode:
    """An episode whose rows come from `draw`, fresh for every step.

    No row opens with the context of a crossed set, or with anything in `avoid`.
    """
    sets = (each for kind in items if isinstance(kind, CrossedSets) for each in kind)
    guard = LeakGuard([*avoid, *(context for crossed in sets for context in crossed.contexts)])
    return guarded_episode(
        items,
        lambda rng: draw(rng, options),
        guard,
        lambda examples: Rows.of(examples, options.objective),
        Budget(options.steps),
        setting,
    )


def guarded_episode(
    items: Sequence[Items],
    draw: Callable[[Random], E],
    guard: LeakGuard,
    pack: Callable[[list[E]], Rows],
    budget: Budget,
    setting: Setting,
) -> Episode:
    """The development rows and the first block share a generator. Each later block has its own."""

    def examples(stream: str, first: int, count: int) -> Rows:
        drawn = guard.stream(draw, setting.random(stream))
        return pack(list(islice(drawn, first, first + count)))

    def block(number: int, size: int) -> Rows:
        if number == 0:
            return examples("rows", DEV_ROWS, size)
        return examples(f"rows {number}", 0, size)

    dev = examples("rows", 0, DEV_ROWS)
    train = in_blocks(block, budget, dev.texts.ids.lengths.mean())
    return Episode(items, train, dev, budget)
