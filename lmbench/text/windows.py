"""Sliding a window over rows that are longer than a model can read."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lmbench.text.ragged import Ints, Ragged


@dataclass(frozen=True, eq=False)
class Windows:
    """Stretches of some rows, and where in them each wanted value is read.

    Windows begin at multiples of the stride, and a value is read in the first one that holds it.
    What it sees thus depends on its position alone, never on what follows it.
    """

    rows: Ragged
    starts: Ints
    """For each window, where it starts in the original values."""
    origins: Ints
    """For each window, the row that it was cut from."""
    wanted: Ints
    """For each wanted value, its index in `rows.values`."""

    @classmethod
    def slide(cls, rows: Ragged, wanted: Ints, size: int | None, stride: int | None = None) -> Self:
        """`wanted` holds rising indices into `rows.values`. The default stride is half the size."""
        row, position = rows.rows[wanted], rows.positions[wanted]
        offset = position
        if size is not None:
            stride = stride or max(size // 2, 1)
            offset = np.where(position < size, position, size - stride + (position - size) % stride)
        starts, first, window, counts = np.unique(
            wanted - offset, return_index=True, return_inverse=True, return_counts=True
        )
        cut = rows.cut(starts, offset[first + counts - 1] + 1)
        return cls(cut, starts, row[first], cut.starts[window] + offset)
