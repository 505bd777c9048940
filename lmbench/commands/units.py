"""The units that `lmbench score` reports on: words, or the rows of a table that were joined."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lmbench.text import Ints, Joined, Texts


@dataclass(frozen=True, eq=False)
class SingleWords:
    texts: Texts

    @cached_property
    def text(self) -> Ints:
        """The text that each unit is in."""
        return self.texts.ids.rows.astype(np.int32)

    @property
    def position(self) -> Ints:
        return self.texts.ids.positions.astype(np.int32)

    @property
    def offsets(self) -> tuple[Ints, Ints]:
        """Where each unit starts and ends in its text, without the whitespace before it."""
        ids = self.texts.ids
        lengths = _lengths(self.texts.lexicon)[ids.values]
        bare_lengths = _lengths(self.texts.bare_lexicon)[ids.values]
        ends = np.cumsum(lengths)  # Counted through all the texts.
        text_starts = ends[ids.starts] - lengths[ids.starts]
        ends -= np.repeat(text_starts, ids.lengths)
        return (ends - bare_lengths).astype(np.int32), ends.astype(np.int32)

    def totals(self, per_word: NDArray[Any]) -> NDArray[Any]:
        return per_word

    def firsts(self, per_word: NDArray[Any], empty: object) -> NDArray[Any]:
        """The value of each unit's first word, or `empty` if it has none."""
        return per_word

    def of_texts(self) -> Iterator[Sequence[int]]:
        """The numbers of each text's units, in order."""
        ids = self.texts.ids
        return map(range, ids.starts.tolist(), (ids.starts + ids.lengths).tolist())


@dataclass(frozen=True, eq=False)
class JoinedRows:
    """The same for rows, which stay in the order of their table."""

    joined: Joined
    groups: Sequence[Sequence[int]]
    join: str

    @cached_property
    def text(self) -> Ints:
        return self._by_row([number for number, rows in enumerate(self.groups) for _ in rows])

    @property
    def position(self) -> Ints:
        return self._by_row([position for rows in self.groups for position in range(len(rows))])

    @cached_property
    def offsets(self) -> tuple[Ints, Ints]:
        texts = self.joined.texts
        word_lengths = _lengths(texts.lexicon)[texts.ids.values]
        lengths = self.totals(word_lengths).astype(np.int64)
        ends = np.empty_like(lengths)
        for rows in self.groups:
            ends[rows] = np.cumsum(lengths[rows])
        starts = ends - lengths
        has_join = (starts > 0) & (lengths > 0)
        return starts + np.where(has_join, len(self.join), 0), ends

    def totals(self, per_word: NDArray[Any]) -> NDArray[Any]:
        return self.joined.totals(per_word)

    def firsts(self, per_word: NDArray[Any], empty: object) -> NDArray[Any]:
        opens = ~self.joined.continues
        values = np.full(self.joined.size, empty, per_word.dtype)
        values[self.joined.rows[opens]] = per_word[opens]
        return values

    def of_texts(self) -> Iterator[Sequence[int]]:
        return iter(self.groups)

    def _by_row(self, in_reading_order: Sequence[int]) -> Ints:
        values = np.empty(self.joined.size, np.int64)
        values[np.concatenate(self.groups)] = in_reading_order
        return values


def _lengths(words: Sequence[str]) -> Ints:
    return np.array(list(map(len, words)), np.int32)
