"""Scoring with back-off tables, on numpy arrays or on torch tensors.

log p(w | h) = logprob[h w]                                  if the n-gram h w is listed
             = backoff[h] + log p(w | h less its first word)  if not
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from lmbench.api import Distribution, InputError, Requests, Scores, State, in_threads
from lmbench.kinds import TIE, credit
from lmbench.text import Floats, Ints, Vocabulary, find_ngrams, spans, starts_run, stream

MAX_ORDER = 32
TABLES = ("keys", "logprobs", "backoffs")
WORDS_AT_ONCE, CANDIDATES_AT_ONCE = 2**17, 2**18
LOWEST = np.finfo(float).min
"""It stands for minus infinity in 0 log 0."""


@dataclass(frozen=True, eq=False)
class BackoffModel:
    """Each table is a list of arrays, one for each order. The start marker is the last unigram.

    A logprob of NaN marks an n-gram that is listed only as the context of longer ones.
    """

    vocabulary: Vocabulary
    keys: list[Any]
    logprobs: list[Any]
    backoffs: list[Any]
    """For every order but the highest."""
    details: Mapping[str, Any]
    xp: ModuleType = np
    device: str = "cpu"

    @property
    def start(self) -> int:
        return len(self.vocabulary)

    @property
    def radix(self) -> int:
        return len(self.vocabulary) + 1

    def on(self, device: str, *, tensors: bool = False) -> Self:
        """The same tables on another device. The CPU needs no torch, unless `tensors` asks."""
        xp: ModuleType = np
        if tensors or device != "cpu":
            import torch as xp
        moved: dict[str, Any] = {}
        for name in TABLES:
            arrays = map(self._to_numpy, getattr(self, name))
            moved[name] = [xp.asarray(array, device=device) for array in arrays]
        return replace(self, **moved, xp=xp, device=device)

    def score(self, requests: Requests) -> Scores:
        words = stream(requests.texts, self.vocabulary)
        markers_before = requests.owners + 1
        positions = requests.targets + markers_before
        by_part = list(in_threads(self._logprobs, self._parts(words)))
        logprobs = np.concatenate(by_part)[positions]
        if not (requests.top or requests.distribution):
            return Scores(logprobs, plain=logprobs)
        contexts, _ = self._ranks(words, positions)
        targets = words[positions]
        top = self._top(contexts, targets) if requests.top else None
        distribution = self._distribution(contexts, targets) if requests.distribution else None
        return Scores(logprobs, top, plain=logprobs, distribution=distribution)

    def _parts(self, words: Ints) -> list[Ints]:
        """The stream, cut at the starts of some texts."""
        if self.device != "cpu":
            return [words]
        starts = np.flatnonzero(words == self.start)
        is_first = starts_run(starts // WORDS_AT_ONCE)
        return np.split(words, starts[is_first][1:])

    def _logprobs(self, words: Ints) -> Floats:
        """Of each word of a stream. Those of its start markers mean nothing."""
        return self._back_off(*self._ranks(words, np.arange(len(words))))

    def _ranks(self, words: Ints, positions: Ints) -> tuple[list[Any], list[Any]]:
        """By order, the ranks of the n-grams that end just before, and right at, the positions."""
        at = self._array(positions)
        before = at - 1
        ranks = list(find_ngrams(self.keys, self._array(words), self.radix, self.xp))
        return [rank[before] for rank in ranks[:-1]], [rank[at] for rank in ranks]

    def _back_off(self, contexts: list[Any], ngrams: list[Any]) -> Floats:
        xp = self.xp
        result = self.logprobs[0][ngrams[0]]
        for context, ngram, backoffs, logprobs in zip(
            contexts, ngrams[1:], self.backoffs, self.logprobs[1:], strict=True
        ):
            if len(backoffs):
                result = result + xp.where(context >= 0, backoffs[context], 0)
            if len(logprobs):
                listed = logprobs[ngram]
                result = xp.where((ngram >= 0) & ~xp.isnan(listed), listed, result)
        return self._to_numpy(result)

    def _top(self, contexts: list[Any], words: Ints) -> Floats:
        top = np.empty(len(words))
        for logprobs, targets, rows in self._next_words(contexts, len(words)):
            top[targets] = credit(logprobs)[rows, words[targets]]
        return top

    def _distribution(self, contexts: list[Any], words: Ints) -> Distribution:
        entropy = np.empty(len(words))
        rank = np.empty(len(words))
        likeliest = np.empty(len(words), np.int64)
        for logprobs, targets, rows in self._next_words(contexts, len(words)):
            finite = np.maximum(logprobs, LOWEST)
            entropy[targets] = 0.0 - np.einsum("cw,cw->c", np.exp(logprobs), finite)[rows]
            likeliest[targets] = logprobs.argmax(1)[rows]
            for target, row in zip(targets.tolist(), rows.tolist(), strict=True):
                own = logprobs[row, words[target]]
                rank[target] = 1 + np.count_nonzero(logprobs[row] > own + TIE)
        return Distribution(entropy, rank, [self.vocabulary.words[n] for n in likeliest.tolist()])

    def _next_words(self, contexts: list[Any], size: int) -> Iterator[tuple[Floats, Ints, Ints]]:
        """Score the whole vocabulary after each distinct context, some contexts at a time.

        It yields the matrix [context, word], the targets that have these contexts, and their rows.
        """
        empty_context = np.zeros(size, np.int64)
        ranks = np.stack([empty_context, *map(self._to_numpy, contexts)], axis=1)
        distinct, context_of = np.unique(ranks, axis=0, return_inverse=True)
        by_context = np.argsort(context_of)
        sorted_contexts = context_of[by_context]
        at_once = max(CANDIDATES_AT_ONCE // self.start, 1)
        for first in range(0, len(distinct), at_once):
            last = first + at_once
            targets = by_context[slice(*np.searchsorted(sorted_contexts, [first, last]))]
            yield self._all_words(distinct[first:last, 1:]), targets, context_of[targets] - first

    def _all_words(self, contexts: Ints) -> Floats:
        """`_back_off` for every word at once, from ranks [context, order].

        The n-grams that continue a context stand together, so they need no search of their own.
        """
        logprobs = np.tile(self._to_numpy(self.logprobs[0]), (len(contexts), 1))
        for ranks, backoffs, keys, listed in zip(
            contexts.T, self.backoffs, self.keys[1:], self.logprobs[1:], strict=True
        ):
            known = np.flatnonzero(ranks >= 0)
            weights = np.zeros(len(contexts))
            weights[known] = self._take(backoffs, ranks[known])
            logprobs += weights[:, None]

            lowest_keys = ranks[known] * self.radix
            edges = self._array(np.stack([lowest_keys, lowest_keys + self.radix]))
            starts, ends = self._to_numpy(self.xp.searchsorted(keys, edges))
            ngrams = spans(starts, ends - starts)
            rows = np.repeat(known, ends - starts)
            words = self._take(keys, ngrams) % self.radix
            own = self._take(listed, ngrams)
            is_listed = ~np.isnan(own)
            logprobs[rows[is_listed], words[is_listed]] = own[is_listed]
        return logprobs[:, : self.start]

    def _take(self, table: Any, ranks: Ints) -> NDArray[Any]:
        return self._to_numpy(table[self._array(ranks)])

    def _array(self, values: Ints) -> Any:
        return self.xp.asarray(values.astype(np.int64), device=self.device)

    def _to_numpy(self, array: Any) -> NDArray[Any]:
        return np.asarray(array if self.xp is np else array.cpu())

    def state(self) -> State:
        arrays = {
            f"{name}.{order}": self._to_numpy(array)
            for name in TABLES
            for order, array in enumerate(getattr(self, name), 1)
        }
        return State(arrays, {"words": self.vocabulary.words, "details": self.details})

    @classmethod
    def restore(cls, state: State) -> Self:
        def by_order(table: str) -> list[Any]:
            names = (f"{table}.{order}" for order in range(1, MAX_ORDER + 1))
            return [state.arrays[name] for name in names if name in state.arrays]

        keys, logprobs, backoffs = map(by_order, TABLES)
        vocabulary = Vocabulary(state.values["words"])
        if len(vocabulary) + 1 != len(keys[0]):
            raise InputError("the tables do not fit the words")
        return cls(vocabulary, keys, logprobs, backoffs, state.values["details"])
