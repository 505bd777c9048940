"""The weights of interpolated smoothing, fitted to development text by EM."""

import numpy as np

from lmbench.api import Rows
from lmbench.text import Flags, Floats, Ints, NgramCounts, NgramTable

ITERATIONS = 100


def predicted_counts(table: NgramTable, n: int) -> Ints:
    """The start marker, which is the last unigram, is never predicted."""
    return table.counts if n > 1 else np.append(table.counts[:-1], 0)


def fit_weights(fit: Rows, dev: Rows, vocabulary_size: int, order: int) -> list[float]:
    """For each order, the weight that makes the development rows likeliest."""
    has_context, frequencies = _frequencies(NgramCounts.of(fit.texts, order), dev)
    weights: Floats = np.full(order, 0.5)
    for _ in range(ITERATIONS):
        shares = _expectation(weights, has_context, frequencies, vocabulary_size)
        weights = _maximisation(shares, has_context)
    return list(map(float, weights))


def _frequencies(counted: NgramCounts, dev: Rows) -> tuple[Flags, Floats]:
    """[order, word of `dev`]: whether its context was seen, and c(h w) / c(h)."""
    ranks = counted.find(dev.texts)
    start_marker = len(counted.vocabulary)
    positions = np.flatnonzero(ranks[0] != start_marker)
    has_context, frequencies = [], []
    contexts = np.zeros_like(positions)
    context_count = 1
    for n, (table, rank_at) in enumerate(zip(counted.tables, ranks, strict=True), 1):
        counts = predicted_counts(table, n)
        # The rank -1, for what was not found, reads a last entry of zero.
        by_context = np.bincount(table.keys // (start_marker + 1), counts, context_count + 1)
        totals = by_context[contexts]
        own_counts = np.append(counts, 0)[rank_at[positions]]
        has_context.append(totals > 0)
        frequencies.append(own_counts / np.maximum(totals, 1))
        contexts = rank_at[positions - 1]
        context_count = len(table.keys)
    return np.array(has_context), np.array(frequencies)


def _expectation(
    weights: Floats, has_context: Flags, frequencies: Floats, vocabulary_size: int
) -> Floats:
    """[order, word]: the chance that this order produced the word. Order 0 is uniform."""
    orders, words = frequencies.shape
    shares = np.empty((orders + 1, words))
    passed_down = np.ones(words)
    for n in range(orders, 0, -1):
        weight = np.where(has_context[n - 1], weights[n - 1], 0)
        shares[n] = passed_down * (weight * frequencies[n - 1])
        passed_down = passed_down * (1 - weight)
    shares[0] = passed_down * (1 / vocabulary_size)
    shares /= shares.sum(0)
    return shares


def _maximisation(shares: Floats, has_context: Flags) -> Floats:
    """Of the words that came down to each order, the share that it produced."""
    produced = shares[1:].sum(1)
    came_down = (shares.cumsum(0)[1:] * has_context).sum(1)
    # One imagined word on either side keeps each weight away from 0 and 1.
    weights: Floats = (produced + 1) / (came_down + 2)
    return weights
