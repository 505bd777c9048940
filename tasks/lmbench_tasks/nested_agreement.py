"""Nested agreement: `the boy(s) that the girls that the judge likes see` → runs / run.

The depth is the number of embedded clauses. Verbs are numbered as they come, so verb 1 belongs to
the innermost clause and the last verb to the first noun.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import ALL, Episode, Example, Objective, Setting, Slice, TaskSpec, hookimpl, option
from lmbench.kinds import CrossedSet, CrossedSets
from lmbench.text import Words
from lmbench_tasks.english import PEOPLE, TRAITS, inflect, words
from lmbench_tasks.nouns import noun_rules

TRANSITIVE = words("like see help know follow admire")
INTRANSITIVE = words("run sleep smile wait")
NUMBERS = {inflect(noun, plural): int(plural) for noun in PEOPLE for plural in (False, True)}


@dataclass(frozen=True)
class Options:
    depths: tuple[int, ...] = option((1, 2, 3, 4, 5, 6), "the ladder", 1, 64)
    trained: int = option(3, "the greatest depth in training", 1, 64)
    sets: int = option(50, "crossed sets for each verb at each depth", 1, probes.MAX_SETS)
    steps: int = probes.steps_option(1500)
    objective: Objective = probes.objective_option("all")


@dataclass(frozen=True)
class Sentence:
    """Each list runs from the outermost clause to the innermost."""

    nouns: list[Words]
    verbs: list[str]

    @classmethod
    def draw(cls, rng: Random, depth: int) -> "Sentence":
        nouns = [
            (*rng.choices(TRAITS, k=rng.randrange(2)), rng.choice(PEOPLE)) for _ in range(depth + 1)
        ]
        return cls(nouns, [rng.choice(INTRANSITIVE), *rng.choices(TRANSITIVE, k=depth)])

    def spell(self, plurals: list[bool]) -> tuple[Words, Words]:
        """The subjects, and then their verbs."""
        subjects = (
            ("that", "the", *traits, inflect(noun, plural))
            for (*traits, noun), plural in zip(self.nouns, plurals, strict=True)
        )
        verbs = [
            inflect(verb, not plural) for verb, plural in zip(self.verbs, plurals, strict=True)
        ]
        return sum(subjects, ())[1:], tuple(reversed(verbs))


def _plurals(rng: Random, depth: int) -> list[bool]:
    return [rng.random() < 0.5 for _ in range(depth + 1)]


def _example(rng: Random, options: Options) -> Example:
    depth = rng.randint(0, options.trained)
    return Example(*Sentence.draw(rng, depth).spell(_plurals(rng, depth)), (".",))


def _crossed(rng: Random, depth: int, verb: int, trained: int) -> CrossedSet:
    sentence = Sentence.draw(rng, depth)
    plurals = _plurals(rng, depth)
    clause = depth + 1 - verb
    contexts, answers = [], []
    for is_plural in False, True:
        plurals[clause] = is_plural
        subjects, verbs = sentence.spell(plurals)
        contexts.append(subjects + verbs[: verb - 1])
        answers.append(verbs[verb - 1])
    level = probes.level("depth", depth, trained)
    of_verb = Slice.of(depth=depth, verb=verb, trained=depth <= trained)
    return CrossedSet(tuple(contexts), tuple(answers), (ALL, level, of_verb), source=len(subjects))


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random("items")
    depths = sorted(set(options.depths))
    probes.check_size(16 * options.sets * sum((depth + 1) ** 2 for depth in depths))
    sets = [
        _crossed(rng, depth, verb, options.trained)
        for depth in depths
        for verb in range(1, depth + 2)
        for _ in range(options.sets)
    ]
    items = CrossedSets(sets, noun_rules(NUMBERS))
    return [probes.episode([items], _example, options, setting)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Agreement in clauses within clauses"
    return [TaskSpec("nested-agreement", 1, summary, Options, episodes, groups=["syntax"])]
