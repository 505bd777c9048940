"""Data frames. Polars is imported only when one is made."""

from collections.abc import Container, Mapping, Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import polars


def own_columns(cells: Sequence[Mapping[str, str]]) -> dict[str, "polars.Series"]:
    """A user's cells stay text, as they were typed. An empty one is null."""
    import polars

    names = dict.fromkeys(name for row in cells for name in row)
    return {
        name: polars.Series([row.get(name) or None for row in cells], dtype=polars.String)
        for name in names
    }


def beside(theirs: Mapping[str, Any], ours: Mapping[str, Any]) -> "polars.DataFrame":
    """The user's columns and then lmbench's, which gain a prefix where a name is taken."""
    import polars

    renamed = {free_name(name, theirs): column for name, column in ours.items()}
    return polars.DataFrame({**theirs, **renamed})


def free_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name = f"lmbench_{name}"
    return name
