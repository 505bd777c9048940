"""Swaps in plain English: `anna has the ball. anna and ben swap. now the ball is with` → ben.

It follows one point of a product of permutations. Training also asks after each swap.
"""

import re
from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import option
from lmbench.kinds import Rule
from lmbench.text import Words
from lmbench_tasks.english import NAMES

QUESTION = ("now", "the", "ball", "is", "with")


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = probes.levels_option(1, 2, 4, 6, 8, 12, 16, 32, 64)
    trained: int = probes.trained_option(8)
    people: int = option(3, "people who swap what they hold", 3, len(NAMES))


def people(options: Options) -> Words:
    return NAMES[: options.people]


def draw(rng: Random, swaps: int, options: Options) -> probes.Labelled:
    holder = rng.choice(people(options))
    words = [holder, "has", "the", "ball", "."]
    labels: list[str | None] = [None] * len(words)
    for _ in range(swaps):
        first, second = rng.sample(people(options), 2)
        holder = {first: second, second: first}.get(holder, holder)
        words += [first, "and", second, "swap", "."]
        labels += [None, None, None, None, holder]
    unlabelled = [None] * (len(QUESTION) - 1)
    return probes.Labelled([*words, *QUESTION], [*labels, *unlabelled, holder])


def oracle(words: Words) -> str:
    held = {words[0]: "ball"}
    for first, second in re.findall(r"(\w+) and (\w+) swap", " ".join(words)):
        held[first], held[second] = held.get(second, ""), held.get(first, "")
    return max(held, key=held.__getitem__)


def _named(words: Words) -> list[str]:
    return [word for word in words if word in NAMES]


SHORTCUTS: dict[str, Rule] = {
    "first holder": lambda words, _: words[0],
    "last name": lambda words, _: _named(words)[-1],
    "commonest name": lambda words, _: probes.majority(_named(words)),
}

swaps = probes.Probe(
    "swaps",
    "Follow a ball through swaps among named people",
    draw,
    people,
    options=Options,
    ladder="swaps",
    last_only=True,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["state-tracking"],
)
