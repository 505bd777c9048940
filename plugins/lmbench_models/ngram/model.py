"""Scoring with back-off tables, on numpy arrays or on torch tensors.

log p(w | h) = logprob[h w]                                  if the n-gram h w is listed
             = backoff[h] + log p(w | h less its first word)  if not
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from types import ModuleType
from typing import Any, Self

import numpy as np

from lmbench.api import Distribution, InputError, Requests, Scores, State
from lmbench.kinds import TIE, credit
from lmbench.text import Floats, Ints, Vocabulary, extend_ngrams, find_ngrams, stream

MAX_ORDER = 32
TABLES = ("keys", "logprobs", "backoffs")
CANDIDATES_AT_ONCE = 2**20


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

    def on(self, device: str, *, tensors: bool = False) -> Self:
        """The same tables on another device. The CPU needs no torch, unless `tensors` asks."""
        xp: ModuleType = np
        if tensors or device != "cpu":
            import torch as xp
        moved: dict[str, Any] = {
            name: [
                xp.asarray(self._to_numpy(array), device=device) for array in getattr(self, name)
            ]
            for name in TABLES
        }
        return replace(self, **moved, xp=xp, device=device)

    def score(self, requests: Requests) -> Scores:
        words = stream(requests.texts, self.vocabulary)
        at = requests.targets + requests.owners + 1
        contexts, ngrams = self._ranks(words, at)
        logprobs = self._back_off(contexts, ngrams)
        top = self._top(contexts, words[at]) if requests.top else None
        distribution = self._distribution(contexts, words[at]) if requests.distribution else None
        return Scores(logprobs, top, plain=logprobs, distribution=distribution)

    def _ranks(self, words: Ints, at: Ints) -> tuple[list[Any], list[Any]]:
        """By order, the ranks of the n-grams that end just before, and right at, these places."""
        places = self._array(at)
        ranks = list(find_ngrams(self.keys, self._array(words), self.start + 1, self.xp))
        return [rank[places - 1] for rank in ranks[:-1]], [rank[places] for rank in ranks]

    def _back_off(self, contexts: list[Any], ngrams: list[Any]) -> Floats:
        xp, result = self.xp, self.logprobs[0][ngrams[0]]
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
        entropy, rank = np.empty((2, len(words)))
        likeliest = np.empty(len(words), np.int64)
        for logprobs, targets, rows in self._next_words(contexts, len(words)):
            finite = np.where(np.isinf(logprobs), 0, logprobs)
            entropy[targets] = -(np.exp(logprobs) * finite).sum(1)[rows]
            likeliest[targets] = logprobs.argmax(1)[rows]
            for target, row in zip(targets.tolist(), rows.tolist(), strict=True):
                own = logprobs[row, words[target]]
                rank[target] = 1 + np.count_nonzero(logprobs[row] > own + TIE)
        return Distribution(entropy, rank, [self.vocabulary.words[n] for n in likeliest.tolist()])

    def _next_words(self, contexts: list[Any], size: int) -> Iterator[tuple[Floats, Ints, Ints]]:
        """Score the whole vocabulary after each distinct context, some contexts at a time.

        It yields the matrix [context, word], the targets that have these contexts, and their rows.
        """
        columns = np.stack([np.zeros(size, np.int64), *map(self._to_numpy, contexts)], 1)
        distinct, which = np.unique(columns, axis=0, return_inverse=True)
        by_context, step = np.argsort(which), max(CANDIDATES_AT_ONCE // self.start, 1)
        sorted_contexts = which[by_context]
        for first in range(0, len(distinct), step):
            part = distinct[first : first + step]
            candidates = self._array(np.tile(np.arange(self.start), len(part)))
            before = [self._array(np.repeat(ranks, self.start)) for ranks in part.T[1:]]
            ngrams = [
                extend_ngrams(keys, ranks, candidates, self.start + 1, self.xp)
                for keys, ranks in zip(self.keys[1:], before, strict=True)
            ]
            logprobs = self._back_off(before, [candidates, *ngrams]).reshape(len(part), -1)
            targets = by_context[slice(*np.searchsorted(sorted_contexts, [first, first + step]))]
            yield logprobs, targets, which[targets] - first

    def _array(self, values: Ints) -> Any:
        return self.xp.asarray(values.astype(np.int64), device=self.device)

    def _to_numpy(self, array: Any) -> Floats:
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
        keys, logprobs, backoffs = (
            [
                state.arrays[key]
                for n in range(MAX_ORDER)
                if (key := f"{name}.{n + 1}") in state.arrays
            ]
            for name in TABLES
        )
        vocabulary = Vocabulary(state.values["words"])
        if len(vocabulary) + 1 != len(keys[0]):
            raise InputError("the tables do not fit the words")
        return cls(vocabulary, keys, logprobs, backoffs, state.values["details"])
