"""What all kinds of item share."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from lmbench.api import Requests, Scores, Slice, Tally
from lmbench.text import Flags, Floats, Ints

TIE = 1e-9
"""Log-probabilities closer than this, in nats, are equal: a reordered sum is still a tie."""


class Sliced(Protocol):
    @property
    def slices(self) -> Sequence[Slice]: ...


def credit(scores: Floats) -> Floats:
    """Along the last axis, 1/m for each of the m best scores and 0 for the rest, also at -inf."""
    best = scores >= scores.max(-1, keepdims=True) - TIE
    shares: Floats = best / best.sum(-1, keepdims=True)
    return shares


def group(memberships: Iterable[Iterable[Slice]]) -> dict[Slice, list[int]]:
    """For each slice, the numbers of the items that are in it."""
    members: dict[Slice, list[int]] = defaultdict(list)
    first = 0
    for slices, alike in groupby(memberships):  # Neighbours are mostly in the same slices.
        numbers = range(first, first + len(list(alike)))
        for part in slices:
            members[part] += numbers
        first = numbers.stop
    return members


def tally_slices(
    items: Sequence[Sliced],
    metric: str,
    outcomes: Floats,
    chances: Floats | None = None,
    shortcuts: Mapping[str, Floats] | None = None,
) -> list[Tally]:
    """Group a column of outcomes, one for each item, by the slices that the items are in."""
    return [
        Tally(
            part,
            metric,
            outcomes[members],
            items=[items[number] for number in members],
            chance=None if chances is None else _mean(chances[members]),
            shortcuts={rule: each[members] for rule, each in (shortcuts or {}).items()},
        )
        for part, members in group(item.slices for item in items).items()
    ]


def _mean(chances: Floats) -> float:
    """Exact if all are equal."""
    return float(chances[0] + (chances - chances[0]).mean())


def score_columns(requests: Requests, scores: Scores) -> dict[str, NDArray[Any]]:
    """For each request, the columns that all item tables have. `unknown` counts words."""
    return {
        "logprob": requests.totals(scores.logprobs),
        "tokens": requests.totals(scores.token_counts).astype(np.int32),
        "unknown": requests.totals(scores.unknown_flags).astype(np.int32),
    }


def choose(scores: Floats, correct: Flags, sizes: Ints) -> tuple[Floats, Floats]:
    """Each item's outcome and margin. `sizes` says how many candidates, in a row, each one has.

    The outcome is the share of right ones among the best. The margin is the best right score minus
    the best wrong one.
    """
    starts = np.cumsum(sizes) - sizes
    right = np.maximum.reduceat(np.where(correct, scores, -np.inf), starts)
    wrong = np.maximum.reduceat(np.where(correct, -np.inf, scores), starts)
    best = scores >= np.repeat(np.maximum(right, wrong), sizes) - TIE
    outcomes = np.add.reduceat(best & correct, starts) / np.add.reduceat(best, starts)
    with np.errstate(invalid="ignore"):
        return outcomes, np.where(right == wrong, 0, right - wrong)


def too_long(requests: Requests, scores: Scores) -> Flags:
    """For each request, whether the model could not read it at once."""
    return np.zeros(len(requests), bool) if scores.windowed is None else scores.windowed


def fingerprint(*parts: object) -> str:
    """A hash of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()
