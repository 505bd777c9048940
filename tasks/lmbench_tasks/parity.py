"""Parity (Delétang et al. 2023): `1 [odd] 0 [odd] 1 [even]`.

The labels are never shown. If they were, the last label and the new bit would be enough.
"""

from itertools import accumulate
from random import Random

from lmbench import probes
from lmbench.kinds import Rule
from lmbench.text import Words

LABELS = ("even", "odd")


def draw(rng: Random, length: int, options: probes.Options) -> probes.Labelled:
    bits = rng.choices((0, 1), k=length)
    labels = [LABELS[ones % 2] for ones in accumulate(bits)]
    return probes.Labelled([str(bit) for bit in bits], labels)


def oracle(words: Words) -> str:
    return "odd" if words.count("1") % 2 else "even"


SHORTCUTS: dict[str, Rule] = {
    "last bit": lambda words, _: oracle(words[-1:]),
    "last four bits": lambda words, _: oracle(words[-4:]),
}

parity = probes.Probe(
    "parity",
    "Say after each bit whether the ones so far are even",
    draw,
    LABELS,
    lowest=None,
    last_only=True,
    shortcuts=SHORTCUTS,
    oracle=oracle,
    groups=["state-tracking"],
)
