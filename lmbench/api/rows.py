"""What a model is trained on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from lmbench.text import Ints, Ragged, Texts, Vocabulary, Words

Objective = Literal["all", "answers"]


class Example(NamedTuple):
    """One generated text, in bare words. An encoder-decoder splits it after the prompt."""

    prompt: Words
    answer: Words
    rest: Words = ()
    every: int = 1
    """The objective `answers` trains the answer's first word, and then one in every so many."""


@dataclass(frozen=True)
class Budget:
    """How long every family trains on a task."""

    steps: int
    batch: int = 32


@dataclass(frozen=True, eq=False)
class Rows:
    """Training or development texts, each ending in `END`."""

    texts: Texts
    labels: Ints | None = None
    """For each word, the lexicon index of what to predict there, or -1. By default, the word."""
    sources: Ints | None = None

    @classmethod
    def of(cls, examples: Sequence[Example], objective: Objective = "all") -> Self:
        texts = Texts.spelled(((*e.prompt, *e.answer, *e.rest) for e in examples), end=True)
        sources = np.array([len(example.prompt) for example in examples])
        if objective == "all":
            return cls(texts, None, sources)
        ids = texts.ids
        answers = np.array([len(example.answer) for example in examples])
        into_answer = ids.positions - sources[ids.rows]
        every = np.array([example.every for example in examples])[ids.rows]
        is_in_answer = (into_answer >= 0) & (into_answer < answers[ids.rows])
        is_trained = is_in_answer & (into_answer % every == 0)
        return cls(texts, np.where(is_trained, ids.values, -1), sources)

    @classmethod
    def joined(cls, parts: Sequence["Rows"]) -> "Rows":
        """Parts that all have labels or all lack them, and likewise sources."""
        lexicon = list(dict.fromkeys(word for part in parts for word in part.texts.lexicon))
        numbers = {word: number for number, word in enumerate(lexicon)}
        words, labels = [], []
        for part in parts:
            renumbered = np.array([numbers[word] for word in part.texts.lexicon], np.int32)
            words.append(renumbered[part.texts.ids.values])
            if part.labels is not None:
                labels.append(np.where(part.labels < 0, -1, renumbered[part.labels]))
        lengths = np.concatenate([part.texts.ids.lengths for part in parts])
        sources = [part.sources for part in parts if part.sources is not None]
        return Rows(
            Texts(lexicon, Ragged(np.concatenate(words), lengths)),
            np.concatenate(labels) if labels else None,
            np.concatenate(sources) if sources else None,
        )

    @property
    def vocabulary(self) -> Vocabulary:
        """The words of the texts, and the labels, which need not occur in any text."""
        return Vocabulary.of(self.texts, self.labels)

    @property
    def longest(self) -> int:
        return int(self.texts.ids.lengths.max())

    def blocks(self) -> Iterator["Rows"]:
        """The rows in parts that each fit in memory. Only a `RowStream` has more than one."""
        yield self

    @property
    def first_block(self) -> "Rows":
        return next(self.blocks())

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Ints) -> "Rows":
        labels = self.labels
        sources = self.sources
        if labels is not None:
            labels = Ragged(labels, self.texts.ids.lengths).take(rows).values
        return Rows(self.texts.take(rows), labels, None if sources is None else sources[rows])
