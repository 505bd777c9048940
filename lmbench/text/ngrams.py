"""N-grams as sorted arrays of keys, and finding them there.

An n-gram's key is `context * radix + word`, where `context` is the rank of its first n - 1 words
among the sorted keys one order down. A unigram's rank is its word. The start marker, which opens
every text, is the word `radix - 1`.

With a radix of 10, the words 4 2 7 2 have the bigram keys [27, 42, 72]. The bigram 4 2 has the
rank 1, so the trigram 4 2 7 has the key 17.
"""

from collections.abc import Iterator, Sequence
from types import ModuleType
from typing import Any

import numpy as np

from lmbench.text.ragged import Ints, starts_run
from lmbench.text.vocabulary import Vocabulary
from lmbench.text.words import Texts

NOT_FOUND = -1


def stream(texts: Texts, vocabulary: Vocabulary) -> Ints:
    """All the words in one array, with a start marker before each text."""
    return vocabulary.encode(texts).prepend(len(vocabulary)).values


def sort_keys(keys: Ints) -> tuple[Ints, Ints]:
    """The keys in order, and the index that each came from. They are int64, and not negative."""
    index_bits = len(keys).bit_length()
    if int(keys.max(initial=0)).bit_length() + index_bits > 63:
        order = np.argsort(keys)
        return keys[order], order
    # Sorting numbers that carry their own index is several times as fast as `argsort`.
    packed = keys << index_bits
    packed |= np.arange(len(keys))
    packed.sort()
    order = packed & (2**index_bits - 1)
    packed >>= index_bits
    return packed, order


def rank_keys(keys: Ints) -> tuple[Ints, Ints]:
    """The distinct keys in order, and each key's rank among them."""
    ordered, order = sort_keys(keys)
    is_new = starts_run(ordered)
    ranks = np.empty(len(keys), np.int32)
    ranks[order] = np.cumsum(is_new, dtype=np.int32) - 1
    return ordered.compress(is_new), ranks


def find_ngrams(keys: Sequence[Any], words: Any, radix: int, xp: ModuleType = np) -> Iterator[Any]:
    """For each order, the rank of the n-gram that ends at each word, or `NOT_FOUND`.

    The arrays are those of `xp`, which is numpy or torch.
    """
    is_start = words == radix - 1
    ranks = words
    yield ranks
    for table in keys[1:]:
        longer = _extend(table, ranks[:-1], words[1:], radix, xp)
        ranks = xp.concat([xp.full_like(words[:1], NOT_FOUND), longer])
        ranks[is_start] = NOT_FOUND  # No n-gram reaches across the start of a text.
        yield ranks


def _extend(keys: Any, contexts: Any, words: Any, radix: int, xp: ModuleType = np) -> Any:
    """The rank among `keys` of each context followed by its word, or `NOT_FOUND`."""
    ranks = xp.full_like(words, NOT_FOUND)
    if not len(keys):
        return ranks
    [known] = xp.where(contexts != NOT_FOUND)
    sort = sort_keys if xp is np else xp.sort
    # Searching in order keeps the table in the cache.
    wanted, order = sort(contexts[known] * radix + words[known])
    nearest = xp.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    ranks[known[order]] = xp.where(keys[nearest] == wanted, nearest, NOT_FOUND)
    return ranks
