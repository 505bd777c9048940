"""Parts of simple rules."""

from collections import Counter
from collections.abc import Iterable


def majority(votes: Iterable[str]) -> str | None:
    """The most frequent vote, unless there is a tie."""
    ranked = Counter(votes).most_common(2)
    if not ranked:
        return None
    if len(ranked) == 2 and ranked[0][1] == ranked[1][1]:
        return None
    return ranked[0][0]
