"""Rows of unequal length, held as one flat array."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.signedinteger[Any]]
Floats = NDArray[np.floating[Any]]
Flags = NDArray[np.bool_]

VALUES_AT_ONCE = 2**18


def spans(starts: Ints, lengths: Ints) -> Ints:
    """Ranges one after another. The starts [7, 2] and lengths [2, 3] give [7, 8, 2, 3, 4]."""
    before = np.cumsum(lengths) - lengths
    indices: Ints = np.repeat(starts - before, lengths) + np.arange(lengths.sum())
    return indices


def starts_run(values: Ints) -> Flags:
    """Which values differ from the one before. For [4, 4, 7], these are the first and the last."""
    is_new = np.ones(len(values), bool)
    is_new[1:] = values[1:] != values[:-1]
    return is_new


def batches_by_length(lengths: Ints, budget: int) -> Iterator[Ints]:
    """Row numbers, longest first, in batches that hold at most `budget` values with padding."""
    order = np.argsort(-lengths, kind="stable")
    while len(order):
        size = max(budget // int(lengths[order[0]]), 1)
        yield order[:size]
        order = order[size:]


@dataclass(frozen=True, eq=False)
class Ragged:
    """The rows [5, 6] and [7] have the values [5, 6, 7] and the lengths [2, 1].

    Their `starts` are [0, 2], their `rows` [0, 0, 1] and their `positions` [0, 1, 0].
    """

    values: Ints
    lengths: Ints

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> Self:
        return cls(_integers(chain.from_iterable(rows)), _integers(map(len, rows)))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Ints:
        return np.cumsum(self.lengths) - self.lengths

    @property
    def rows(self) -> Ints:
        """The row that each value is in."""
        return np.repeat(np.arange(len(self)), self.lengths)

    @property
    def positions(self) -> Ints:
        """The place of each value within its row."""
        return spans(np.zeros_like(self.lengths), self.lengths)

    def cut(self, starts: Ints, lengths: Ints) -> "Ragged":
        """New rows, each a stretch of `values`."""
        return Ragged(self.values[spans(starts, lengths)], lengths)

    def take(self, rows: Ints) -> "Ragged":
        return self.cut(self.starts[rows], self.lengths[rows])

    def expand(self, table: "Ragged") -> "Ragged":
        """These rows, with each value replaced by that row of the table.

        With the table [[7], [8, 9]], the row [1, 0] becomes [8, 9, 7].
        """
        parts = np.array_split(self.values, 1 + len(self.values) // VALUES_AT_ONCE)
        values = np.concatenate([table.take(part).values for part in parts])
        sizes = np.append(0, table.lengths.astype(np.int32)[self.values])
        size_before = np.cumsum(sizes, out=sizes)
        return Ragged(values, size_before[self.starts + self.lengths] - size_before[self.starts])

    def prepend(self, first: int | Ints) -> "Ragged":
        """These rows, each with one more value in front."""
        return Ragged(np.insert(self.values, self.starts, first), self.lengths + 1)

    def shift(self, first: int) -> "Ragged":
        """The value before each value, and `first` where its row starts."""
        values = np.roll(self.values, 1)
        values[self.starts[self.lengths > 0]] = first
        return Ragged(values, self.lengths)

    def padded(self, fill: int = 0) -> Ints:
        """A matrix of the rows, filled up on the right."""
        inside = np.arange(self.lengths.max(initial=0)) < self.lengths[:, None]
        matrix = np.full(inside.shape, fill, np.int64)
        matrix[inside] = self.values
        return matrix

    def sort_order(self, *, reverse: bool = False) -> Ints:
        """The row numbers in the order of a dictionary. No value may be negative."""
        as_bytes = self.values.astype(">u4").tobytes()  # Bytes compare faster than lists.
        edges = np.append(0, 4 * np.cumsum(self.lengths)).tolist()
        keys = [as_bytes[start:end] for start, end in pairwise(edges)]
        return np.array(sorted(range(len(keys)), key=keys.__getitem__, reverse=reverse), np.int64)

    def tolist(self) -> list[list[int]]:
        values = self.values.tolist()
        starts = self.starts.tolist()
        lengths = self.lengths.tolist()
        return [values[start : start + n] for start, n in zip(starts, lengths, strict=True)]


@dataclass(frozen=True, eq=False)
class Places:
    """Some places in ragged rows, which are to be read from one padded batch after another."""

    by_row: Ragged
    """For each row, the numbers of its places, from left to right."""
    columns: Ints

    @classmethod
    def of(cls, rows: Ragged, places: Ints) -> Self:
        """`places` holds indices into `rows.values`."""
        counts = np.bincount(rows.rows[places], minlength=len(rows))
        return cls(Ragged(np.argsort(places, kind="stable"), counts), rows.positions[places])

    def within(self, batch: Ints, width: int) -> tuple[Ints, Ints, Ints]:
        """The numbers of a batch's places, its distinct cells, and which of those each one is.

        A cell is an index into the flattened batch. With a width of 10, two places in column 3 of
        the first row and one in column 0 of the second give the cells [3, 10], and [0, 0, 1].
        """
        here = self.by_row.take(batch)
        cells = here.rows * width + self.columns[here.values]
        distinct_cells, cell_of = np.unique(cells, return_inverse=True)
        return here.values, distinct_cells, cell_of


def _integers(values: Iterable[int]) -> Ints:
    return np.fromiter(values, np.int64)
