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

    With a size of 4 and a stride of 2, a row of seven values has the windows 0-3, 2-5 and 4-6. The
    values 0 to 3 are read in the first, 4 and 5 in the second, and 6 in the third.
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
        positions = rows.positions[wanted]
        offsets = positions  # Of each wanted value, within its window.
        if size is not None:
            stride = stride or max(size // 2, 1)
            overlap = size - stride
            offsets = np.where(positions < size, positions, overlap + (positions - size) % stride)
        starts, firsts, window_of, counts = np.unique(
            wanted - offsets, return_index=True, return_inverse=True, return_counts=True
        )
        lasts = firsts + counts - 1
        windows = rows.cut(starts, offsets[lasts] + 1)
        origins = rows.rows[wanted[firsts]]
        return cls(windows, starts, origins, windows.starts[window_of] + offsets)
