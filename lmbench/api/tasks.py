"""How a plugin declares a task."""

import random
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, Self, runtime_checkable

from numpy.typing import NDArray

from lmbench.api.metrics import ACCURACY, TOP_STRING, TOP_WORD, Metric
from lmbench.api.models import O, Properties
from lmbench.api.requests import Requests, Scores
from lmbench.api.rows import Budget, Rows
from lmbench.text import Floats, Ints, Split, Texts, Vocabulary, Words

Label = str | int | float
Oracle = Callable[[Words], str | Collection[str]]
"""From the bare words so far to the right answer, or to all the right ones."""


@dataclass(frozen=True)
class Slice:
    """A part of a task's items. One whose only label is a number is a level of a ladder."""

    by: tuple[tuple[str, Label], ...] = ()
    trained: bool | None = None
    """Whether the training rows cover this level."""
    seen: bool = False
    """Whether its items may occur in training, because there are too few to hold any out."""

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
    interval: tuple[float, float] | None = None
    """The metric's 95% interval, where the items are not independent."""


Columns = Mapping[str, Sequence[Any] | NDArray[Any]]
"""A part of the item table: for each column's name, a value for each row."""


@dataclass(frozen=True, eq=False)
class ItemRows:
    """The item table's columns that all models share. A row is a candidate, region or text."""

    item: Ints
    """For each row, the number of its item, from 0."""
    slices: Sequence[Sequence[Slice]]
    """For each item. Their labels become columns."""
    columns: Columns
    """Such as `text` and `correct`."""
    cells: Sequence[Mapping[str, str]] = ()
    """For each row from a user's table, its other cells."""


@dataclass(frozen=True)
class Measurement:
    """What a group of items found for one model."""

    tallies: Sequence[Tally]
    counts: Mapping[str, int] = field(default_factory=dict)
    """Those whose name starts with `left out` are shown under the table."""
    columns: Columns = field(default_factory=dict)
    """The model's side of the item table, such as `logprob` and `outcome`, for `Items.rows`."""


class Subject(Protocol):
    """The model under test, as a task sees it. What it cannot do raises `NotApplicableError`."""

    @property
    def properties(self) -> Properties: ...

    @property
    def vocabulary(self) -> Vocabulary | None: ...

    def score(self, requests: Requests) -> Scores: ...

    def score_labels(self, rows: Rows, candidates: Words) -> Scores:
        """As the hook `lmbench_score_labels`, for any model."""

    def vectors(self, words: Sequence[str]) -> Floats: ...

    def gradients(self, right: Requests, wrong: Requests) -> Floats: ...


class Items(Protocol):
    """Test items of one kind. `measure` judges a model on them."""

    def measure(self, model: Subject) -> Measurement: ...

    def fingerprint(self) -> str:
        """A hash that changes whenever the items do."""

    def __iter__(self) -> Iterator[object]:
        """Each item. `lmbench items` shows its `str`, and its `slices` if it has any."""


@runtime_checkable
class Tabled(Protocol):
    """Items that lay out their rows of the item table. Others get a row for each outcome."""

    def rows(self) -> ItemRows: ...


@runtime_checkable
class Joint(Protocol):
    """Items on which all the models of a command are judged together, once each has scored them."""

    def measure_together(self, columns: Sequence[Columns]) -> Sequence[Measurement]:
        """From the `columns` that `measure` gave for each run, to its final measurement."""


@dataclass(frozen=True)
class Episode:
    """Training rows and test items. If it has no rows, models train on the user's text."""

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
    """A task, as `lmbench_tasks` offers it."""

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
    groups: Sequence[str] = ()
    """Names such as `memory`, each of which stands for all the tasks that list it."""
    oracle: Oracle | None = None
    """`lmbench check` holds it to a perfect score. It should share no code with the generator."""
