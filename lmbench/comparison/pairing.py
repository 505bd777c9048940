"""Which runs may be compared, and their outcomes item by item."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from lmbench.errors import InputError
from lmbench.results import Run, Summary, metric
from lmbench.text import Floats, Ints

Cell = tuple[str, str]
"""The names of a slice and of a metric."""

ROUNDING = 1e-4
"""Outcomes closer than this are equal. Another processor moves scores by less."""


def cells(summary: Summary) -> list[Cell]:
    """Every figure that says how good the model is. The task's main one comes first."""
    found = (
        (name, key)
        for name, seeds in summary.parts.items()
        for figures in seeds
        for key in figures.metrics
        if metric(key).quality
    )
    return list(dict.fromkeys(found))


def merit(value: float, name: str) -> float:
    """A figure on a scale where higher is better. Costs are compared by their ratio."""
    with np.errstate(divide="ignore"):
        return -float(np.log(value)) if metric(name).of_mean else value


def check_comparable(
    task: str, one: Sequence[Run], other: Sequence[Run], *, same_model: bool
) -> None:
    """Two models may each have conventions that the other lacks. One model may not."""
    ours, theirs = one[0].provenance, other[0].provenance
    shared = ours.convention.keys() & theirs.convention.keys()
    conventions = ours.convention | theirs.convention if same_model else shared
    compared = {
        "the task": (ours.task_name, theirs.task_name),
        "the task's version": (ours.task_version, theirs.task_version),
        **{
            f"the task option {key}": (ours.task_options.get(key), theirs.task_options.get(key))
            for key in ours.task_options | theirs.task_options
        },
        **{
            f"the scoring convention {key}": (ours.convention.get(key), theirs.convention.get(key))
            for key in sorted(conventions)
        },
    }
    for what, (before, after) in compared.items():
        if before != after:
            raise InputError(f"{task}: cannot be compared: {what} is {before!r} and {after!r}")
    for a, b in pairs(one, other):
        if a.provenance.items_hash != b.provenance.items_hash:
            what = f"the items of seed {a.seed}" if ours.generated else "the test files"
            raise InputError(f"{task}: cannot be compared: {what} differ")


def pairs(one: Sequence[Run], other: Sequence[Run]) -> Iterator[tuple[Run, Run]]:
    """Runs on the same items: those of one seed or, on a file, the seeds taken in turn."""
    if one[0].provenance.generated:
        yield from ((a, b) for a in one for b in other if a.seed == b.seed)
    else:
        turns = range(
            max(len(one), len(other)) if 1 in (len(one), len(other)) else min(len(one), len(other))
        )
        yield from ((one[n % len(one)], other[n % len(other)]) for n in turns)


@dataclass(frozen=True, eq=False)
class Changes:
    """For each item that both runs judged, the second outcome minus the first, and its weight."""

    values: Floats
    weights: Floats
    items: Ints

    @classmethod
    def of(cls, one: Run, other: Run, cell: Cell) -> Self | None:
        """None if either run lacks the figure, or if its items are not the same ones."""
        part, name = cell
        a, b = one.parts.get(part), other.parts.get(part)
        if a is None or b is None or name not in a.outcomes or name not in b.outcomes:
            return None
        before, after, weights, others = (
            a.outcome(name),
            b.outcome(name),
            a.weight(name),
            b.weight(name),
        )
        if not len(before) == len(after) == len(weights) == len(others):
            return None
        both = ~np.isnan(before) & ~np.isnan(after) & (weights > 0) & (others > 0)
        with np.errstate(invalid="ignore"):
            equal = (before == after) | (np.abs(after - before) < ROUNDING)
            values = np.where(equal, 0, after - before)
        return cls(values[both], weights[both], np.flatnonzero(both))
