"""Selective copying (Poli et al. 2024): `_ cat _ _ dog _ pen _ :` → cat dog pen.

The content words stand at random places, so no fixed offset finds them.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import InputError, option
from lmbench.kinds import Rule
from lmbench.text import Words
from lmbench_tasks.english import OBJECTS

BLANK, CUE, SHORTEST = "_", ":", 8


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = probes.levels_option(8, 16, 24, 32, 48, 64, 128, 256, low=SHORTEST)
    trained: int = probes.trained_option(24, low=SHORTEST)
    rows: int = probes.sets_option(100)
    words: int = option(6, "content words in a row", 1, probes.MAX_LEVEL)

    def __post_init__(self) -> None:
        shortest = min(*self.levels, self.trained)
        if self.words > shortest:
            raise InputError(f"{self.words} words do not fit in a length of {shortest}")


def draw(rng: Random, length: int, options: Options) -> probes.Labelled:
    source = [BLANK] * max(length, options.words)
    content = rng.choices(OBJECTS, k=options.words)
    places = sorted(rng.sample(range(len(source)), options.words))
    for place, word in zip(places, content, strict=True):
        source[place] = word
    return probes.Labelled.continued([*source, CUE], content)


def _parts(words: Words) -> tuple[Words, Words]:
    """The source, and the answer so far."""
    cue = words.index(CUE)
    return words[:cue], words[cue + 1 :]


def _content(words: Words) -> list[str]:
    source, _ = _parts(words)
    return [word for word in source if word != BLANK]


def oracle(words: Words) -> str:
    _, answer = _parts(words)
    return _content(words)[len(answer)]


def _at_even_steps(words: Words, candidates: Words) -> str | None:
    source, answer = _parts(words)
    word = source[len(answer) * len(source) // len(_content(words))]
    return None if word == BLANK else word


SHORTCUTS: dict[str, Rule] = {
    "fixed positions": _at_even_steps,
    "first word": lambda words, _: _content(words)[0],
    "last word": lambda words, _: _content(words)[-1],
}

selective_copying = probes.Probe(
    "selective-copying",
    "Copy the content words from among blanks",
    draw,
    OBJECTS,
    options=Options,
    lowest=SHORTEST,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["memory"],
)
