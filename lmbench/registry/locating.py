"""Naming the items of a user's file by their places, so that no result file holds their text."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, takewhile
from pathlib import Path
from typing import Any

from lmbench.api import Episode
from lmbench.kinds import fingerprint
from lmbench.text import Place


def items_of(episodes: Sequence[Episode]) -> Iterator[Any]:
    return (item for episode in episodes for kind in episode.items for item in kind)


def items_hash(episodes: Sequence[Episode]) -> str:
    parts = (kind.fingerprint() for episode in episodes for kind in episode.items)
    return fingerprint(*parts)[:16]


def layout_hash(episodes: Sequence[Episode]) -> str:
    """Of the items' lines and slices, which can change while the items stay the same."""
    placed = list(takewhile(lambda item: getattr(item, "place", None), items_of(episodes)))
    lines = [item.place.line for item in placed]
    stretches = groupby(getattr(item, "slices", ()) for item in placed)
    slices = [(slices, len(list(members))) for slices, members in stretches]
    return fingerprint(lines, slices)[:16]


def file_name(path: Path) -> str:
    """The path as it was given, but for the name of the user's home folder."""
    if path.is_relative_to(Path.home()):
        path = "~" / path.relative_to(Path.home())
    return path.as_posix()


@dataclass(frozen=True, eq=False)
class Locator:
    """An item without a place of its own is named by its number among all the task's items."""

    episodes: Sequence[Episode]
    files: dict[Path, str]
    """The files of the items that have been located, each with its name in the result file."""

    def __call__(self, item: object) -> str:
        place = getattr(item, "place", None)
        if not isinstance(place, Place):
            return f"item {self._numbers.get(str(item), '?')}"
        if place.file not in self.files:
            self.files[place.file] = file_name(place.file)
        return f"{self.files[place.file]}:{place.line}"

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {str(item): number for number, item in enumerate(items_of(self.episodes), 1)}
