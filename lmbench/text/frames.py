"""A pandas or Polars data frame in the place of a file."""

import math
from collections.abc import Iterator
from typing import Any

from lmbench.errors import InputError
from lmbench.text.reading import cell_text


class Frame:
    """Its cells as text, like those of a file. Its rows are counted from 1."""

    def __init__(self, names: list[str], columns: list[list[str]]) -> None:
        self.names = names
        self.columns = columns

    @staticmethod
    def is_one(value: object) -> bool:
        return hasattr(value, "columns") and hasattr(value, "shape")

    @classmethod
    def of(cls, frame: Any) -> "Frame":
        """A pandas index counts as a column if it has a name."""
        index_names = getattr(getattr(frame, "index", None), "names", ())
        if any(index_names):
            is_also_column = any(name in frame.columns for name in index_names)
            frame = frame.reset_index(drop=is_also_column)
        names = [str(name) for name in frame.columns]
        if len(set(names)) < len(names):
            raise InputError(f"the data frame has two columns of one name: {names}")
        return cls(names, [list(map(_text, frame[name].to_list())) for name in frame.columns])

    def __str__(self) -> str:
        return "data frame"

    def rows(self, *, header: bool) -> Iterator[tuple[int, dict[str, str]]]:
        names = self.names if header else [str(n + 1) for n in range(len(self.names))]
        for number, cells in enumerate(zip(*self.columns, strict=True), 1):
            yield number, dict(zip(names, cells, strict=True))


def _text(value: object) -> str:
    """pandas has several values that mean an empty cell."""
    is_nan = isinstance(value, float) and math.isnan(value)
    return "" if is_nan or type(value).__name__ in {"NAType", "NaTType"} else cell_text(value)
