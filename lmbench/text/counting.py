"""Counting n-grams by sorting their occurrences. See `ngrams` for keys and ranks."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from lmbench.text.ngrams import find_ngrams, sort_keys, stream
from lmbench.text.ragged import Flags, Ints, starts_run
from lmbench.text.vocabulary import Vocabulary
from lmbench.text.words import Texts
from lmbench.threads import in_threads

POSITION_BITS = 32
"""An occurrence is one number: the rank of its n-gram, then the position of its last word."""


@dataclass(frozen=True, eq=False)
class NgramTable:
    """The distinct n-grams of one order."""

    keys: Ints
    counts: Ints
    suffixes: Ints
    """The rank of each n-gram's last n - 1 words, one order down."""


@dataclass(frozen=True, eq=False)
class NgramCounts:
    vocabulary: Vocabulary
    tables: Sequence[NgramTable]

    @classmethod
    def of(cls, texts: Texts, order: int) -> "NgramCounts":
        counted = _COUNTED.get(texts)
        if counted is None or len(counted.tables) < order:
            vocabulary = Vocabulary.of(texts)
            tables = count_ngrams(stream(texts, vocabulary), len(vocabulary) + 1, order)
            counted = cls(vocabulary, list(tables))
            _COUNTED[texts] = counted
        return cls(counted.vocabulary, counted.tables[:order])

    def find(self, texts: Texts) -> list[Ints]:
        """By order, the rank of the n-gram that ends at each position of the texts' `stream`."""
        words = stream(texts, self.vocabulary).astype(np.int64)
        radix = len(self.vocabulary) + 1
        return list(find_ngrams([table.keys for table in self.tables], words, radix))


_COUNTED: WeakKeyDictionary[Texts, NgramCounts] = WeakKeyDictionary()
"""Models and tasks do not know of each other, yet one count of a corpus can serve them all."""


def count_ngrams(words: Ints, radix: int, order: int, block: int = 2**16) -> Iterator[NgramTable]:
    """The tables from 1 to `order`, for a stream in which each text ends in `END_ID`.

    Occurrences are kept sorted by n-gram. Adding a word to each then only reorders those of one
    n-gram, so the next order can be sorted in blocks that fit the cache.
    """
    counts = np.bincount(words, minlength=radix)
    yield NgramTable(np.arange(radix), counts, np.zeros(radix, np.int32))
    if order == 1:
        return
    occurrences = _occurrences(words, np.arange(len(words), dtype=np.int32))
    occurrences.sort()
    occurrences = occurrences[counts[Vocabulary.END_ID] :]  # Nothing follows the end of a text.
    rank_at = words
    for n in range(2, order + 1):
        extend = partial(_extend, words=words, shorter_at=rank_at, radix=radix)
        parts = in_threads(extend, _blocks(occurrences, block))
        collector = _Collector(len(occurrences), len(words), is_last=n == order)
        for part in parts:
            collector.add(part)
        occurrences = collector.occurrences
        rank_at = collector.rank_at
        yield collector.table


def _occurrences(ranks: Ints, positions: Ints) -> Ints:
    packed = ranks.astype(np.int64)
    packed <<= POSITION_BITS
    packed |= positions
    return packed


def _blocks(occurrences: Ints, size: int) -> list[Ints]:
    """Parts of about this size, with all the occurrences of an n-gram in the same one."""
    ranks = occurrences[size::size] >> POSITION_BITS
    ranks = ranks[starts_run(ranks)]
    return np.split(occurrences, np.searchsorted(occurrences, ranks << POSITION_BITS))


class _Extended(NamedTuple):
    """The n-grams of one block. Its ranks count from the block's first n-gram."""

    table: NgramTable
    ranks: Ints
    positions: Ints
    goes_on: Flags
    """For each occurrence, whether a word follows it."""


def _extend(occurrences: Ints, words: Ints, shorter_at: Ints, radix: int) -> _Extended:
    """Add the next word to each. `shorter_at` has the rank of what ends at each position."""
    contexts = occurrences >> POSITION_BITS
    positions = (occurrences & (2**POSITION_BITS - 1)) + 1
    lowest = contexts[:1]  # Small keys sort faster.
    keys, order = sort_keys((contexts - lowest) * radix + words[positions])
    positions = positions[order]

    is_new = starts_run(keys)
    firsts = np.flatnonzero(is_new)
    table = NgramTable(
        keys=keys[firsts] + lowest * radix,
        counts=np.diff(firsts, append=len(keys)),
        suffixes=shorter_at[positions[firsts]],
    )
    ranks = np.cumsum(is_new, dtype=np.int32) - 1
    last_words = keys - (contexts - lowest) * radix
    return _Extended(table, ranks, positions, last_words != Vocabulary.END_ID)


class _Collector:
    """It puts the blocks of one order together. Room that stays unused takes no memory."""

    def __init__(self, most: int, words: int, *, is_last: bool) -> None:
        self._keys = np.empty(most, np.int64)
        self._counts = np.empty(most, np.int32)
        self._suffixes = np.empty(most, np.int32)
        self._size = 0
        self._is_last = is_last
        self._occurrences = np.empty(most, np.int64)
        self._going_on = 0
        self.rank_at: Ints = np.empty(words, np.int32)

    def add(self, part: _Extended) -> None:
        first = self._size
        self._size += len(part.table.keys)
        self._keys[first : self._size] = part.table.keys
        self._counts[first : self._size] = part.table.counts
        self._suffixes[first : self._size] = part.table.suffixes
        if self._is_last:
            return
        ranks = first + part.ranks
        self.rank_at[part.positions] = ranks
        going_on = _occurrences(ranks, part.positions)[part.goes_on]
        self._occurrences[self._going_on : self._going_on + len(going_on)] = going_on
        self._going_on += len(going_on)

    @property
    def table(self) -> NgramTable:
        used = slice(self._size)
        return NgramTable(self._keys[used], self._counts[used], self._suffixes[used])

    @property
    def occurrences(self) -> Ints:
        return self._occurrences[: self._going_on]
