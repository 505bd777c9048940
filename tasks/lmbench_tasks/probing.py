"""What the generated probes share."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from random import Random
from typing import Protocol, TypeVar

from lmbench.api import (
    Budget,
    Episode,
    Example,
    InputError,
    Items,
    Objective,
    Rows,
    Setting,
    Slice,
    option,
)
from lmbench.kinds import CrossedSets, Rule
from lmbench.text import Words

O = TypeVar("O", bound="Trained")  # noqa: E741

DEV_ROWS = 256
MAX_LEVEL, MAX_SETS, MAX_STEPS = 1024, 10_000, 100_000
MAX_WORDS = 50_000_000
"""Words in the training rows of an episode, and in its requests."""
MAX_REJECTED = 2000
"""Training rows in a row that may turn out to be test items."""


def sets_option(default: int) -> int:
    return option(default, "test items at each level", 1, MAX_SETS)


def steps_option(default: int) -> int:
    return option(default, "training budget, in batches of 32 rows", 1, MAX_STEPS)


def objective_option(default: Objective) -> Objective:
    return option(default, "which words are trained")


def level(name: str, value: int, trained_to: int) -> Slice:
    return Slice(((name, value),), trained=value <= trained_to)


def check_size(what: str, words: float) -> None:
    if words > MAX_WORDS:
        raise InputError(f"the {what} would hold {words:,.0f} words; the limit is {MAX_WORDS:,}")


class Trained(Protocol):
    """The options that say how a probe is trained."""

    @property
    def steps(self) -> int: ...

    @property
    def objective(self) -> Objective: ...


def episode(
    items: Sequence[Items],
    draw: Callable[[Random, O], Example],
    options: O,
    setting: Setting,
    avoid: Iterable[Words] = (),
) -> Episode:
    """An episode whose rows come from `draw`, fresh for every step.

    No row opens with the context of a crossed set, or with anything in `avoid`.
    """
    sets = (each for kind in items if isinstance(kind, CrossedSets) for each in kind)
    contexts = {*avoid, *(context for crossed in sets for context in crossed.contexts)}
    budget, objective = Budget(options.steps), options.objective
    stream = _avoiding(contexts, lambda rng: draw(rng, options), setting.random("rows"))
    dev = Rows.of(list(islice(stream, DEV_ROWS)), objective)
    check_size("training rows", budget.steps * budget.batch * dev.texts.ids.lengths.mean())
    train = Rows.of(list(islice(stream, budget.steps * budget.batch)), objective)
    return Episode(items, train, dev, budget)


def _avoiding(
    contexts: Collection[Words], draw: Callable[[Random], Example], rng: Random
) -> Iterator[Example]:
    lengths, rejected = sorted(set(map(len, contexts))), 0
    while rejected < MAX_REJECTED:
        example = draw(rng)
        row = example.prompt + example.answer + example.rest
        if any(row[:length] in contexts for length in lengths if length <= len(row)):
            rejected += 1
        else:
            rejected = 0
            yield example
    raise InputError("the test items leave nothing to train on; ask for fewer sets")


def noun_rules(forms: Mapping[str, int]) -> dict[str, Rule]:
    """Agree with the last noun, the first, or most. `forms` gives each noun's candidate."""

    def votes(context: Words, candidates: Words) -> list[str]:
        return [candidates[forms[word]] for word in context if word in forms]

    return {
        "last noun": lambda *seen: votes(*seen)[-1],
        "first noun": lambda *seen: votes(*seen)[0],
        "majority": lambda *seen: majority(votes(*seen)),
    }


def majority(votes: Iterable[str]) -> str | None:
    """The most frequent vote, unless there is a tie."""
    [(first, most), (_, next_most), *_] = [*Counter(votes).most_common(2), ("", 0), ("", 0)]
    return first if most > next_most else None
