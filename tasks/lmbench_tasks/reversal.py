"""Reversal (Delétang et al. 2023): `cat dog pen backwards:` → pen dog cat.

Each word of the answer is predicted after the right ones before it.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.kinds import Rule
from lmbench.text import Words
from lmbench_tasks.english import OBJECTS

CUE = ("backwards", ":")
WORDS = OBJECTS[:4]
"""So few that they repeat, and a word cannot be found by its neighbour."""


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = probes.levels_option(2, 4, 8, 12, 16, 24, 32, 64)
    trained: int = probes.trained_option(12)
    rows: int = probes.sets_option(100)


def draw(rng: Random, length: int, options: Options) -> probes.Labelled:
    source = rng.choices(WORDS, k=length)
    return probes.Labelled.continued([*source, *CUE], source[::-1])


def _parts(words: Words) -> tuple[Words, Words]:
    """The source, and the answer so far."""
    cue = words.index(CUE[0])
    return words[:cue], words[cue + len(CUE) :]


def oracle(words: Words) -> str:
    source, answer = _parts(words)
    return source[-1 - len(answer)]


def _forwards(words: Words, candidates: Words) -> str:
    source, answer = _parts(words)
    return source[len(answer)]


def _by_content(words: Words, candidates: Words) -> str:
    """The word before the one just given. That needs no count, but fails where words repeat."""
    source, answer = _parts(words)
    return source[source.index(answer[-1]) - 1] if answer else source[-1]


SHORTCUTS: dict[str, Rule] = {
    "forwards": _forwards,
    "word before its match": _by_content,
    "commonest word": lambda words, _: probes.majority(_parts(words)[0]),
}

reversal = probes.Probe(
    "reversal",
    "Give a string backwards",
    draw,
    WORDS,
    options=Options,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["memory"],
)
