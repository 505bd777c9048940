"""Finding test items among training rows."""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from lmbench.api import Episode, Rows
from lmbench.probes.training import LeakGuard
from lmbench.text import Words


def with_prompts(items: Iterable[Any]) -> list[Any]:
    """The items that say what no training row may open with."""
    return [item for item in items if hasattr(item, "prompts")]


def blocks_of(episode: Episode, most: int | None = None) -> Iterator[Rows]:
    """Those of its training rows, up to so many, and then its development rows."""
    for rows in episode.train, episode.dev:
        if rows is not None:
            yield from islice(rows.blocks(), most)


def held_out(items: Iterable[Any]) -> list[Any]:
    return [item for item in items if not any(part.seen for part in item.slices)]


def leaks(items: Iterable[Any], blocks: Iterable[Rows]) -> Iterator[Words]:
    """Each prompt of these items that a row opens with."""
    guard = LeakGuard(tuple(prompt) for item in items for prompt in item.prompts)
    for block in blocks:
        yield from filter(None, map(guard.leaked, block.texts.bare_rows()))
