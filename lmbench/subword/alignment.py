"""Which word each token belongs to, and from the scores of tokens to those of words."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lmbench.api import Requests, Scores, TokenScores
from lmbench.text import Flags, Floats, Ints, Texts, spans


@dataclass(frozen=True, eq=False)
class Alignment:
    """Which word each token belongs to.

    The words `the`, ` cats` and `.` may have the tokens `the`, ` cat` and `s.`. Then `word` is
    [0, 1, 1], and the full stop is `spanned`: it has no token of its own.
    """

    word: Ints
    """For each token, the index in `texts.ids.values` of the word in which it starts."""
    unknown: Flags
    """For each word, whether the tokenizer loses some of it: to its unknown token, or outright."""
    spanned: Flags
    """For each word, whether its first letter lies in a token that began in an earlier word."""

    @classmethod
    def of(cls, texts: Texts, rows: Ints, offsets: Ints, lost: Flags | None = None) -> Self:
        """From each token's text, and the characters of that text at which it starts and ends.

        `offsets` is [token, start or end]. `lost` marks the tokens that stand for unknown text.
        """
        # Characters are counted through all the texts, and an END counts as one.
        word_sizes = np.array([len(word) or 1 for word in texts.lexicon])[texts.ids.values]
        word_ends = np.cumsum(word_sizes)
        word_starts = word_ends - word_sizes
        text_starts = word_starts[texts.ids.starts]
        starts, ends = (text_starts[rows, None] + offsets).T
        last_words = texts.ids.starts + texts.ids.lengths - 1
        word = np.minimum(np.searchsorted(word_ends, starts, "right"), last_words[rows])

        unknown = np.zeros(len(word_ends), bool)
        if lost is not None:
            lost_characters = spans(starts[lost], ends[lost] - starts[lost])
            unknown[np.searchsorted(word_ends, lost_characters, "right")] = True

        indents = list(map(_indent, texts.lexicon))
        first_letters = word_starts + np.array(indents)[texts.ids.values]
        last_reached = np.searchsorted(first_letters, ends) - 1
        spanned = np.zeros(len(word_ends), bool)
        spanned[spans(word + 1, np.maximum(last_reached - word, 0))] = True
        return cls(word, unknown, spanned)

    def scored(self, requests: Requests) -> Ints:
        """The tokens that start in a target."""
        return np.flatnonzero(np.isin(self.word, requests.targets))

    def scores(self, requests: Requests, logprobs: Floats, top: Floats | None = None) -> Scores:
        """The plain scores of the targets, from those of the `scored` tokens."""
        size = len(requests.targets)
        target = np.searchsorted(requests.targets, self.word[self.scored(requests)])
        sums = np.bincount(target, logprobs, size).astype(float)
        counts = np.bincount(target, minlength=size)
        all_top = None
        if top is not None:
            misses = np.bincount(target, 1 - top, size)
            all_top = (misses == 0).astype(float)
        return Scores(
            sums,
            top=all_top,
            plain=sums,
            tokens=len(logprobs),
            unknown=self.unknown[requests.targets],
            by_token=TokenScores(counts, logprobs, self.spanned[requests.targets]),
        )


def _indent(word: str) -> int:
    """How much whitespace precedes its first letter. A word that is a space has none."""
    return len(word) - len(word.lstrip()) if word.strip() else 0
