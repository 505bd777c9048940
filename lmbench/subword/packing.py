"""Packing texts into rows, so that a prefix which several share is computed once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lmbench.text import Ints, PrefixTree, Ragged, spans


@dataclass(frozen=True, eq=False)
class Packed:
    """Each row is a part of the prefix tree, in depth-first order, with the path to its root.

    The texts [1, 2, 4] and [1, 2, 3] fit in one row: [1, 2, 4, 3], with the depths [0, 1, 2, 2].
    Their six values have the places 0 1 2 and 0 1 3.
    """

    rows: Ragged
    depths: Ragged
    places: Ints
    """For each value of the original texts, where in `rows.values` it is computed."""

    @classmethod
    def of(cls, texts: Ragged, room: int) -> Self:
        """A row holds `room` tokens besides its first text's shared path. With 0, one text."""
        tree = PrefixTree.of(texts)
        lengths = tree.rows.lengths
        skipped = tree.shared.copy()
        sizes: list[int] = []
        free = 0
        for n in np.flatnonzero(lengths > tree.shared).tolist():
            new = int(lengths[n] - skipped[n])
            if new <= free:
                sizes[-1] += new
                free -= new
            else:
                sizes.append(int(lengths[n]))
                # A long shared path is worth a longer row, as the next row must repeat it.
                free = max(room - sizes[-1], int(skipped[n]) // 2) if room else 0
                skipped[n] = 0
        kept = spans(tree.rows.starts + skipped, lengths - skipped)
        rows = np.array(sizes, np.int64)
        return cls(
            Ragged(tree.rows.values[kept], rows),
            Ragged(tree.rows.positions[kept], rows),
            np.searchsorted(kept, tree.nodes),
        )
