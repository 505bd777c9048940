"""The words that a word-level model knows."""

from collections.abc import Iterable, Sequence
from itertools import compress, repeat
from typing import Self

import numpy as np

from lmbench.text.ragged import Ints, Ragged
from lmbench.text.words import END, UNKNOWN, Texts, bare


class Vocabulary:
    """Words without their spacing, numbered from the end word and the unknown word on."""

    END_ID, UNKNOWN_ID = 0, 1

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys([END, UNKNOWN, *words]))
        self._ids = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def of(cls, texts: Texts, labels: Ints | None = None) -> Self:
        """Every word that occurs in `texts` or in their `labels` (see `Rows`), in sorted order."""
        occurs = np.zeros(len(texts.lexicon), bool)
        occurs[texts.ids.values] = True
        if labels is not None:
            occurs[labels[labels >= 0]] = True
        return cls(sorted(compress(texts.bare_lexicon, occurs.tolist())))

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, words: Sequence[str]) -> Ints:
        return self._number(bare(words))

    def encode(self, texts: Texts) -> Ragged:
        return Ragged(self._number(texts.bare_lexicon)[texts.ids.values], texts.ids.lengths)

    def _number(self, words: Sequence[str]) -> Ints:
        return np.fromiter(map(self._ids.get, words, repeat(self.UNKNOWN_ID)), np.int32)
