"""SCAN (Lake and Baroni 2018): `jump twice after walk left` → its actions, exactly."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import Literal

from lmbench import probes
from lmbench.api import (
    ACCURACY,
    ALL,
    Budget,
    Episode,
    Example,
    Metric,
    Objective,
    Rows,
    Setting,
    TaskSpec,
    hookimpl,
    option,
)
from lmbench.kinds import Answer, Answers
from lmbench.text import Words

Command = tuple[Words, Words]
"""Its words and its actions."""

LONGEST_TRAINED = 22
"""Actions in the training commands of the length split."""
EXACT_MATCH = Metric("exact_match", "exact match", "higher", solved=ACCURACY.solved)


@dataclass(frozen=True)
class Options:
    split: Literal["simple", "length", "jump"] = option("simple", "what is held out")
    steps: int = probes.steps_option(3000)
    objective: Objective = probes.objective_option("answers")


def _phrases() -> Iterator[Command]:
    for verb in "walk", "look", "run", "jump", "turn":
        act = () if verb == "turn" else (f"I_{verb.upper()}",)
        if act:
            yield (verb,), act
        for side in "left", "right":
            turn = (f"I_TURN_{side.upper()}",)
            yield (verb, side), turn + act
            yield (verb, "opposite", side), turn * 2 + act
            yield (verb, "around", side), (turn + act) * 4


def commands() -> list[Command]:
    times: dict[Words, int] = {(): 1, ("twice",): 2, ("thrice",): 3}
    clauses = [(words + word, acts * n) for words, acts in _phrases() for word, n in times.items()]
    joined: list[Command] = []
    for (one, first), (other, second) in product(clauses, repeat=2):
        joined.append(((*one, "and", *other), first + second))
        joined.append(((*one, "after", *other), second + first))
    return clauses + joined


def divide(split: str, setting: Setting) -> tuple[list[Command], list[Command]]:
    """The training commands and the test commands, both shuffled."""
    every = commands()
    setting.random().shuffle(every)
    if split == "simple":
        fifth = len(every) // 5
        return every[fifth:], every[:fifth]
    train, test = [], []
    for words, actions in every:
        if split == "length":
            is_held_out = len(actions) > LONGEST_TRAINED
        else:
            is_held_out = "jump" in words and len(words) > 1
        if is_held_out:
            test.append((words, actions))
        else:
            train.append((words, actions))
    return train, test


def episodes(options: Options, setting: Setting) -> list[Episode]:
    train, test = divide(options.split, setting)
    dev = train[: probes.DEV_ROWS]
    train = train[probes.DEV_ROWS :]
    if options.split == "jump":  # As published, the bare command is a tenth of the training rows.
        train += [(("jump",), ("I_JUMP",))] * (len(train) // 9)

    def rows(part: list[Command]) -> Rows:
        examples = [Example((*words, ":"), (*actions, ".")) for words, actions in part]
        return Rows.of(examples, options.objective)

    answers = [Answer((*words, ":"), (*actions, "."), (ALL,)) for words, actions in test]
    items = Answers(answers, per_word=None, per_answer=EXACT_MATCH.name)
    return [Episode([items], rows(train), rows(dev), Budget(options.steps))]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    summary = "SCAN: from commands to actions"
    return [TaskSpec("scan", 1, summary, Options, episodes, metrics=[EXACT_MATCH])]
