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
    """

    rows: Ragged
    shared: Ints
    nodes: Ints

    @classmethod
    def of(cls, original: Ragged) -> Self:
        keys = original.tolist()
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__, reverse=True), np.int64)
        rows = original.take(order)
        row, position, index = rows.rows, rows.positions, np.arange(len(rows.values))

        above = np.append(0, rows.lengths[:-1])
        differs = (position >= above[row]) | (rows.values != rows.values[index - above[row]])
        shared = rows.lengths.copy()
        np.minimum.at(shared, row[differs], position[differs])

        # Down each column, a value belongs to the nearest node at or above it.
        columns = np.argsort(position, kind="stable")
        adds = (position >= shared[row])[columns]
        nodes = np.empty_like(index)
        places = spans(original.starts[order], rows.lengths)
        nodes[places[columns]] = columns[adds][np.cumsum(adds) - 1]
        return cls(rows, shared, nodes)
