"""Arithmetic modulo 5, from left to right (after Delétang et al. 2023): `3 + 4 [2] * 3 [1]`.

No factor is 0. Each step then permutes the values, so all five are equally likely, and no step
makes the earlier ones irrelevant.
"""

import operator
from dataclasses import dataclass
from random import Random

from lmbench import probes
from lmbench.kinds import Rule
from lmbench.text import Words

MODULUS = 5
DIGITS = tuple(map(str, range(MODULUS)))
OPERATIONS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
STEPS = [(sign, n) for sign in OPERATIONS for n in range(MODULUS) if (sign, n) != ("*", 0)]


@dataclass(frozen=True)
class Options(probes.Options):
    levels: tuple[int, ...] = probes.levels_option(2, 4, 6, 8, 12, 16, 32, 64)
    trained: int = probes.trained_option(8)


def draw(rng: Random, length: int, options: Options) -> probes.Labelled:
    value = rng.randrange(MODULUS)
    words = [DIGITS[value]]
    labels: list[str | None] = [None]
    for sign, number in rng.choices(STEPS, k=length):
        value = OPERATIONS[sign](value, number) % MODULUS
        words += [sign, DIGITS[number]]
        labels += [None, DIGITS[value]]
    return probes.Labelled(words, labels)


def oracle(words: Words) -> str:
    """Works in whole numbers, and takes the remainder at the end."""
    total = int(words[0])
    for sign, digit in zip(words[1::2], words[2::2], strict=True):
        total = total * int(digit) if sign == "*" else total + int(sign + digit)
    return str(total % 5)


SHORTCUTS: dict[str, Rule] = {
    "last number": lambda words, _: words[-1],
    "last two operations": lambda words, _: oracle(words[-5:]),
}

modular_arithmetic = probes.Probe(
    "modular-arithmetic",
    "Evaluate an expression modulo 5",
    draw,
    DIGITS,
    options=Options,
    ladder="operations",
    lowest=None,
    last_only=True,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["state-tracking"],
)
