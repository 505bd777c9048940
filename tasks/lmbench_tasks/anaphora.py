"""Reflexives: `the boys said that the queen near the king hurt` → himself / herself / themselves.

Distractors stand before the antecedent, as subjects of outer clauses, and after it, in
prepositional phrases. The ladder raises the number of those after it.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import ALL, Episode, Example, Objective, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import CrossedSet, CrossedSets
from lmbench.text import Words
from lmbench_tasks.english import KIN, PREPOSITIONS, TRAITS, words
from lmbench_tasks.nouns import noun_rules

REFLEXIVES = words("himself herself themselves")
FORMS = {noun: min(form, 2) for nouns in KIN for form, noun in enumerate(nouns)}
NOUNS = [[noun for noun in FORMS if FORMS[noun] == form] for form in range(3)]
REPORTING = words("said thought believed")
VERBS = words("hurt praised blamed admired taught introduced")


@dataclass(frozen=True)
class Options:
    distractors: tuple[int, ...] = option(
        (0, 1, 2, 3, 4, 6, 8, 12, 16, 24, 32), "the ladder", 0, probes.MAX_LEVEL
    )
    trained: int = option(3, "the most distractors in between, in training", 0, probes.MAX_LEVEL)
    sets: int = probes.sets_option(100)
    steps: int = probes.steps_option(1000)
    objective: Objective = probes.objective_option("all")


def _contexts(rng: Random, distractors: int) -> tuple[Words, ...]:
    """One sentence up to its reflexive, with an antecedent of each form."""

    def someone() -> Words:
        return "the", rng.choice(rng.choice(NOUNS))

    before: Words = ()
    for _ in range(rng.randrange(3)):
        before += (*someone(), rng.choice(REPORTING), "that")
    before += ("the", *rng.choices(TRAITS, k=rng.randrange(3)))
    after: Words = ()
    for _ in range(distractors):
        after += (rng.choice(PREPOSITIONS), *someone())
    masculine, feminine, *plurals = rng.choice(KIN)
    verb = rng.choice(VERBS)
    antecedents = masculine, feminine, rng.choice(plurals)
    return tuple((*before, noun, *after, verb) for noun in antecedents)


def _example(rng: Random, options: Options) -> Example:
    form = rng.randrange(len(REFLEXIVES))
    contexts = _contexts(rng, rng.randint(0, options.trained))
    return Example(contexts[form], (REFLEXIVES[form],), (".",))


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random("items")
    counts = sorted(set(options.distractors))
    probes.check_size(27 * options.sets * sum(counts))
    sets = []
    for count in counts:
        slices = ALL, probes.level("distractors", count, options.trained)
        sets += [CrossedSet(_contexts(rng, count), REFLEXIVES, slices) for _ in range(options.sets)]
    items = CrossedSets(sets, noun_rules(FORMS))
    return [probes.episode([items], _example, options, setting)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "A reflexive matches its antecedent"
    return [TaskSpec("anaphora", 1, summary, Options, episodes, groups=["syntax"])]
