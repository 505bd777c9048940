"""Fuzzy recall (Poli et al. 2024): `old key cat dog old lamp pen cup … so old key [cat] _ [dog]`.

Keys and values have two words. Each first word and each last word is in two keys, so neither
identifies a key alone. Answers are never shown, so the second word of one needs the key too.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import InputError, option
from lmbench.kinds import Rule
from lmbench.text import Words
from lmbench_tasks.english import ADJECTIVES, OBJECTS, THINGS

FEWEST_PAIRS, MOST_PAIRS, QUERIES = 4, 2 * len(ADJECTIVES), 4
VALUES = tuple(word for word in OBJECTS if word not in THINGS)
GAP = "_"


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = option((4, 6, 8, 12, 16, 24), "the ladder", FEWEST_PAIRS, MOST_PAIRS)
    trained: int = option(6, "the most pairs in training", FEWEST_PAIRS, MOST_PAIRS)
    rows: int = probes.sets_option(100)

    def __post_init__(self) -> None:
        if any(pairs % 2 for pairs in (*self.levels, self.trained)):
            raise InputError("each word is in two keys, so the number of pairs must be even")


def draw(rng: Random, pairs: int, options: Options) -> probes.Labelled:
    half = (pairs + 1) // 2
    firsts = rng.sample(ADJECTIVES, half)
    lasts = rng.sample(THINGS, half)
    keys = [(firsts[n], lasts[n - shift]) for n in range(half) for shift in (0, 1)]
    rng.shuffle(keys)
    values = {key: rng.choices(VALUES, k=2) for key in keys}
    words = [*(word for key in keys for word in (*key, *values[key])), "so"]
    source = len(words)
    labels: list[str | None] = [None] * source
    for key in rng.sample(keys, QUERIES):
        words += [*key, GAP]
        labels += [None, *values[key]]
    return probes.Labelled(words, labels, source)


def _look_up(words: Words, key_words: slice) -> str:
    """From the first pair whose key matches the query in these of its two words."""
    wants_second = words[-1] == GAP
    query = words[-3:-1] if wants_second else words[-2:]
    pairs = (words[start : start + 4] for start in range(0, words.index("so"), 4))
    *_, first, second = next(pair for pair in pairs if pair[key_words] == query[key_words])
    return second if wants_second else first


def oracle(words: Words) -> str:
    return _look_up(words, slice(0, 2))


SHORTCUTS: dict[str, Rule] = {
    "first word of the key": lambda words, _: _look_up(words, slice(0, 1)),
    "last word of the key": lambda words, _: _look_up(words, slice(1, 2)),
}

fuzzy_recall = probes.Probe(
    "fuzzy-recall",
    "Recall where keys and values are two words each",
    draw,
    VALUES,
    options=Options,
    ladder="pairs",
    lowest=FEWEST_PAIRS,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["memory"],
)
