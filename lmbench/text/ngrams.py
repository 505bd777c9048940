"""Counting and finding n-grams with sorted arrays.

An n-gram's key is `context * radix + word`, where `context` is the rank of its first n - 1 words
among the sorted keys one order down. A unigram's rank is its word. The start marker, which opens
every text, is the word `radix - 1`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from lmbench.text.ragged import Ints
from lmbench.text.vocabulary import Vocabulary
from lmbench.text.words import Texts


@dataclass(frozen=True, eq=False)
class Level:
    """The distinct n-grams of one order."""

    keys: Ints
    counts: Ints
    suffixes: Ints
    """The rank of each n-gram's last n - 1 words, one order down."""


@dataclass(frozen=True, eq=False)
class NgramCounts:
    vocabulary: Vocabulary
    levels: Sequence[Level]

    @classmethod
    def of(cls, texts: Texts, order: int) -> "NgramCounts":
        """While `texts` is alive, all the models and tasks that count it share the work."""
        counted = _COUNTED.get(texts)
        if counted is None or len(counted.levels) < order:
            vocabulary = Vocabulary.of(texts)
            levels = count_ngrams(stream(texts, vocabulary), len(vocabulary) + 1, order)
            counted = _COUNTED[texts] = cls(vocabulary, list(levels))
        return cls(counted.vocabulary, counted.levels[:order])

    def find(self, texts: Texts) -> list[Ints]:
        """By order, the rank of the n-gram that ends at each place of the texts' `stream`."""
        words, radix = stream(texts, self.vocabulary).astype(np.int64), len(self.vocabulary) + 1
        return list(find_ngrams([level.keys for level in self.levels], words, radix))


_COUNTED: WeakKeyDictionary[Texts, NgramCounts] = WeakKeyDictionary()


def stream(texts: Texts, vocabulary: Vocabulary) -> Ints:
    """All the words in one array, with a start marker before each text."""
    return vocabulary.encode(texts).prepend(len(vocabulary)).values


def count_ngrams(words: Ints, radix: int, order: int, block: int = 2**16) -> Iterator[Level]:
    """The levels from 1 to `order`, for a stream in which each text has a last word `END_ID`.

    Occurrences stay sorted by n-gram, so the next order can be sorted in blocks that fit the cache.
    """
    yield Level(np.arange(radix), np.bincount(words, minlength=radix), np.zeros(radix, np.int32))
    ends = np.flatnonzero(words != Vocabulary.END_ID)  # Where each occurrence that goes on ends.
    ranks, ends = _sort(words[ends].astype(np.int64), ends.astype(np.int32))
    rank_at = words
    for _ in range(order - 1):
        cuts = np.unique(np.searchsorted(ranks, ranks[block::block]))
        blocks, found, shorter_at, rank_at = [], 0, rank_at, np.empty_like(words)
        for contexts, before in zip(np.split(ranks, cuts), np.split(ends, cuts), strict=True):
            lowest = contexts[:1].astype(np.int64)
            keys, at = _sort((contexts - lowest) * radix + words[before + 1], before + 1)
            new = np.diff(keys, prepend=-1) != 0
            firsts, goes_on = np.flatnonzero(new), keys % radix != Vocabulary.END_ID
            rank_at[at] = rank = np.cumsum(new, dtype=np.int32) + (found - 1)
            counts = np.diff(firsts, append=len(keys)).astype(np.int32)
            level = keys[firsts] + lowest * radix, counts, shorter_at[at[firsts]]
            blocks.append((*level, rank[goes_on], at[goes_on]))
            found += len(firsts)
        *tables, ranks, ends = map(np.concatenate, zip(*blocks, strict=True))
        yield Level(*tables)


def rank_keys(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's rank among them."""
    ordered, places = _sort(keys, np.arange(len(keys), dtype=np.int32))
    is_new = np.ones(len(keys), bool)
    is_new[1:] = ordered[1:] != ordered[:-1]
    ranks = np.empty(len(keys), np.int32)
    ranks[places] = np.cumsum(is_new, dtype=np.int32) - 1
    return ordered[is_new], ranks


def _sort(keys: Ints, payload: Ints) -> tuple[Ints, Ints]:
    """Sorting numbers that carry their own index is several times as fast as `argsort`."""
    bits = len(keys).bit_length()
    if keys.max(initial=0) >> (63 - bits):
        order = np.argsort(keys)
    else:
        order = np.sort(keys << bits | np.arange(len(keys))) & (2**bits - 1)
    return keys[order], payload[order]


def find_ngrams(keys: Sequence[Any], words: Any, radix: int, xp: ModuleType = np) -> Iterator[Any]:
    """For each order, the rank of the n-gram that ends at each word, or -1 if it is not in `keys`.

    The arrays are those of `xp`, which is numpy or torch.
    """
    ranks = words
    yield ranks
    for table in keys[1:]:
        longer = extend_ngrams(table, ranks[:-1], words[1:], radix, xp)
        ranks = xp.concat([xp.full_like(words[:1], -1), longer])
        ranks[words == radix - 1] = -1  # No n-gram reaches across the start of a text.
        yield ranks


def extend_ngrams(keys: Any, contexts: Any, words: Any, radix: int, xp: ModuleType = np) -> Any:
    """The rank among `keys` of each context followed by its word, or -1."""
    ranks = xp.full_like(words, -1)
    if len(keys):
        known = xp.where(contexts >= 0)[0]
        wanted = contexts[known] * radix + words[known]
        order = xp.argsort(wanted)  # Searching in order keeps the table in the cache.
        wanted = wanted[order]
        found = xp.searchsorted(keys, wanted) % len(keys)
        ranks[known[order]] = xp.where(keys[found] == wanted, found, -1)
    return ranks
