"""How frequent words are in a training text."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lmbench.text.ragged import Floats
from lmbench.text.vocabulary import Vocabulary
from lmbench.text.words import Texts


@dataclass(frozen=True, eq=False)
class Unigram:
    """Each count has one added. All unseen words share one entry, and ends do not count."""

    vocabulary: Vocabulary
    logprobs: Floats

    @classmethod
    def of(cls, texts: Texts) -> Self:
        vocabulary = Vocabulary.of(texts)
        counts = np.bincount(vocabulary.encode(texts).values, minlength=len(vocabulary)) + 1.0
        total = counts.sum() - counts[Vocabulary.END_ID]
        return cls(vocabulary, np.log(counts / total))

    def score(self, texts: Texts) -> Floats:
        """The log-probability of each word."""
        return self.logprobs[self.vocabulary.encode(texts).values]
