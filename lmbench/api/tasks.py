"""How a plugin declares a task."""

import random
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, Protocol, Self

from lmbench.api.metrics import ACCURACY, TOP_STRING, TOP_WORD, Metric
from lmbench.api.models import O, Properties
from lmbench.api.requests import Requests, Scores
from lmbench.api.rows import Budget, Rows
from lmbench.text import Floats, Split, Texts, Vocabulary

Label = str | int | float


@dataclass(frozen=True)
class Slice:
    """A part of a task's items. One whose only label is a number is a level of a ladder."""

    by: tuple[tuple[str, Label], ...] = ()
    trained: bool | None = None
    """Whether the training rows cover this level."""

    @classmethod
    def of(cls, *, trained: bool | None = None, **by: Label) -> Self:
        return cls(tuple(by.items()), trained)


ALL = Slice()
"""The items behind a run's own metrics. Controls stay out of it."""


@dataclass(frozen=True, eq=False)
class Tally:
    """The outcomes of one slice under one metric, which is a function of their weighted mean."""

    slice: Slice
    metric: str
    values: Floats
    """One for each item. NaN sets an item apart as too long for the model."""
    weights: Floats | None = None
    items: Sequence[object] = ()
    """The items themselves, whose `str` shows what a model got wrong. One from a file should have
    a `place`, a `lmbench.text.Place`, which the result file holds instead of its text."""
    chance: float | None = None
    shortcuts: Mapping[str, Floats] = field(default_factory=dict)
    """The outcomes that simple rules get on the same items."""
    shared: int | None = None
    """A model that reads no more than this many words cannot see the cue."""
    by_word: tuple[Floats, Floats] | None = None
    """The same outcomes by distinct word: the mean of each, and how often it counts.

    With these, models that know different words can be compared on the words that both know."""


@dataclass(frozen=True)
class Measurement:
    tallies: Sequence[Tally]
    counts: Mapping[str, int] = field(default_factory=dict)


class Subject(Protocol):
    """A built model, as items see it. What it lacks raises `NotApplicableError`."""

    @property
    def properties(self) -> Properties: ...

    @property
    def vocabulary(self) -> Vocabulary | None: ...

    def score(self, requests: Requests) -> Scores: ...

    def vectors(self, words: Sequence[str]) -> Floats: ...

    def gradients(self, right: Requests, wrong: Requests) -> Floats: ...


class Items(Protocol):
    """Test items of one kind, which know how they are judged."""

    def measure(self, model: Subject) -> Measurement: ...

    def fingerprint(self) -> str:
        """A hash that changes whenever the items do."""

    def __iter__(self) -> Iterator[object]:
        """Each item. `lmbench items` shows its `str`, and its `slices` if it has any."""


@dataclass(frozen=True)
class Episode:
    """One model's training and test. Without rows of its own, it trains on the user's text."""

    items: Sequence[Items]
    train: Rows | None = None
    dev: Rows | None = None
    budget: Budget | None = None


@dataclass(frozen=True)
class Setting:
    """All that a task is given besides its options."""

    seed: int = 0
    split: Split = "words"
    train: Texts | None = None
    """The user's training text, if there is any."""

    def random(self, stream: str = "") -> random.Random:
        """A generator that depends on the seed and on `stream`, and on nothing else."""
        return random.Random(f"{self.seed}/{stream}")


@dataclass(frozen=True)
class TaskSpec(Generic[O]):
    name: str
    version: int
    """Goes up whenever the same options and seed would give other items."""
    summary: str
    options: type[O]
    episodes: Callable[[O, Setting], Sequence[Episode]]
    generated: bool | Callable[[O], bool] = True
    """Whether the items are drawn from the seed, rather than read from a file."""
    metrics: Sequence[Metric] = (ACCURACY, TOP_WORD, TOP_STRING)
    """Each metric that its tallies name. The default is those of the built-in kinds of item."""
