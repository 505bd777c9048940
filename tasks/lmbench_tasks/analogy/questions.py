"""Analogies from a file (Mikolov et al. 2013): `: section` lines, and lines of four words."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from lmbench.api import (
    ALL,
    InputError,
    ItemRows,
    Measurement,
    NotApplicableError,
    Slice,
    Subject,
    Tally,
)
from lmbench.kinds import credit, fingerprint, group
from lmbench.text import Floats, Place, Words, check_labels, read_lines

SIMILARITIES_AT_ONCE = 2**22


def unit_vectors(model: Subject, words: Sequence[str]) -> Floats:
    """Each word as typed or else in lower case, and NaN where the model knows neither."""
    typed = model.vectors(words)
    lower = model.vectors([word.lower() for word in words])
    vectors = np.where(np.isnan(typed), lower, typed)
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    units: Floats = vectors / np.where(lengths == 0, 1, lengths)
    return units


@dataclass(frozen=True)
class Question:
    words: Words
    slices: tuple[Slice, ...]
    place: Place

    def __str__(self) -> str:
        return "{} : {} :: {} → {}".format(*self.words)


@dataclass(frozen=True, eq=False)
class Questions:
    """The candidates are all the file's words but a, b and c, so they suit any vocabulary."""

    questions: Sequence[Question]

    @classmethod
    def read(cls, path: Path) -> Self:
        questions, sections = [], []
        slices: tuple[Slice, ...] = (ALL,)
        for number, line in enumerate(map(str.strip, read_lines(path)), 1):
            if line.startswith(":"):
                section = line[1:].strip()
                sections.append((section, Place(path, number)))
                slices = (ALL, Slice.of(section=section))
            elif len(words := tuple(line.split())) == 4:
                questions.append(Question(words, slices, Place(path, number)))
            elif words:
                raise InputError(f"{path}:{number}: expected four words or `: section`")
        if not questions:
            raise InputError(f"{path}:1: there are no analogies")
        check_labels("section", sections)
        return cls(questions)

    def __iter__(self) -> Iterator[Question]:
        return iter(self.questions)

    def fingerprint(self) -> str:
        return fingerprint([question.words for question in self])

    def measure(self, model: Subject) -> Measurement:
        index: dict[str, int] = {}
        ids = np.array([[index.setdefault(word, len(index)) for word in q.words] for q in self])
        table = unit_vectors(model, list(index))
        known = ~np.isnan(table[:, 0])
        covered = known[ids].all(1)
        table = np.nan_to_num(table)
        if not covered.any():
            raise NotApplicableError("the model has vectors for no whole question")
        right = np.zeros(len(ids))
        parts = covered.sum() * len(table) // SIMILARITIES_AT_ONCE + 1
        for part in np.array_split(np.flatnonzero(covered), parts):
            a, b, c, d = ids[part].T
            similarity = np.where(known, (table[b] - table[a] + table[c]) @ table.T, -np.inf)
            np.put_along_axis(similarity, ids[part, :3], -np.inf, axis=1)
            right[part] = credit(similarity)[np.arange(len(part)), d]
        tallies = []
        for section, rows in group(question.slices for question in self).items():
            asked = [row for row in rows if covered[row]]
            items = [self.questions[row] for row in asked]
            chance = 1 / max(known.sum() - 3, 1)
            tallies.append(
                Tally(section, "accuracy", right[asked], items=items, chance=float(chance))
            )
            tallies.append(Tally(section, "coverage", covered[rows].astype(float)))
        return Measurement(tallies, {}, {"outcome": np.where(covered, right, np.nan)})

    def rows(self) -> ItemRows:
        slices = [question.slices for question in self]
        return ItemRows(np.arange(len(slices)), slices, {"text": list(map(str, self))})
