"""From counts to probabilities.

Every method gives, for each order, the probability p(w | h) of each n-gram that was seen, and for
each context h the weight gamma(h) of the order below, to which all other words fall back.
c(h w) is a count, c(h) the sum of the counts after h, and V the size of the vocabulary.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Literal

import numpy as np

from lmbench.api import NotApplicableError, Rows, Training
from lmbench.text import Flags, Floats, Ints, NgramCounts
from lmbench_models.ngram.model import BackoffModel

Smoothing = Literal["kneser-ney", "mle", "laplace", "good-turing", "interpolated"]

SUBSTITUTE_DISCOUNTS = (0.5, 1.0, 1.5)
RELIABLE = 5
"""Katz leaves counts above this as they are."""


@dataclass(frozen=True, eq=False)
class Order:
    """The n-grams of one order."""

    counts: Ints
    context: Ints
    """The rank of each n-gram's context among `contexts` of them."""
    contexts: int
    lower: Floats
    """p(w | h less its first word), for each n-gram."""
    full: Flags | bool
    """Which contexts are as long as they can be: of the highest order, or reaching the start."""
    size: int
    note: Callable[[str, Any], None]

    def sum(self, values: Floats | Ints | Flags) -> Floats:
        return np.bincount(self.context, values, self.contexts).astype(np.float64, copy=False)

    @cached_property
    def totals(self) -> Floats:
        return self.sum(self.counts)

    def mix(self, kept: Floats | Ints) -> tuple[Floats, Floats]:
        """p = kept / c(h) + gamma(h) * lower, where gamma(h) is the share that was not kept."""
        totals = np.maximum(self.totals, 1)
        gamma = (totals - self.sum(kept)) / totals
        probabilities = (gamma * totals)[self.context]
        probabilities *= self.lower  # In place, as these arrays are large.
        probabilities += kept
        probabilities /= totals[self.context]
        return probabilities, gamma


def mle(order: Order) -> tuple[Floats, Floats]:
    """p = c(h w) / c(h). Only an unseen context falls back."""
    return order.mix(order.counts)


def laplace(order: Order, delta: float) -> tuple[Floats, Floats]:
    """p = (c(h w) + delta) / (c(h) + delta V). Shorter contexts are not consulted."""
    weight = order.full * order.totals / (order.totals + delta * order.size)
    return order.mix(order.counts * weight[order.context])


def interpolated(order: Order, weight: float) -> tuple[Floats, Floats]:
    """p = weight * c(h w) / c(h) + (1 - weight) * lower (Jelinek and Mercer 1980)."""
    return order.mix(order.counts * weight)


def kneser_ney(order: Order) -> tuple[Floats, Floats]:
    """Each count gives up D_1, D_2 or D_3+ (Chen and Goodman 1998), on continuation counts.

    With n_k n-grams of count k: Y = n_1 / (n_1 + 2 n_2), and D_k = k - (k + 1) Y n_{k+1} / n_k.
    """
    capped = np.minimum(order.counts, 5)
    n, k = np.bincount(capped, minlength=6), np.arange(1, 4)
    discounts = k - (k + 1) * n[1] / max(n[1] + 2 * n[2], 1) * n[2:5] / np.maximum(n[1:4], 1)
    fitted = bool(n[1:4].all() and (discounts > 0).all())
    if not fitted:
        discounts = np.array(SUBSTITUTE_DISCOUNTS)
    order.note("discounts", discounts.tolist())
    order.note("substitute_discounts", not fitted)
    return order.mix(order.counts - np.array([0, *discounts, discounts[2], discounts[2]])[capped])


def good_turing(order: Order) -> tuple[Floats, Floats]:
    """p = c*(h w) / c(h), and what is left goes to the unseen words alone (Katz 1987).

    c* = ((c + 1) n_{c+1} / n_c - c t) / (1 - t), with t = (K + 1) n_{K+1} / n_1, for c up to K.
    K is the highest cut-off up to 5 at which every c* lies between 0 and c.
    """
    counts = order.counts
    n, cuts = np.bincount(np.minimum(counts, RELIABLE + 2), minlength=RELIABLE + 3), np.zeros(0)
    for top in range(2, RELIABLE + 1):
        c = np.arange(1, top + 1)
        if n[c].all() and (t := (top + 1) * n[top + 1] / n[1]) < 1:
            starred = ((c + 1) * n[c + 1] / n[c] - c * t) / (1 - t)
            cuts = c - starred if ((starred > 0) & (starred < c)).all() else cuts
    order.note("substitute_discounts", not len(cuts))
    cuts = cuts if len(cuts) else np.array(SUBSTITUTE_DISCOUNTS[:1])
    order.note("discounts", cuts.tolist())
    kept = counts - np.array([0, *cuts, 0])[np.minimum(counts, len(cuts) + 1)]

    # A context with only reliable counts would leave nothing, so it counts one more occurrence.
    totals = order.totals + (order.sum(counts - kept) == 0)
    if order.contexts == 1 and not counts[:-1].all():  # Unigrams: the unseen words are listed too.
        left = 1 - kept.sum() / totals[0]
        return np.where(counts > 0, kept / totals[0], left / (counts[:-1] == 0).sum()), np.zeros(1)
    room = order.sum(counts > 0) < order.size
    totals = np.where(room, totals, order.sum(kept))
    unseen = np.maximum(1 - order.sum(order.lower), np.finfo(float).tiny)
    return kept / totals[order.context], np.where(room, (1 - order.sum(kept) / totals) / unseen, 1)


def estimate(training: Training, order: int, smoothing: Smoothing, delta: float) -> BackoffModel:
    counted = NgramCounts.of(training.rows.texts, order)
    vocabulary, levels = counted.vocabulary, counted.levels
    if training.rows.labels is not None and len(training.rows.vocabulary) > len(vocabulary):
        raise NotApplicableError("its labels never occur in the text, so no count can learn them")
    size, details = len(vocabulary), dict[str, Any]()
    methods: list[Callable[[Order], tuple[Floats, Floats]]]
    if smoothing == "interpolated":
        details["weights"] = _fit_weights(*training.held_out(), size, order)
        methods = [partial(interpolated, weight=weight) for weight in details["weights"]]
    else:
        known = {"mle": mle, "good-turing": good_turing, "kneser-ney": kneser_ney}
        methods = [known.get(smoothing, partial(laplace, delta=delta))] * order

    probabilities, logprobs, backoffs = np.array([1 / size]), [], []
    from_start = np.zeros(1, bool)
    for n, (level, method) in enumerate(zip(levels, methods, strict=True), 1):
        counts, context = _predicted(level.counts, n), level.keys // (size + 1)
        full = from_start | (n == order)
        from_start = from_start[context] if n > 1 else level.keys == size
        if smoothing == "kneser-ney" and n < order:  # How many different words precede it.
            continuations = np.bincount(levels[n].suffixes, minlength=len(counts))
            counts = np.where(from_start, counts, continuations)
        this = Order(
            counts,
            context,
            len(probabilities),
            probabilities[level.suffixes],
            full,
            size,
            lambda key, value: details.setdefault(key, []).append(value),
        )
        probabilities, gamma = method(this)
        with np.errstate(divide="ignore"):
            logprobs.append(np.log(probabilities))
            backoffs.append(np.log(gamma))
    logprobs[0][size] = -np.inf
    return BackoffModel(
        vocabulary, [level.keys for level in levels], logprobs, backoffs[1:], details
    )


def _predicted(counts: Ints, n: int) -> Ints:
    """The start marker, which is the last unigram, is never predicted."""
    return counts if n > 1 else np.append(counts[:-1], 0)


def _fit_weights(fit: Rows, dev: Rows, size: int, order: int) -> list[float]:
    """The weight of each order that makes the development rows likeliest, by EM."""
    counted = NgramCounts.of(fit.texts, order)
    found, radix = counted.find(dev.texts), len(counted.vocabulary) + 1
    at, ranks = np.flatnonzero(found[0] < radix - 1), [np.zeros_like(found[0]), *found]
    seen, frequency, contexts = [], [], 1
    for n, level in enumerate(counted.levels, 1):
        counts, below, rank = _predicted(level.counts, n), ranks[n - 1], ranks[n]
        # Rank -1, for what was not found, reads the last entry: a zero.
        totals = np.bincount(level.keys // radix, counts, contexts + 1)[below[at - 1]]
        seen.append(totals > 0)
        frequency.append(np.append(counts, 0)[rank[at]] / np.maximum(totals, 1))
        contexts = len(level.keys)
    weights = np.full(order, 0.5)
    for _ in range(100):
        used = weights[:, None] * seen
        reached = np.cumprod(np.vstack([np.ones(len(at)), 1 - used[::-1]]), 0)[::-1]
        shares = reached * np.vstack([np.full(len(at), 1 / size), used * frequency])
        shares /= shares.sum(0)
        # One imagined word on either side keeps each weight away from 0 and 1.
        weights = (shares[1:].sum(1) + 1) / ((shares.cumsum(0)[1:] * seen).sum(1) + 2)
    return list(map(float, weights))
