"""`parameters=N`: the width at which a network has most nearly that many."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from functools import cache

from lmbench.errors import InputError

MOST_APART = 1.5
"""A network that is this many times too large or too small is not the one that was asked for."""


def nearest_width(wanted: int, widths: Iterable[int], parameters_at: Callable[[int], int]) -> int:
    """`widths` rise. Each one tried is twice the last, so nothing far too large is built."""
    size = cache(parameters_at)
    candidates = []
    tried = 0
    for width in widths:
        candidates.append(width)
        if width >= 2 * tried:
            tried = width
            if size(width) >= wanted:
                break
    if not candidates:
        raise InputError("no width goes with the other options")
    above = bisect_left(candidates, wanted, key=size)
    neighbours = candidates[max(above - 1, 0) : above + 1]
    width = min(neighbours, key=lambda width: abs(size(width) - wanted))
    if not wanted / MOST_APART <= size(width) <= wanted * MOST_APART:
        raise InputError(
            f"no width gives about {wanted:,} parameters: the nearest, {width}, gives "
            f"{size(width):,} with the embeddings; change parameters, or give width"
        )
    return width
