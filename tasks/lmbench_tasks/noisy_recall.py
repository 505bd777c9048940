"""Noisy recall (Poli et al. 2024): `anna cup old red ben key dark so ben [key] anna [cup]`.

Noise stands between the pairs, and a level is its percentage of the words before `so`. Answers are
never shown and values may repeat, so no query helps with another.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import option
from lmbench.kinds import Rule
from lmbench.text import Words
from lmbench_tasks.english import ADJECTIVES, NAMES, OBJECTS

MOST_NOISE = 98


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = option(
        (0, 20, 40, 60, 80, 90, 95), "the ladder, in percent of noise", 0, MOST_NOISE
    )
    trained: int = option(60, "the most noise in training", 0, MOST_NOISE)
    rows: int = probes.sets_option(100)
    pairs: int = option(6, "key-value pairs in a row", 2, len(NAMES))


def draw(rng: Random, noise: int, options: Options) -> probes.Labelled:
    keys = rng.sample(NAMES, options.pairs)
    values = dict(zip(keys, rng.choices(OBJECTS, k=options.pairs), strict=True))
    noise_words = round(2 * options.pairs * noise / (100 - noise))
    pieces: list[Words] = [(word,) for word in rng.choices(ADJECTIVES, k=noise_words)]
    pieces += values.items()
    rng.shuffle(pieces)
    opening = [*(word for piece in pieces for word in piece), "so"]
    asked = rng.sample(keys, len(keys))
    labels = [*[None] * len(opening), *(values[key] for key in asked)]
    return probes.Labelled([*opening, *asked], labels, len(opening))


def oracle(words: Words) -> str:
    return words[words.index(words[-1]) + 1]


def _values(words: Words) -> list[str]:
    return [word for word in words if word in OBJECTS]


SHORTCUTS: dict[str, Rule] = {
    "latest value": lambda words, _: _values(words)[-1],
    "first value": lambda words, _: _values(words)[0],
    "commonest value": lambda words, _: max(_values(words), key=words.count),
}

noisy_recall = probes.Probe(
    "noisy-recall",
    "Recall with irrelevant words in between",
    draw,
    OBJECTS,
    options=Options,
    ladder="noise",
    lowest=0,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["memory"],
)
