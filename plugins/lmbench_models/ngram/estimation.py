"""Training: smoothing the counts order by order, in blocks that fit the cache."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from lmbench.api import NotApplicableError, Training, in_threads
from lmbench.text import Floats, Ints, NgramCounts, NgramTable
from lmbench_models.ngram import smoothing
from lmbench_models.ngram.model import BackoffModel
from lmbench_models.ngram.smoothing import Ngrams, Smoothed, Smoothing
from lmbench_models.ngram.weights import fit_weights, predicted_counts

BLOCK = 2**16
"""About how many n-grams are smoothed at once."""

Method = Callable[[Ngrams], Smoothed]


def estimate(training: Training, order: int, name: Smoothing, delta: float) -> BackoffModel:
    rows = training.rows
    counted = NgramCounts.of(rows.texts, order)
    vocabulary = counted.vocabulary
    tables = counted.tables
    size = len(vocabulary)
    if rows.labels is not None and len(rows.vocabulary) > size:
        raise NotApplicableError("its labels never occur in the text, so no count can learn them")
    details: dict[str, list[Any]] = defaultdict(list)
    if name == "interpolated":
        details["weights"] = fit_weights(*training.held_out(), size, order)

    # Below the unigrams stands the uniform distribution, which has one n-gram: the empty one.
    probabilities: list[Floats] = [np.array([1 / size])]
    gammas = []
    first_opening = 1
    for n, table in enumerate(tables, 1):
        first_full = 0 if n == order else first_opening
        # The start marker has the highest id, so the n-grams that open with it come last.
        first_opening = size if n == 1 else int(table.keys.searchsorted(first_opening * (size + 1)))
        counts = predicted_counts(table, n)
        if name == "kneser-ney" and n < order:
            counts = _continuation_counts(counts, tables[n], first_opening)
        method = _method(name, counts, n, delta, details)
        this = _Order(n, table, counts, probabilities[-1], first_full, size)
        smoothed = this.smooth(method)
        probabilities.append(smoothed.probabilities)
        gammas.append(smoothed.gamma)

    logprobs = probabilities[1:]
    backoffs = gammas[1:]
    with np.errstate(divide="ignore"):
        for array in *logprobs, *backoffs:
            np.log(array, out=array)
    logprobs[0][size] = -np.inf
    keys = [table.keys for table in tables]
    return BackoffModel(vocabulary, keys, logprobs, backoffs, dict(details))


def _continuation_counts(counts: Ints, longer: NgramTable, first_opening: int) -> Ints:
    """How many different words precede each n-gram. One that opens a text keeps its own count."""
    continuations = np.zeros(len(counts), np.int32)
    np.add.at(continuations, longer.suffixes, np.int32(1))
    continuations[first_opening:] = counts[first_opening:]
    return continuations


def _method(
    name: Smoothing, counts: Ints, n: int, delta: float, details: dict[str, list[Any]]
) -> Method:
    """The smoothing of one order. Any discounts that it fits are added to `details`."""
    if name == "mle":
        return smoothing.mle
    if name == "laplace":
        return partial(smoothing.laplace, delta=delta)
    if name == "interpolated":
        return partial(smoothing.interpolated, weight=details["weights"][n - 1])
    counts_of_counts = np.array(
        [np.count_nonzero(counts == k) for k in range(smoothing.RELIABLE + 2)]
    )
    if name == "kneser-ney":
        formula = smoothing.kneser_ney
        fitted = smoothing.kneser_ney_discounts(counts_of_counts)
        substitute = np.array(smoothing.SUBSTITUTE_DISCOUNTS)
    else:
        formula = smoothing.good_turing
        fitted = smoothing.good_turing_discounts(counts_of_counts)
        substitute = np.array(smoothing.SUBSTITUTE_DISCOUNTS[:1])
    discounts = substitute if fitted is None else fitted
    details["discounts"].append(discounts.tolist())
    details["substitute_discounts"].append(fitted is None)
    return partial(formula, discounts=discounts)


@dataclass(frozen=True, eq=False)
class _Order:
    n: int
    table: NgramTable
    counts: Ints
    lower: Floats
    """The probability of each n-gram one order down. Those n-grams are also the contexts."""
    first_full: int
    """The contexts from this rank on are as long as they can be."""
    vocabulary_size: int

    def smooth(self, method: Method) -> Smoothed:
        whole = Smoothed(np.empty(len(self.counts)), np.empty(len(self.lower)))

        def smooth_block(contexts: range) -> tuple[slice, range, Smoothed]:
            ranks = self._continuing(contexts)
            return ranks, contexts, method(self._ngrams(ranks, contexts))

        for ranks, contexts, block in in_threads(smooth_block, self._blocks()):
            whole.probabilities[ranks] = block.probabilities
            whole.gamma[contexts.start : contexts.stop] = block.gamma
        return whole

    @property
    def _radix(self) -> int:
        return self.vocabulary_size + 1

    def _blocks(self) -> Iterator[range]:
        """Each is a range of contexts."""
        cuts = self.table.keys[BLOCK::BLOCK] // self._radix
        edges = sorted({0, *cuts.tolist(), len(self.lower)})
        return (range(first, last) for first, last in pairwise(edges))

    def _continuing(self, contexts: range) -> slice:
        """The ranks of the n-grams that continue these contexts."""
        edges = contexts.start * self._radix, contexts.stop * self._radix
        return slice(*self.table.keys.searchsorted(edges))

    def _ngrams(self, ranks: slice, contexts: range) -> Ngrams:
        return Ngrams(
            counts=self.counts[ranks],
            context=self.table.keys[ranks] // self._radix - contexts.start,
            lower=self.lower.take(self.table.suffixes[ranks]),
            is_full=np.arange(contexts.start, contexts.stop) >= self.first_full,
            vocabulary_size=self.vocabulary_size,
            are_unigrams=self.n == 1,
        )
