"""Training rows as batches of arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from lmbench.api import Rows
from lmbench.text import Floats, Ints, Ragged, Vocabulary, Windows, spans

POOL = 4
"""Rows are sorted by length within this many batches. More would save padding, but batches of
equal lengths raise the perplexity of some families."""


class Batch(NamedTuple):
    ids: Ints  # [row, time]
    sources: Ints  # [row]
    places: Ints  # [trained position], into row * time
    labels: Ints  # [trained position]


@dataclass(frozen=True, eq=False)
class Segments:
    """Rows cut to the length that a network trains on."""

    words: Ragged
    labels: Ints
    """For each word, what to predict in its place, or -1 for nothing."""
    starts: Ints
    """For each segment, the index of its first word in `words.values`."""
    lengths: Ints
    sources: Ints

    @classmethod
    def of(cls, rows: Rows, vocabulary: Vocabulary, size: int | None, needs_source: bool) -> Self:
        words = vocabulary.encode(rows.texts)
        labels = words.values
        sources = np.zeros(len(rows), np.int64)
        if rows.labels is not None:
            labels = np.where(rows.labels < 0, -1, vocabulary.ids(rows.texts.lexicon)[rows.labels])
        if needs_source and rows.sources is not None:  # The encoder has already read the source.
            sources = rows.sources
            size = None
            labels = np.where(words.positions < sources[words.rows], -1, labels)
        windows = Windows.slide(words, np.flatnonzero(labels >= 0), size, size)
        return cls(words, labels, windows.starts, windows.rows.lengths, sources[windows.origins])

    def __len__(self) -> int:
        return len(self.starts)

    def with_unknowns(self, rates: Floats, rng: np.random.Generator) -> "Segments":
        """These segments, with each word replaced by the unknown word at its rate."""
        hidden = rng.random(len(self.labels)) < rates[self.words.values]
        words = np.where(hidden, Vocabulary.UNKNOWN_ID, self.words.values)
        labels = np.where(hidden & (self.labels >= 0), Vocabulary.UNKNOWN_ID, self.labels)
        return replace(self, words=Ragged(words, self.words.lengths), labels=labels)

    def shuffled(self, size: int, rng: np.random.Generator) -> Iterator[Batch]:
        order = rng.permutation(len(self))
        pools = np.arange(len(order)) // (POOL * size)
        order = order[np.lexsort((self.lengths[order], pools))]
        firsts = rng.permutation(np.arange(0, len(order), size))
        return self.batches(order[first : first + size] for first in firsts)

    def batches(self, groups: Iterable[Ints]) -> Iterator[Batch]:
        inputs = self.words.shift(Vocabulary.END_ID)
        for group in groups:
            lengths = self.lengths[group]
            index = spans(self.starts[group], lengths)
            labels = Ragged(self.labels[index], lengths).padded(-1).ravel()
            places = np.flatnonzero(labels >= 0)
            ids = Ragged(inputs.values[index], lengths).padded()
            yield Batch(ids, self.sources[group], places, labels[places])
