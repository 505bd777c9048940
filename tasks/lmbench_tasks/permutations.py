"""The word problem of a group (Grazzi et al. 2025): `213 [213] 132 [231] 321 [132]`.

A word is a permutation, written as the order that it makes of 1, 2, 3. The label is the order that
all the words so far make, one after another. The identity counts as a swap: without it, the length
would give away the sign of the product.
"""

from dataclasses import dataclass
from functools import cache
from itertools import accumulate, combinations, permutations
from random import Random
from typing import Literal

from lmbench import probes
from lmbench.api import InputError, option
from lmbench.kinds import Rule
from lmbench.text import Words

Group = Literal["S3", "A5", "S5"]
Moves = Literal["swaps", "all"]


@dataclass(frozen=True)
class Options(probes.Options):
    group: Group = option("S3", "the group", main=True)
    moves: Moves | None = option(None, "what a word may be (swaps; all in A5)")

    def __post_init__(self) -> None:
        if self.group == "A5" and self.moves == "swaps":
            raise InputError("a swap is odd, so A5 has none; give moves=all")


@cache
def elements(group: Group) -> Words:
    orders = permutations("123" if group == "S3" else "12345")
    return tuple("".join(order) for order in orders if group != "A5" or _is_even(order))


def _is_even(order: tuple[str, ...]) -> bool:
    inversions = sum(first > second for first, second in combinations(order, 2))
    return inversions % 2 == 0


@cache
def moves(group: Group, kind: Moves | None) -> Words:
    if kind == "all" or group == "A5":
        return elements(group)
    return tuple(order for order in elements(group) if _displaced(order) <= 2)


def _displaced(order: str) -> int:
    return sum(int(digit) != place for place, digit in enumerate(order, 1))


@cache
def then(order: str, move: str) -> str:
    return "".join(order[int(place) - 1] for place in move)


def draw(rng: Random, length: int, options: Options) -> probes.Labelled:
    words = rng.choices(moves(options.group, options.moves), k=length)
    return probes.Labelled(words, list(accumulate(words, then)))


def oracle(words: Words) -> str:
    """Follows each place back through the moves, to where its content began."""
    origins = []
    for place in sorted(words[0]):
        origin = place
        for move in reversed(words):
            origin = move[int(origin) - 1]
        origins.append(origin)
    return "".join(origins)


SHORTCUTS: dict[str, Rule] = {
    "last move": lambda words, _: words[-1],
    "last four moves": lambda words, _: oracle(words[-4:]),
}

word_problem = probes.Probe(
    "permutations",
    "Name the product so far, in S3, A5 or S5",
    draw,
    lambda options: elements(options.group),
    options=Options,
    lowest=None,
    last_only=True,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["state-tracking"],
)
