"""Where in a user's file something stands."""

from pathlib import Path
from typing import NamedTuple


class Place(NamedTuple):
    """A result file holds the place of an item, never its text."""

    file: Path
    line: int | str
    """The number of a line or of a workbook's row or, where lines say little, words: `item 3`."""
