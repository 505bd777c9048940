"""Unseen combinations: `the boy was sipping / reading the` → tea / poem.

Each verb takes the eight objects of its class, and some of those pairs never occur in training.
Only a model that has learnt the classes can prefer them to pairs from different classes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations, islice
from random import Random

from lmbench import probes
from lmbench.api import (
    ALL,
    Episode,
    Example,
    InputError,
    Objective,
    Setting,
    Slice,
    TaskSpec,
    hookimpl,
    option,
)
from lmbench.kinds import CrossedSet, CrossedSets
from lmbench.text import Words
from lmbench_tasks.english import PEOPLE, TRAITS, words

SIZE = 8
CLASSES = {
    words("sipping drinking pouring brewing gulping spilling stirring slurping"): words(
        "tea coffee juice milk beer wine cider lemonade"
    ),
    words("reading writing editing translating reciting quoting revising memorising"): words(
        "poem letter novel essay story report article speech"
    ),
    words("wearing ironing sewing knitting buttoning hemming darning folding"): words(
        "shirt coat dress jacket sweater skirt blouse cardigan"
    ),
    words("driving parking steering towing reversing refuelling boarding revving"): words(
        "car bus truck van taxi jeep tractor limousine"
    ),
}

Table = dict[str, Words]
"""For each verb, its objects. The first few are the ones held out."""
Tests = dict[bool, tuple[Slice, ...]]
"""By whether its pairs are held out, the slices of a test."""


@dataclass(frozen=True)
class Options:
    held_out: tuple[float, ...] = option(
        (0.25, 0.5, 0.75), "the ladder: shares of the pairs, in eighths", 1 / SIZE, 1 - 1 / SIZE
    )
    controls: bool = option(True, "also test seen pairs, and a table with no classes")
    sets: int = probes.sets_option(200)
    steps: int = probes.steps_option(300)
    objective: Objective = probes.objective_option("all")

    def __post_init__(self) -> None:
        for share in self.held_out:
            if share * SIZE % 1:
                raise InputError(
                    f"held_out must be a multiple of 0.125 (1 of 8 objects), not {share}"
                )


def _with_classes(rng: Random) -> Table:
    """A Latin square in each class, so every verb and every object loses the same share."""
    table: Table = {}
    for verbs, objects in CLASSES.items():
        ring = tuple(rng.sample(objects, SIZE))
        table |= {verb: ring[n:] + ring[:n] for n, verb in enumerate(rng.sample(verbs, SIZE))}
    return table


def _without_classes(rng: Random) -> Table:
    objects = sum(CLASSES.values(), ())
    return {verb: tuple(rng.sample(objects, SIZE)) for verbs in CLASSES for verb in verbs}


def _openings(rng: Random) -> tuple[list[Words], list[Words]]:
    """Ways to begin a sentence: most for training, and the rest for the test alone."""
    openings: list[Words] = [("the", trait, person, "was") for trait in TRAITS for person in PEOPLE]
    rng.shuffle(openings)
    return openings[len(PEOPLE) :], openings[: len(PEOPLE)]


def _sets(
    rng: Random, table: Table, part: slice, openings: list[Words], slices: tuple[Slice, ...]
) -> Iterator[CrossedSet]:
    """Two verbs, each with an object from `part` of its row that the other never takes."""
    crossings = [
        ((one, other), (first, second))
        for one, other in combinations(table, 2)
        for first in table[one][part]
        for second in table[other][part]
        if first not in table[other] and second not in table[one]
    ]
    while True:
        verbs, objects = rng.choice(crossings)
        opening = rng.choice(openings)
        yield CrossedSet(tuple((*opening, verb, "the") for verb in verbs), objects, slices)


def _episode(
    options: Options,
    setting: Setting,
    table: Table,
    share: float,
    tests: Tests,
) -> Episode:
    rng = setting.random(f"items {tests}")
    held = int(share * SIZE)
    for_training, for_test = _openings(rng)
    sets: list[CrossedSet] = []
    for is_unseen, slices in tests.items():
        objects = slice(held) if is_unseen else slice(held, None)
        sets += islice(_sets(rng, table, objects, for_test, slices), options.sets)
    seen = [(verb, thing) for verb, things in table.items() for thing in things[held:]]

    def draw(rng: Random, _: Options) -> Example:
        verb, thing = rng.choice(seen)
        return Example((*rng.choice(for_training), verb, "the"), (thing,), (".",))

    return probes.episode([CrossedSets(sets)], draw, options, setting)


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random("table")
    shares = sorted(set(options.held_out))
    table = _with_classes(rng)
    lowest = shares[0]
    found = []
    for share in shares:
        tests: Tests = {True: (ALL, Slice.of(held_out=share))}
        if options.controls and share == lowest:
            tests[False] = (Slice.of(control="seen pairs"),)
        found.append(_episode(options, setting, table, share, tests))
    if options.controls:
        tests = {True: (Slice.of(control="no classes"),)}
        found.append(_episode(options, setting, _without_classes(rng), lowest, tests))
    return found


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Verbs and objects that were never seen together"
    return [TaskSpec("combinations", 1, summary, Options, episodes)]
