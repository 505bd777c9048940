"""Counting and finding n-grams with sorted arrays.

An n-gram's key is `context * radix + word`, where `context` is the rank of its first n - 1 words
among the sorted keys one order down. A unigram's rank is its word. The start marker, which opens
every text, is the word `radix - 1`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np

from lmbench.text.ragged import Ints
from lmbench.text.vocabulary import Vocabulary


@dataclass(frozen=True, eq=False)
class Level:
    """The distinct n-grams of one order."""

    keys: Ints
    counts: Ints
    suffixes: Ints
    """The rank of each n-gram's last n - 1 words, one order down."""


def count_ngrams(words: Ints, radix: int, order: int) -> Iterator[Level]:
    """The levels from 1 to `order`. In `words` each text has a last word `END_ID`."""
    yield Level(np.arange(radix), np.bincount(words, minlength=radix), np.zeros(radix, np.int32))
    ends = np.arange(len(words), dtype=np.int32)  # Where each n-gram of this order ends.
    ranks = rank_at = words
    last = words
    for _ in range(order - 1):
        goes_on = last != Vocabulary.END_ID
        ends = ends[goes_on] + 1
        keys, ends = _sort(ranks[goes_on].astype(np.int64) * radix + words[ends], ends)
        new = np.diff(keys, prepend=-1) != 0
        firsts = np.flatnonzero(new)
        counts = np.diff(firsts, append=len(keys)).astype(np.int32)
        yield Level(keys[firsts], counts, rank_at[ends[firsts]])
        ranks, last = np.cumsum(new, dtype=np.int32) - 1, keys % radix
        rank_at = np.empty_like(words)
        rank_at[ends] = ranks


def _sort(keys: Ints, payload: Ints) -> tuple[Ints, Ints]:
    order = np.argsort(keys)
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
