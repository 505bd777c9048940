"""Rows with a label at any position. The model predicts the labels, and never reads them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from lmbench.api import Columns, InputError, ItemRows, Measurement, Rows, Slice, Subject
from lmbench.errors import explain
from lmbench.kinds.crossed import Rule
from lmbench.kinds.tallies import fingerprint, tally_slices
from lmbench.text import Flags, Floats, Ints, Texts, Words, spell


@dataclass(frozen=True)
class Labelled:
    """`Labelled(["1", "0", "1"], ["odd", None, "even"])` asks after the first and third words."""

    words: Sequence[str]
    labels: Sequence[str | None]
    """For each word, what to say after it, or None."""
    source: int | None = None
    """How many of the first words an encoder reads. Without it, an encoder-decoder is n/a."""
    slices: tuple[Slice, ...] = ()

    def __post_init__(self) -> None:
        if len(self.words) != len(self.labels):
            raise InputError(
                "a row needs a label or None for each word: "
                f"it has {len(self.labels)} for {len(self.words)}"
            )
        if all(label is None for label in self.labels):
            raise InputError("a row needs at least one label")

    @classmethod
    def continued(cls, prompt: Sequence[str], answer: Sequence[str]) -> "Labelled":
        """A row in which each word of the answer is asked for, and then shown."""
        unlabelled = [None] * (len(prompt) - 1)
        return cls([*prompt, *answer[:-1]], [*unlabelled, *answer], len(prompt))

    def questions(self) -> Iterator[tuple[Words, str]]:
        """Each label, with the words that it follows."""
        words = tuple(self.words)
        return ((words[: n + 1], label) for n, label in enumerate(self.labels) if label)

    @property
    def prompts(self) -> list[Words]:
        """The words before the first label, which no training row may open with."""
        context, _ = next(self.questions())
        return [context]

    def last_only(self) -> "Labelled":
        last = max(place for place, label in enumerate(self.labels) if label)
        unlabelled = [None] * last
        words = tuple(self.words[: last + 1])
        return replace(self, words=words, labels=[*unlabelled, self.labels[last]])

    def __str__(self) -> str:
        pairs = zip(self.words, self.labels, strict=True)
        return spell([f"{word} [{label}]" if label else word for word, label in pairs])


def labelled_rows(examples: Sequence[Labelled]) -> Rows:
    """As `Rows`, where a label stands one position later: it is predicted in place of that word."""
    for word in {word for example in examples for word in (*example.words, *example.labels)}:
        if word is not None and not (isinstance(word, str) and word.split() == [word]):
            raise InputError(f"words and labels must be text without spaces, not {word!r}")
    texts = Texts.spelled((example.words for example in examples), end=True)
    labels = [label for example in examples for label in (None, *example.labels)]
    distinct = list(filter(None, dict.fromkeys(labels)))
    numbers: dict[str | None, int] = {None: -1}
    numbers |= {label: number for number, label in enumerate(distinct, len(texts.lexicon))}
    lexicon = [*texts.lexicon, *(f" {label}" for label in distinct)]
    sources = [example.source for example in examples]
    return Rows(
        Texts(lexicon, texts.ids),
        np.fromiter(map(numbers.__getitem__, labels), np.int32),
        None if None in sources else np.array(sources),
    )


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """A row's outcome is the share of its labels that are the model's top choice."""

    items: Sequence[Labelled]
    candidates: Words = ()
    """The words among which a model chooses. With none, it chooses among all that it knows."""
    shortcuts: Mapping[str, Rule] = field(default_factory=dict)
    chance: float | None = None
    """By default, one in the number of candidates."""

    def __post_init__(self) -> None:
        if len(set(self.candidates)) < len(self.candidates):
            raise InputError("a candidate is given twice")
        strays = self._label_counts.keys() - set(self.candidates)
        if self.candidates and strays:
            raise InputError(f"the label {min(strays, key=str)!r} is not among the candidates")
        for name, rule in self.shortcuts.items():  # A broken rule is better found before training.
            for item in self.items[:1]:
                self._follow(name, rule, item.prompts[0])

    def __iter__(self) -> Iterator[Labelled]:
        return iter(self.items)

    def fingerprint(self) -> str:
        labels = [tuple(item.labels) for item in self.items]
        return fingerprint(self._rows.texts.fingerprint, labels, self.candidates)

    def measure(self, model: Subject) -> Measurement:
        scores = model.score_labels(self._rows, self.candidates)
        assert scores.top is not None
        outcomes = self._totals(scores.top) / self._sizes
        if scores.windowed is not None:
            outcomes[scores.windowed] = np.nan
        chances = None if self._chance is None else np.full(len(outcomes), self._chance)
        tallies = tally_slices(self.items, "accuracy", outcomes, chances, self._shortcut_outcomes)
        columns = {
            "logprob": self._totals(scores.logprobs),
            "unknown": self._totals(scores.unknown_flags).astype(np.int32),
            "outcome": outcomes,
        }
        return Measurement(tallies, {}, columns)

    def rows(self) -> ItemRows:
        columns: Columns = {
            "text": [str(item) for item in self.items],
            "correct": np.ones(len(self.items), bool),
        }
        return ItemRows(np.arange(len(self.items)), [item.slices for item in self.items], columns)

    @cached_property
    def _rows(self) -> Rows:
        return labelled_rows(self.items)

    @cached_property
    def _label_counts(self) -> Counter[str]:
        return Counter(label for item in self.items for label in item.labels if label)

    @cached_property
    def _sizes(self) -> Ints:
        """How many labels each row has."""
        return np.array([sum(map(bool, item.labels)) for item in self.items])

    def _totals(self, per_label: Floats | Flags) -> Floats:
        owners = np.repeat(np.arange(len(self.items)), self._sizes)
        return np.bincount(owners, per_label).astype(np.float64)

    @property
    def _chance(self) -> float | None:
        if self.chance is None and self.candidates:
            return 1 / len(self.candidates)
        return self.chance

    def _follow(self, name: str, rule: Rule, context: Words) -> str | None:
        try:
            return rule(context, self.candidates)
        except Exception as error:
            raise InputError(
                f"the shortcut {name!r}, called with (words, candidates), raised {explain(error)}"
            ) from error

    @cached_property
    def _shortcut_outcomes(self) -> dict[str, Floats]:
        """Every task gets the rule that shows whether its labels are balanced."""
        [(commonest, _)] = self._label_counts.most_common(1)
        rules: dict[str, Rule] = {"commonest label": lambda *_: commonest, **self.shortcuts}
        guess = self._chance or 0.0
        credits: dict[str, list[float]] = {name: [] for name in rules}
        for context, label in (each for item in self.items for each in item.questions()):
            for name, rule in rules.items():
                choice = self._follow(name, rule, context)
                credits[name].append(guess if choice is None else float(choice == label))
        return {
            name: self._totals(np.array(each, float)) / self._sizes
            for name, each in credits.items()
        }
