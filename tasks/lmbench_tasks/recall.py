"""Recall: `anna has the cup. ben has the key. so anna has the` → cup.

A crossed set rotates the values over the keys and keeps the query. Only a first query is tested,
since later ones could be answered by elimination.
"""

import math
from dataclasses import dataclass
from random import Random

from lmbench.api import ALL, Episode, Example, Objective, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import CrossedSet, CrossedSets, Rule
from lmbench.text import Words
from lmbench_tasks import probing
from lmbench_tasks.english import NAMES, OBJECTS, words

KEYS = NAMES + words(
    "alice bob carl diana eric fiona george helen ian julia kevin laura "
    "mike nina oscar paul rachel simon tara vera walter amy luke zoe"
)
VALUES = OBJECTS + words(
    "ball bell boat book cake coat coin comb desk doll drum flag "
    "fork kite lamp mask mug ring rope shoe sock spoon tent watch"
)
FACT = 5
"""Words in `anna has the cup.`"""


@dataclass(frozen=True)
class Options:
    pairs: tuple[int, ...] = option((2, 4, 8, 12, 16, 24, 32, 48), "the ladder", 2, len(KEYS))
    trained: int = option(8, "the most pairs in training", 2, len(KEYS))
    sets: int = option(
        100, "crossed sets at 2 pairs; larger sets come in smaller numbers", 1, probing.MAX_SETS
    )
    steps: int = probing.steps_option(2000)
    objective: Objective = probing.objective_option("answers")


def _facts(keys: list[str], values: list[str]) -> Words:
    return sum(
        ((key, "has", "the", value, ".") for key, value in zip(keys, values, strict=True)), ()
    )


def _example(rng: Random, options: Options) -> Example:
    """Several queries, drawn with replacement, so that earlier answers rule nothing out."""
    size = rng.randint(2, options.trained)
    keys, values = rng.sample(KEYS, size), rng.sample(VALUES, size)
    asked = rng.choices(range(size), k=size)
    queries = _facts([keys[n] for n in asked], [values[n] for n in asked])
    return Example((*_facts(keys, values), "so", *queries[:3]), queries[3:], every=FACT)


def _crossed(rng: Random, size: int, trained: int) -> CrossedSet:
    keys, values, asked = rng.sample(KEYS, size), rng.sample(VALUES, size), rng.randrange(size)
    rotations = [values[n:] + values[:n] for n in range(size)]
    return CrossedSet(
        tuple((*_facts(keys, row), "so", keys[asked], "has", "the") for row in rotations),
        tuple(row[asked] for row in rotations),
        (ALL, probing.level("pairs", size, trained)),
    )


SHORTCUTS: dict[str, Rule] = {
    "latest value": lambda context, _: context[-6],
    "first value": lambda context, _: context[3],
    "fixed offset": lambda context, _: context[-6 - FACT],
}


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng, sizes = setting.random("items"), sorted(set(options.pairs))
    probing.check_size("test items", 2 * FACT * options.sets * sum(size**2 for size in sizes))
    levels = [
        [_crossed(rng, size, options.trained) for _ in range(math.ceil(2 * options.sets / size))]
        for size in sizes
    ]
    items = [CrossedSets(sets, SHORTCUTS) for sets in levels]
    return [probing.episode(items, _example, options, setting)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    return [TaskSpec("recall", 2, "Look up the value that goes with a key", Options, episodes)]
