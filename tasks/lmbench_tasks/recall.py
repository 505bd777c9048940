"""Recall: `anna has the cup. ben has the key. so anna has the` → cup.

A crossed set keeps the query, and rotates the values over at most eight keys, the asked one among
them. Only a first query is tested, since later ones could be answered by elimination.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import ALL, Episode, Example, Objective, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import CrossedSet, CrossedSets, Rule
from lmbench.text import Words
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
MOST_CANDIDATES = 8
"""The cost of a set grows as their square."""


@dataclass(frozen=True)
class Options:
    pairs: tuple[int, ...] = option((2, 4, 8, 12, 16, 24, 32, 48), "the ladder", 2, len(KEYS))
    trained: int = option(8, "the most pairs in training", 2, len(KEYS))
    sets: int = probes.sets_option(100)
    steps: int = probes.steps_option(2000)
    objective: Objective = probes.objective_option("answers")


def _facts(keys: list[str], values: list[str]) -> Words:
    facts: list[str] = []
    for key, value in zip(keys, values, strict=True):
        facts += key, "has", "the", value, "."
    return tuple(facts)


def _example(rng: Random, options: Options) -> Example:
    """Several queries, drawn with replacement, so that earlier answers rule nothing out."""
    size = rng.randint(2, options.trained)
    keys = rng.sample(KEYS, size)
    values = rng.sample(VALUES, size)
    asked = rng.choices(range(size), k=size)
    queries = _facts([keys[n] for n in asked], [values[n] for n in asked])
    return Example((*_facts(keys, values), "so", *queries[:3]), queries[3:], every=FACT)


def _crossed(rng: Random, size: int, trained: int) -> CrossedSet:
    keys = rng.sample(KEYS, size)
    values = rng.sample(VALUES, size)
    crossed = rng.sample(range(size), min(size, MOST_CANDIDATES))
    asked = crossed[0]
    rotations = []
    for turn in range(len(crossed)):
        moved = dict(zip(crossed, crossed[turn:] + crossed[:turn], strict=True))
        rotations.append([values[moved.get(place, place)] for place in range(size)])
    return CrossedSet(
        tuple((*_facts(keys, row), "so", keys[asked], "has", "the") for row in rotations),
        tuple(row[asked] for row in rotations),
        (ALL, probes.level("pairs", size, trained)),
    )


SHORTCUTS: dict[str, Rule] = {
    "latest value": lambda context, _: context[-6],
    "first value": lambda context, _: context[3],
    "fixed offset": lambda context, _: context[-6 - FACT],
}


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random("items")
    sizes = sorted(set(options.pairs))
    probes.check_size(MOST_CANDIDATES**2 * FACT * options.sets * sum(sizes))
    levels = [[_crossed(rng, size, options.trained) for _ in range(options.sets)] for size in sizes]
    items = [CrossedSets(sets, SHORTCUTS) for sets in levels]
    return [probes.episode(items, _example, options, setting)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Look up the value that goes with a key"
    return [TaskSpec("recall", 3, summary, Options, episodes, groups=["memory"])]
