"""Generated rows that are drawn as training goes."""

from collections.abc import Callable, Iterator
from functools import cached_property

from lmbench.api.rows import Rows
from lmbench.errors import NotApplicableError
from lmbench.text import Ints, Texts, Vocabulary

MOST_WORDS_AT_ONCE = 50_000_000


class RowStream(Rows):
    """Only the first block is held, and gives the vocabulary. `blocks` draws each later one anew.

    A model that reads `texts`, `labels` or `sources` gets those of all the blocks together.
    """

    def __init__(self, first: Rows, later: Callable[[], Iterator[Rows]], size: int) -> None:
        """`later` gives the same blocks at each call, and `size` counts the rows of all."""
        self._first = first
        self._later = later
        self._size = size

    def blocks(self) -> Iterator[Rows]:
        yield self._first
        yield from self._later()

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"RowStream({self._size:,} rows)"

    @property
    def vocabulary(self) -> Vocabulary:
        return self._first.vocabulary

    @property
    def longest(self) -> int:
        return self._first.longest

    @property
    def texts(self) -> Texts:
        return self._whole.texts

    @property
    def labels(self) -> Ints | None:
        return self._whole.labels

    @property
    def sources(self) -> Ints | None:
        return self._whole.sources

    @cached_property
    def _whole(self) -> Rows:
        words = self._size * self._first.texts.ids.lengths.mean()
        if words > MOST_WORDS_AT_ONCE:
            raise NotApplicableError(
                f"it reads all its training rows at once, and they hold {words:,.0f} words; "
                f"the limit is {MOST_WORDS_AT_ONCE:,}"
            )
        return Rows.joined(list(self.blocks()))
