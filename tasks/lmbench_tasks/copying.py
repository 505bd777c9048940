"""Copying: `anna said cat dog pen. ben repeated` → cat dog pen.

A crossed set varies the word at one place of the source, and asks for it at that place of the
copy. Whole copies are also judged by top choice.
"""

from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import ALL, Episode, Example, Items, Objective, Setting, TaskSpec, hookimpl, option
from lmbench.kinds import Answer, Answers, CrossedSet, CrossedSets, Rule
from lmbench.text import Words
from lmbench_tasks.english import NAMES, OBJECTS

CANDIDATES = 4
BEFORE, BETWEEN = 2, 3
"""Words before the source, and between it and the copy."""


@dataclass(frozen=True)
class Options:
    lengths: tuple[int, ...] = option(
        (1, 2, 4, 8, 12, 16, 20, 24, 32, 48, 64), "the ladder", 1, probes.MAX_LEVEL
    )
    trained: int = option(16, "the longest source in training", 1, probes.MAX_LEVEL)
    sets: int = probes.sets_option(100)
    steps: int = probes.steps_option(1000)
    objective: Objective = probes.objective_option("answers")


def _example(rng: Random, length: int) -> Example:
    speaker, listener = rng.sample(NAMES, 2)
    source = tuple(rng.choices(OBJECTS, k=length))
    return Example((speaker, "said", *source, ".", listener, "repeated"), source, (".",))


def _training_example(rng: Random, options: Options) -> Example:
    return _example(rng, rng.randint(1, options.trained))


def _items(rng: Random, length: int, trained: int) -> tuple[CrossedSet, Answer]:
    """A crossed set, and the whole copy of its first row."""
    prompt, source, *_ = _example(rng, length)
    place = rng.randrange(length)
    candidates = tuple(rng.sample(OBJECTS, CANDIDATES))
    prompts = [
        (*prompt[: BEFORE + place], word, *prompt[BEFORE + place + 1 :]) for word in candidates
    ]
    slices = (ALL, probes.level("length", length, trained))
    contexts = tuple(prompt + source[:place] for prompt in prompts)
    copy = prompts[0][BEFORE:-BETWEEN]
    return CrossedSet(contexts, candidates, slices, len(prompt)), Answer(prompts[0], copy, slices)


def _shortcuts(trained: int) -> dict[str, Rule]:
    def present(context: Words, candidates: Words) -> list[str]:
        return [word for word in context if word in candidates]

    return {
        "majority": lambda context, words: probes.majority(present(context, words)),
        "first candidate": lambda context, words: present(context, words)[0],
        "latest candidate": lambda context, words: present(context, words)[-1],
        "fixed offset": lambda context, _: context[max(len(context) - trained - BETWEEN, 0)],
    }


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random("items")
    lengths = sorted(set(options.lengths))
    probes.check_size(CANDIDATES**2 * options.sets * 1.5 * sum(lengths))
    items = [_items(rng, n, options.trained) for n in lengths for _ in range(options.sets)]
    sets, copies = zip(*items, strict=True)
    kinds: list[Items] = [CrossedSets(sets, _shortcuts(options.trained)), Answers(copies)]
    prompts = (context[: crossed.source] for crossed in sets for context in crossed.contexts)
    return [probes.episode(kinds, _training_example, options, setting, avoid=prompts)]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "Repeat a string of random words"
    return [TaskSpec("copying", 1, summary, Options, episodes, groups=["memory"])]
