"""The words that a word-level model knows."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np

from lmbench.text.ragged import Ints, Ragged
from lmbench.text.words import END, UNKNOWN, Texts


def _bare(word: str) -> str:
    return word.strip() or word  # Among characters, a space is a word of its own.


class Vocabulary:
    """Words without their spacing, numbered from the end word and the unknown word on."""

    END_ID, UNKNOWN_ID = 0, 1

    def __init__(self, words: Iterable[str]) -> None:
        self.words = list(dict.fromkeys([END, UNKNOWN, *words]))
        self._ids = {word: number for number, word in enumerate(self.words)}

    @classmethod
    def of(cls, texts: Texts) -> Self:
        """Every word that occurs in `texts`, in sorted order."""
        occurs = np.zeros(len(texts.lexicon), bool)
        occurs[texts.ids.values] = True
        return cls(sorted({_bare(texts.lexicon[i]) for i in np.flatnonzero(occurs).tolist()}))

    def __len__(self) -> int:
        return len(self.words)

    def ids(self, words: Sequence[str]) -> Ints:
        return np.array([self._ids.get(_bare(word), self.UNKNOWN_ID) for word in words], np.int32)

    def encode(self, texts: Texts) -> Ragged:
        return Ragged(self.ids(texts.lexicon)[texts.ids.values], texts.ids.lengths)
