"""How large a model is and how it was trained, which every table shows."""

from collections.abc import Sequence
from dataclasses import astuple, fields

from lmbench.results import Size

COLUMNS = tuple(field.name for field in fields(Size))
TITLES = tuple(name.replace("_", " ") for name in COLUMNS)


def size_cells(size: Size) -> list[str]:
    """One for each of `TITLES`. What a model does not have is empty."""
    return [_number(value) for value in astuple(size)]


def size_in_words(size: Size) -> str:
    return sizes_in_words([size])


def sizes_in_words(sizes: Sequence[Size]) -> str:
    """Where they differ, from the least to the most."""
    parts = []
    for title, values in zip(TITLES, zip(*map(astuple, sizes), strict=True), strict=True):
        if known := [value for value in values if value is not None]:
            ends = dict.fromkeys([_number(min(known)), _number(max(known))])
            parts.append(f"{title} {' to '.join(ends)}")
    return ", ".join(parts)


def _number(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:,}" if isinstance(value, int) else f"{value:g}"
