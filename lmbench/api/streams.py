"""Generated rows that are drawn as training goes."""

from collections.abc import Callable, Iterator
from functools import cached_property

from lmbench.api.rows import Rows
from lmbench.errors import NotApplicableError
from lmbench.text import Ints, Texts, Vocabulary

MOST_WORDS_AT_ONCE = 50_000_000


class RowStream(Rows):
    """Rows in blocks, none of which is drawn until a model trains.

    The first block is then held, and gives the vocabulary. `blocks` draws each later one anew. A
    model that reads `texts`, `labels` or `sources` gets those of all the blocks together.
    """

    def __init__(self, draw: Callable[[int, int], Rows], size: int, block_size: int) -> None:
        """`draw(number, size)` gives a block, which must be the same at each call."""
        self._draw = draw
        self._size = size
        self._block_size = min(block_size, size)

    def blocks(self) -> Iterator[Rows]:
        yield self._first
        later = range(self._block_size, self._size, self._block_size)
        for number, done in enumerate(later, 1):
            yield self._draw(number, min(self._block_size, self._size - done))

    def __len__(self) -> int:
        return self._size if self._has_later_blocks else len(self._first)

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

    @property
    def _has_later_blocks(self) -> bool:
        return self._size > self._block_size

    @cached_property
    def _first(self) -> Rows:
        return self._draw(0, self._block_size)

    @cached_property
    def _whole(self) -> Rows:
        if not self._has_later_blocks:
            return self._first
        words = self._size * self._first.texts.ids.lengths.mean()
        if words > MOST_WORDS_AT_ONCE:
            raise NotApplicableError(
                f"it reads all its training rows at once, and they hold {words:,.0f} words; "
                f"the limit is {MOST_WORDS_AT_ONCE:,}"
            )
        return Rows.joined(list(self.blocks()))
