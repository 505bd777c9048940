"""`anna moved to Rome. ben moved to Oslo. anna moved to Lima. so anna lives in` → Lima.

Each person moves as often as the level says, in a random order. Places may repeat, so one answer
says nothing about another.
"""

import re
from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.api import option
from lmbench.kinds import Rule
from lmbench.text import Words
from lmbench_tasks.english import NAMES, words

PLACES = words("Rome Oslo Lima Paris London Berlin Madrid Tokyo Cairo Delhi Sydney Dublin")


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = probes.levels_option(1, 2, 3, 4, 6, 8, 12, 16)
    trained: int = probes.trained_option(4)
    rows: int = probes.sets_option(100)
    people: int = option(3, "people in a row", 2, len(NAMES))


def draw(rng: Random, times: int, options: Options) -> probes.Labelled:
    people = rng.sample(NAMES, options.people)
    movers = people * times
    rng.shuffle(movers)
    row = []
    homes = {}
    for person in movers:
        homes[person] = rng.choice(PLACES)
        row += [person, "moved", "to", homes[person], "."]
    row.append("so")
    source = len(row)
    labels: list[str | None] = [None] * source
    for person in people:
        row += [person, "lives", "in", homes[person], "."]
        labels += [None, None, homes[person], None, None]
    return probes.Labelled(row[:-2], labels[:-2], source)


def _places(context: Words, person: str = r"\w+") -> list[str]:
    return re.findall(rf"\b{person} moved to (\w+)", " ".join(context))


def oracle(context: Words) -> str:
    return _places(context, context[-3])[-1]


def _commonest(places: list[str]) -> str:
    return max(places, key=places.count)


SHORTCUTS: dict[str, Rule] = {
    "latest value of any key": lambda context, _: _places(context)[-1],
    "commonest value": lambda context, _: _commonest(_places(context)),
    "first value of the key": lambda context, _: _places(context, context[-3])[0],
    "commonest value of the key": lambda context, _: _commonest(_places(context, context[-3])),
}

overwrite = probes.Probe(
    "overwrite",
    "Give the latest value of a key that is set again",
    draw,
    PLACES,
    options=Options,
    ladder="times_set",
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["memory"],
)
