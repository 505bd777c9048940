"""Finding the prefixes that rows share, so that a causal model computes each one once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lmbench.text.ragged import Ints, Ragged, spans


@dataclass(frozen=True, eq=False)
class PrefixTree:
    """The trie of some rows.

    `rows` holds them sorted, each before its own prefixes. A row shares its first `shared` values
    with the row above, and adds a node for each value after those. A node is named by the index
    in `rows.values` of the value that added it; `nodes` gives the node of each original value.

    The rows [1, 2] and [1, 3] are sorted as [1, 3] and [1, 2], and `shared` is [0, 1]. The nodes
    are 0, 1 and 3, and the original values 1 2 1 3 have the nodes 0 3 0 1.
    """

    rows: Ragged
    shared: Ints
    nodes: Ints

    @classmethod
    def of(cls, original: Ragged) -> Self:
        order = original.sort_order(reverse=True)
        rows = original.take(order)
        shared = _shared_with_row_above(rows)

        # Down each column, a value belongs to the nearest node at or above it.
        positions = rows.positions
        by_column = np.argsort(positions, kind="stable")
        adds_node = (positions >= shared[rows.rows])[by_column]
        latest_node = by_column[adds_node][np.cumsum(adds_node) - 1]

        original_index = spans(original.starts[order], rows.lengths)
        nodes = np.empty(len(rows.values), np.int64)
        nodes[original_index[by_column]] = latest_node
        return cls(rows, shared, nodes)


def _shared_with_row_above(rows: Ragged) -> Ints:
    row_ids = rows.rows
    positions = rows.positions
    length_above = np.append(0, rows.lengths[:-1])[row_ids]
    value_above = rows.values[np.arange(len(rows.values)) - length_above]
    differs = (positions >= length_above) | (rows.values != value_above)
    shared = rows.lengths.copy()
    np.minimum.at(shared, row_ids[differs], positions[differs])
    return shared
