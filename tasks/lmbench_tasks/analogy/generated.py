"""Concepts by gender by number, learnt from sentences that each reveal one of the three.

A crossed set varies a, b or c and keeps the other two. Taking the candidate nearest to one of the
three words passes one of these families, so the result is the lowest of them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from random import Random
from typing import Self

import numpy as np

from lmbench.api import ALL, Example, Measurement, NotApplicableError, Slice, Subject, Tally
from lmbench.kinds import credit, fingerprint
from lmbench.text import Floats, Words
from lmbench_tasks.analogy.questions import unit_vectors
from lmbench_tasks.english import KIN, words

DEEDS = words("ruled inherited performed parented obeyed shared played married")
GENDERS, NUMBERS = words("masculine feminine"), words("one many")
NOUNS = sum(KIN, ())
CANDIDATES = 3
SHORTCUTS = {
    "nearest to b": (0, 1, 0),
    "nearest to c": (0, 0, 1),
    "nearest to b + c": (0, 1, 1),
    "farthest from a": (-1, 0, 0),
}

Factors = tuple[int, ...]
"""A concept, a number and a gender."""


def _noun(factors: Factors) -> str:
    concept, number, gender = factors
    return KIN[concept][2 * number + gender]


def example(rng: Random) -> Example:
    factors = rng.randrange(len(KIN)), rng.randrange(2), rng.randrange(2)
    concept, number, gender = factors
    facts = ("once", DEEDS[concept]), ("numbered", NUMBERS[number]), ("looked", GENDERS[gender])
    return Example(("the", _noun(factors)), rng.choice(facts), (".",))


@dataclass(frozen=True)
class AnalogySet:
    rows: tuple[Words, ...]
    """Each is a, b, c and its answer. The answers are the candidates."""
    slices: tuple[Slice, ...]

    def __str__(self) -> str:
        return " | ".join(f"{a} : {b} :: {c} → {d}" for a, b, c, d in self.rows)


def _varying(rng: Random, word: str) -> AnalogySet:
    fixed, *others = rng.sample(range(len(KIN)), CANDIDATES + 1)
    one, other = rng.sample(list(product(range(2), repeat=2)), 2)
    rows: list[tuple[Factors, ...]]
    if word == "a":
        b = (fixed, *one)
        c = (others[0], 1 - one[0], 1 - one[1])
        rows = _blends(rng, b, c)
    elif word == "b":
        rows = [((fixed, *one), (n, *one), (fixed, *other), (n, *other)) for n in others]
    else:
        rows = [((fixed, *one), (fixed, *other), (n, *one), (n, *other)) for n in others]
    return AnalogySet(tuple(tuple(map(_noun, row)) for row in rows), (Slice.of(varying=word),))


def _blends(rng: Random, b: Factors, c: Factors) -> list[tuple[Factors, ...]]:
    """b and c differ in every factor. Whatever a takes from one, d takes from the other."""
    mixes = [mix for mix in product((False, True), repeat=len(b)) if any(mix) and not all(mix)]
    rows: list[tuple[Factors, ...]] = []
    for mix in rng.sample(mixes, CANDIDATES):
        a = tuple(c[n] if takes_c else b[n] for n, takes_c in enumerate(mix))
        d = tuple(b[n] if takes_c else c[n] for n, takes_c in enumerate(mix))
        rows.append((a, b, c, d))
    return rows


@dataclass(frozen=True, eq=False)
class Analogies:
    families: Sequence[Sequence[AnalogySet]]

    @classmethod
    def draw(cls, rng: Random, sets: int) -> Self:
        return cls([[_varying(rng, word) for _ in range(sets)] for word in "abc"])

    def __iter__(self) -> Iterator[AnalogySet]:
        return (each for family in self.families for each in family)

    def fingerprint(self) -> str:
        return fingerprint([each.rows for each in self])

    def measure(self, model: Subject) -> Measurement:
        table = unit_vectors(model, NOUNS)
        ids = np.array(
            [[[NOUNS.index(word) for word in row] for row in each.rows] for each in self]
        )
        vectors = table[ids].reshape(len(self.families), -1, CANDIDATES, 4, table.shape[1])
        covered = ~np.isnan(vectors).any((2, 3, 4))
        if not covered.any(1).all():
            raise NotApplicableError("the model has vectors for too few of the words")
        tallies = [
            Tally(
                family[0].slices[0],
                "accuracy",
                _solve(found[known], (-1, 1, 1)),
                items=[each for each, kept in zip(family, known, strict=True) if kept],
                chance=1 / CANDIDATES,
                shortcuts={rule: _solve(found[known], signs) for rule, signs in SHORTCUTS.items()},
            )
            for family, found, known in zip(self.families, vectors, covered, strict=True)
        ]
        shortcuts = {
            rule: min((tally.shortcuts[rule] for tally in tallies), key=np.mean)
            for rule in SHORTCUTS
        }
        lowest = min(tallies, key=lambda tally: tally.values.mean())
        overall = replace(lowest, slice=ALL, shortcuts=shortcuts)
        coverage = Tally(ALL, "coverage", covered.ravel().astype(float))
        return Measurement([overall, *tallies, coverage])


def _solve(vectors: Floats, signs: Sequence[int]) -> Floats:
    """From [set, row, a b c d, feature] to each set's credit, for this sum of a, b and c."""
    wanted = np.einsum("srwf,w->srf", vectors[:, :, :3], signs)
    similarities = wanted @ vectors[:, :, 3].mT  # [set, row, candidate]
    outcomes: Floats = credit(similarities).diagonal(axis1=1, axis2=2).mean(1)
    return outcomes
