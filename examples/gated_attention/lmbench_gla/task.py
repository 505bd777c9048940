"""A new task: `anna opened the door. ben closed the door. leo waited. it is now` → closed."""

from dataclasses import dataclass
from random import Random

from lmbench.api import (
    ALL,
    Budget,
    Episode,
    Example,
    Rows,
    Setting,
    Slice,
    TaskSpec,
    hookimpl,
    option,
)
from lmbench.kinds import CrossedSet, CrossedSets

NAMES = ("anna", "ben", "clara", "david", "emma", "frank", "grace", "leo")
STATES = {"opened": "open", "closed": "closed"}
TRAINED = 4


@dataclass(frozen=True)
class Options:
    gaps: tuple[int, ...] = option((0, 2, 4, 8, 16), "sentences after the last change", 0, 256)
    steps: int = option(400, "training budget", 1, 10_000)


def crossed(rng: Random, gap: int) -> CrossedSet:
    def event(verb: str) -> tuple[str, ...]:
        return rng.choice(NAMES), verb, "the", "door", "."

    before = sum((event(rng.choice(list(STATES))) for _ in range(rng.randint(1, 3))), ())
    name, _, *rest = event("")
    rest += [word for _ in range(gap) for word in (rng.choice(NAMES), "waited", ".")]
    contexts = tuple((*before, name, verb, *rest, "it", "is", "now") for verb in STATES)
    return CrossedSet(
        contexts, tuple(STATES.values()), (ALL, Slice.of(gap=gap, trained=gap <= TRAINED))
    )


def episodes(options: Options, setting: Setting) -> list[Episode]:
    rng = setting.random()
    sets = [crossed(rng, gap) for gap in options.gaps for _ in range(50)]
    tested = {context for each in sets for context in each.contexts}
    drawn = (crossed(rng, rng.randint(0, TRAINED)) for _ in range(16 * options.steps + 128))
    rows = [
        Example(context, (answer,))
        for each in drawn
        for context, answer in zip(each.contexts, each.answers, strict=True)
        if context not in tested
    ]
    train, dev = Rows.of(rows[128:], "answers"), Rows.of(rows[:128], "answers")
    return [Episode([CrossedSets(sets)], train, dev, Budget(options.steps))]


@hookimpl
def lmbench_tasks() -> list[TaskSpec[Options]]:
    return [TaskSpec("last-state", 1, "Only the latest change counts", Options, episodes)]
