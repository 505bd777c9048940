"""Finding test items among training rows."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from lmbench.api import Episode, Rows
from lmbench.probes.training import LeakGuard
from lmbench.text import Words


def with_prompts(episodes: Sequence[Episode]) -> list[Any]:
    """The items that say what no training row may open with."""
    items = (item for episode in episodes for kind in episode.items for item in kind)
    return [item for item in items if hasattr(item, "prompts")]


def held_out(items: Iterable[Any]) -> list[Any]:
    return [item for item in items if not any(part.seen for part in item.slices)]


def leaks(items: Iterable[Any], blocks: Iterable[Rows]) -> Iterator[Words]:
    """Each prompt of these items that a row opens with."""
    guard = LeakGuard(tuple(prompt) for item in items for prompt in item.prompts)
    for block in blocks:
        yield from filter(None, map(guard.leaked, block.texts.bare_rows()))
