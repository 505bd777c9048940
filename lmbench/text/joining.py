"""Texts that are joined from the rows of a table, each row a word or a region."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np

from lmbench.settings import Split
from lmbench.text.ragged import Flags, Floats, Ints
from lmbench.text.words import Texts, split_untrimmed


@dataclass(frozen=True, eq=False)
class Joined:
    """The rows `The`, `gates,` and `shut` give the words `The`, ` gates`, `,` and ` shut`.

    Their `rows` are 0, 1, 1 and 2. What joins two rows goes with the second.
    """

    texts: Texts
    rows: Ints
    """For each word of the texts, the row that it comes from."""
    size: int
    """The number of rows, with those that are empty."""

    @classmethod
    def of(
        cls, cells: Sequence[str], groups: Sequence[Sequence[int]], join: str, split: Split
    ) -> Self:
        """A group whose rows are all empty gives no text."""
        words_of = cache(lambda text: split_untrimmed(text, split))
        texts, rows = [], []
        for group in groups:
            words: list[str] = []
            for row in group:
                if cells[row]:
                    own = words_of(join + cells[row] if words else cells[row])
                    words += own
                    rows += [row] * len(own)
            if words:
                texts.append(words)
        return cls(Texts.of(texts), np.array(rows, np.int64), len(cells))

    @cached_property
    def continues(self) -> Flags:
        """For each word, whether it is of the same row as the word before it."""
        continues: Flags = np.diff(self.rows, prepend=-1) == 0
        return continues

    def totals(self, per_word: Floats | Ints | Flags) -> Floats:
        """The sum over each row's words."""
        return np.bincount(self.rows, per_word, self.size).astype(np.float64)
