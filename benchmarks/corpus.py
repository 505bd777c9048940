"""Text of any size that is like English to an n-gram model.

    python -m benchmarks.corpus FILE WORDS

Word frequencies follow Zipf's law, and frequent words are short. Each word has followers that it
prefers, so bigrams repeat while most 5-grams are new. All seeds share one language.
"""

import sys
from itertools import pairwise
from pathlib import Path

import numpy as np

VOCABULARY, FOLLOWERS = 40_000, 32
FREE_CHOICE = 0.25
"""The share of words that are drawn without regard to the word before."""
SHORTEST_LINE, LONGEST_LINE, LINES_AT_ONCE = 5, 45, 40_000
LETTERS = list("aaeeeiioouébcdfghlmnnprrsstttwy")


def zipf(rng, types, size, exponent=1.15):
    weights = np.cumsum((np.arange(types) + 2.7) ** -exponent)
    return np.searchsorted(weights, weights[-1] * rng.random(size))


def language():
    """The spelling of each word, and [word, preference]: the words that follow it."""
    rng = np.random.default_rng(0)
    spellings = {}
    while len(spellings) < VOCABULARY:
        length = 2 + rng.poisson(0.5 * np.log1p(len(spellings)))
        spellings["".join(rng.choice(LETTERS, length))] = None
    return np.array(list(spellings), object), zipf(rng, VOCABULARY, (VOCABULARY, FOLLOWERS))


def lines(seed):
    """Lists of words, without end."""
    spellings, followers = language()
    rng = np.random.default_rng([1, seed])
    while True:
        ids = zipf(rng, VOCABULARY, (LONGEST_LINE, LINES_AT_ONCE))
        for before, here in pairwise(ids):
            preferred = followers[before, zipf(rng, FOLLOWERS, LINES_AT_ONCE)]
            np.copyto(here, preferred, where=rng.random(LINES_AT_ONCE) > FREE_CHOICE)
        lengths = rng.integers(SHORTEST_LINE, LONGEST_LINE + 1, LINES_AT_ONCE)
        for row, length in zip(ids.T, lengths, strict=True):
            yield spellings[row[:length]].tolist()


def corpus(path, words, seed=0):
    with path.open("w", encoding="utf-8") as file:
        for line in lines(seed):
            file.write(" ".join(line) + "\n")
            words -= len(line)
            if words <= 0:
                break
    return path


if __name__ == "__main__":
    corpus(Path(sys.argv[1]), int(sys.argv[2]))
