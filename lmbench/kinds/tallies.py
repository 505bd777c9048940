"""What all kinds of item share."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from lmbench.api import Requests, Scores, Slice
from lmbench.text import Flags, Floats

TIE = 1e-9
"""Log-probabilities closer than this, in nats, are equal: a reordered sum is still a tie."""


def credit(scores: Floats) -> Floats:
    """Along the last axis, 1/m for each of the m best scores and 0 for the rest, also at -inf."""
    best = scores >= scores.max(-1, keepdims=True) - TIE
    shares: Floats = best / best.sum(-1, keepdims=True)
    return shares


def group(memberships: Iterable[Iterable[Slice]]) -> dict[Slice, list[int]]:
    """For each slice, the numbers of the items that are in it."""
    members = defaultdict(list)
    for number, slices in enumerate(memberships):
        for part in slices:
            members[part].append(number)
    return members


def too_long(requests: Requests, scores: Scores) -> Flags:
    return np.zeros(len(requests), bool) if scores.windowed is None else scores.windowed


def fingerprint(*parts: object) -> str:
    """A hash of values whose `repr` is the same in every process."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()
