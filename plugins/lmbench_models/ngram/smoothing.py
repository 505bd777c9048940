"""From counts to probabilities.

Every method gives, for each order, the probability p(w | h) of each n-gram that was seen, and for
each context h the weight gamma(h) of the order below, to which all other words fall back.
c(h w) is a count, c(h) the sum of the counts after h, V the size of the vocabulary, and n_k the
number of n-grams with the count k.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from lmbench.text import Flags, Floats, Ints

Smoothing = Literal["kneser-ney", "mle", "laplace", "good-turing", "interpolated"]

SUBSTITUTE_DISCOUNTS = (0.5, 1.0, 1.5)
"""For counts that are too few or too regular to give discounts of their own."""
RELIABLE = 5
"""Katz leaves counts above this as they are."""


class Smoothed(NamedTuple):
    probabilities: Floats
    gamma: Floats


@dataclass(frozen=True, eq=False)
class Ngrams:
    """All the n-grams that continue some contexts of one length."""

    counts: Ints
    context: Ints
    """For each n-gram, the number of its context."""
    lower: Floats
    """For each n-gram, p(w | h less its first word)."""
    is_full: Flags
    """For each context, whether it is of the highest order or reaches the start of its text."""
    vocabulary_size: int
    are_unigrams: bool
    """Unigrams list the unseen words too, and end with the start marker."""

    def sum(self, values: Floats | Ints | Flags) -> Floats:
        """For each context, the sum over its n-grams."""
        return np.bincount(self.context, values, len(self.is_full)).astype(np.float64, copy=False)

    @cached_property
    def totals(self) -> Floats:
        """c(h)."""
        return self.sum(self.counts)

    def mix(self, kept: Floats | Ints) -> Smoothed:
        """p = kept / c(h) + gamma(h) * lower, where gamma(h) is the share that was not kept."""
        totals = np.maximum(self.totals, 1)
        gamma = (totals - self.sum(kept)) / totals
        given_up = (gamma * totals)[self.context]
        return Smoothed((kept + given_up * self.lower) / totals[self.context], gamma)


def mle(ngrams: Ngrams) -> Smoothed:
    """p = c(h w) / c(h). Only an unseen context falls back."""
    return ngrams.mix(ngrams.counts)


def laplace(ngrams: Ngrams, delta: float) -> Smoothed:
    """p = (c(h w) + delta) / (c(h) + delta V). Shorter contexts are not consulted."""
    weight = ngrams.totals / (ngrams.totals + delta * ngrams.vocabulary_size)
    weight[~ngrams.is_full] = 0
    return ngrams.mix(ngrams.counts * weight[ngrams.context])


def interpolated(ngrams: Ngrams, weight: float) -> Smoothed:
    """p = weight * c(h w) / c(h) + (1 - weight) * lower (Jelinek and Mercer 1980)."""
    return ngrams.mix(ngrams.counts * weight)


def kneser_ney(ngrams: Ngrams, discounts: Floats) -> Smoothed:
    """Each count gives up D_1, D_2 or D_3+ (Chen and Goodman 1998), on continuation counts."""
    by_count = np.array([0, *discounts])
    return ngrams.mix(ngrams.counts - by_count.take(ngrams.counts, mode="clip"))


def kneser_ney_discounts(n: Ints) -> Floats | None:
    """Y = n_1 / (n_1 + 2 n_2), and D_k = k - (k + 1) Y n_{k+1} / n_k."""
    k = np.arange(1, 4)
    if not n[k].all():
        return None
    discounts: Floats = k - (k + 1) * n[1] / (n[1] + 2 * n[2]) * n[k + 1] / n[k]
    return discounts if (discounts > 0).all() else None


def good_turing(ngrams: Ngrams, discounts: Floats) -> Smoothed:
    """p = c*(h w) / c(h), and what is left goes to the unseen words alone (Katz 1987)."""
    counts = ngrams.counts
    by_count = np.array([0, *discounts, 0])
    kept = counts - by_count.take(counts, mode="clip")

    # A context with only reliable counts would leave nothing, so it counts one more occurrence.
    leaves_nothing = ngrams.sum(counts - kept) == 0
    totals = np.where(leaves_nothing, ngrams.totals + 1, ngrams.totals)
    if ngrams.are_unigrams and (unseen_words := np.count_nonzero(counts[:-1] == 0)):
        left = 1 - kept.sum() / totals[0]
        return Smoothed(np.where(counts > 0, kept / totals[0], left / unseen_words), np.zeros(1))

    has_unseen = ngrams.sum(counts > 0) < ngrams.vocabulary_size
    totals = np.where(has_unseen, totals, ngrams.sum(kept))
    left_over = 1 - ngrams.sum(kept) / totals
    lower_of_unseen = np.maximum(1 - ngrams.sum(ngrams.lower), np.finfo(float).tiny)
    gamma = np.where(has_unseen, left_over / lower_of_unseen, 1)
    return Smoothed(kept / totals[ngrams.context], gamma)


def good_turing_discounts(n: Ints) -> Floats | None:
    """c - c*, for each count c up to a cut-off K.

    c* = ((c + 1) n_{c+1} / n_c - c t) / (1 - t), with t = (K + 1) n_{K+1} / n_1. K is the highest
    cut-off up to 5 at which every c* lies between 0 and c.
    """
    for cut_off in range(RELIABLE, 1, -1):
        c = np.arange(1, cut_off + 1)
        if not n[c].all():
            continue
        t = (cut_off + 1) * n[cut_off + 1] / n[1]
        if t >= 1:
            continue
        starred: Floats = ((c + 1) * n[c + 1] / n[c] - c * t) / (1 - t)
        if ((starred > 0) & (starred < c)).all():
            return c - starred
    return None
