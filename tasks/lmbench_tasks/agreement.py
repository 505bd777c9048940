"""Agreement across distance: `near the doors, the key(s) beside the old tables` → is / are.

Distance is the verb's position minus the subject's. One ladder raises it, with at most one noun
in between. The other raises the number of nouns, at the longest trained distance.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import ALL, Episode, Example, Objective, Setting, Slice, TaskSpec, hookimpl, option
from lmbench.kinds import CrossedSet, CrossedSets
from lmbench.text import Words
from lmbench_tasks.english import ADJECTIVES, PREPOSITIONS, THINGS, inflect, words
from lmbench_tasks.nouns import noun_rules

VERBS = ("is", "are")
PLACES = words("here there outside upstairs")
LINKS = words("looked seemed")
NUMBERS = {inflect(noun, plural): int(plural) for noun in THINGS for plural in (False, True)}
PHRASE = 3
"""The fewest words that a noun in between takes: `by the door`."""
MAX_NOUNS = 10
SHORTEST = 4
"""Words in a test context. Training avoids these, and cannot do without `the key`."""


@dataclass(frozen=True)
class Options:
    distances: tuple[int, ...] = option(
        (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96, 128), "the ladder", 1, probes.MAX_LEVEL
    )
    trained: int = option(16, "the longest distance in training", 1, probes.MAX_LEVEL)
    nouns: int = option(3, "the most nouns in between, in training", 1, MAX_NOUNS)
    sets: int = probes.sets_option(100)
    steps: int = probes.steps_option(600)
    objective: Objective = probes.objective_option("all")


def _noun_phrase(rng: Random, adjectives: int, plural: bool) -> Words:
    return ("the", *rng.choices(ADJECTIVES, k=adjectives), inflect(rng.choice(THINGS), plural))


def _between(rng: Random, size: int, plurals: list[bool]) -> Words:
    """`size` words that modify the subject. Only their nouns, one for each flag, show number."""
    if plurals:
        spare = rng.choices(range(len(plurals)), k=size - PHRASE * len(plurals))
        phrases = (
            (rng.choice(PREPOSITIONS), *_noun_phrase(rng, spare.count(n), plural))
            for n, plural in enumerate(plurals)
        )
        return sum(phrases, ())
    if size < PHRASE:
        return ("right", rng.choice(PLACES))[2 - size :]
    qualities = [word for _ in range((size - 3) // 2) for word in (rng.choice(ADJECTIVES), "and")]
    very = [] if size % 2 else ["very"]
    return ("that", rng.choice(LINKS), *qualities, *very, rng.choice(ADJECTIVES))


def contexts_at(rng: Random, distance: int, plurals: list[bool]) -> tuple[Words, Words]:
    """One sentence up to its verb, with a singular subject and with a plural one."""
    opening: Words = ()
    if rng.random() < 0.5:  # Without these, the first noun would always be the subject.
        place = _noun_phrase(rng, rng.randrange(2), rng.random() < 0.5)
        opening = (rng.choice(PREPOSITIONS), *place, ",")
    *before, subject = _noun_phrase(rng, rng.randrange(3), plural=False)
    between = _between(rng, distance - 1, plurals)
    return (*opening, *before, subject, *between), (*opening, *before, f"{subject}s", *between)


def example(rng: Random, options: Options) -> Example:
    # As in real text, a distance is about as frequent as its inverse.
    distance = int((options.trained + 1) ** rng.random())
    nouns = rng.randint(0, min((distance - 1) // PHRASE, options.nouns))
    contexts = contexts_at(rng, distance, [rng.random() < 0.5 for _ in range(nouns)])
    number = rng.randrange(len(VERBS))
    return Example(contexts[number], (VERBS[number],), (rng.choice(ADJECTIVES), "."))


def _crossed(rng: Random, distance: int, nouns: int, level: Slice, *, by_row: bool) -> CrossedSet:
    plural = rng.random() < 0.5
    kinds = ("mismatching", "matching") if plural else ("matching", "mismatching")
    rows = tuple(Slice.of(attractors=kind) for kind in kinds) if by_row else ()
    contexts = contexts_at(rng, distance, [plural] * nouns)
    while len(contexts[0]) < SHORTEST:
        contexts = contexts_at(rng, distance, [plural] * nouns)
    return CrossedSet(contexts, VERBS, (ALL, level), row_slices=rows)


def episodes(options: Options, setting: Setting) -> list[Episode]:
    far = options.trained
    rng = setting.random("items")
    distances = sorted(set(options.distances))
    counts = range(min((far - 1) // PHRASE, MAX_NOUNS) + 1)
    probes.check_size(4 * options.sets * (sum(distances) + far * len(counts)))
    sets = []
    for distance in distances:
        level = probes.level("distance", distance, far)
        nouns = 1 if distance > PHRASE else 0
        sets += [_crossed(rng, distance, nouns, level, by_row=False) for _ in range(options.sets)]
    for nouns in counts:
        level = probes.level("nouns", nouns, options.nouns)
        sets += [_crossed(rng, far, nouns, level, by_row=nouns > 0) for _ in range(options.sets)]
    items = CrossedSets(sets, noun_rules(NUMBERS))
    return [probes.episode([items], example, options, setting)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Subject and verb agree across distance"
    return [TaskSpec("agreement", 1, summary, Options, episodes, groups=["syntax"])]
