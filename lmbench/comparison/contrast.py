"""Two models side by side, by their paired differences."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from lmbench.comparison.pairing import Changes, cells, check_comparable, pairs
from lmbench.comparison.statistics import paired_p
from lmbench.errors import InputError
from lmbench.results import Results, ResultsLike, Summary, metric, summarise
from lmbench.results.intervals import LEVEL, student


@dataclass(frozen=True)
class Difference:
    """The second model's figure minus the first's. For perplexity, the log of their ratio."""

    task: str
    slice: str
    metric: str
    first: float
    second: float
    difference: float
    low: float
    high: float
    """The interval holds together with all the others of its task, 95 times in 100."""
    p: float
    """Two-sided, and not corrected."""
    seeds: int


def contrast(
    first: str, second: str, results: ResultsLike, others: ResultsLike | None = None
) -> list[Difference]:
    """Compare two models on each task that both ran. The second may come from another file."""
    one, other = _tasks(results, first), _tasks(others or results, second)
    found = [d for task in one if task in other for d in _on_task(task, one[task], other[task])]
    if not found:
        raise InputError(f"{first} and {second} share no task with the same seed or test file")
    return found


def _tasks(results: ResultsLike, model: str) -> dict[str, Summary]:
    tasks = summarise(Results.of(results).of_model(model))
    return {task: summary for task, [summary] in tasks.items() if summary.done}


def _on_task(task: str, one: Summary, other: Summary) -> Iterator[Difference]:
    check_comparable(task, one.done, other.done, same_model=False)
    shared, tested = list(pairs(one.done, other.done)), cells(one)
    if one.done[0].provenance.vocabulary_hash != other.done[0].provenance.vocabulary_hash:
        tested = [cell for cell in tested if not metric(cell[1]).of_mean]
        if not tested:
            raise InputError(
                f"{task}: the vocabularies differ, so perplexity does not rank the models"
            )
    for part, name in tested:
        changes = ((a, b, Changes.of(a, b, (part, name))) for a, b in shared)
        seeds = [(a, b, c) for a, b, c in changes if c and len(c.values)]
        if not seeds:
            continue
        ones, others, moved = zip(*seeds, strict=True)
        first, second = (
            fmean(run.parts[part].metrics[name] for run in runs) for runs in (ones, others)
        )
        centre, half, p = _estimate(moved, 1 - (1 - LEVEL) / len(tested))
        scale = {"bits_per_byte": -1 / math.log(2)}.get(name, -1 if metric(name).of_mean else 1)
        low, high = sorted([scale * (centre - half), scale * (centre + half)])
        yield Difference(task, part, name, first, second, scale * centre, low, high, p, len(seeds))


def _estimate(seeds: Sequence[Changes], level: float) -> tuple[float, float, float]:
    """The mean change, half of its interval, and p: over items and, if wider, over seeds."""
    from scipy.special import stdtr

    with np.errstate(invalid="ignore", divide="ignore"):
        means = np.array([np.average(c.values, weights=c.weights) for c in seeds])
        errors = [
            np.linalg.norm((c.values - m) * c.weights) / c.weights.sum()
            for c, m in zip(seeds, means, strict=True)
        ]
        half = NormalDist().inv_cdf((1 + level) / 2) * float(np.mean(errors))
        p = float(
            np.median([2 * min(paired_p(s * c.values * c.weights) for s in (1, -1)) for c in seeds])
        )
        if len(seeds) > 1 and np.ptp(means) > 0:
            low, high = student(means, level)
            statistic = abs(means.mean()) / means.std(ddof=1) * math.sqrt(len(seeds))
            half = max(half, (high - low) / 2)
            p = max(p, 2 * float(stdtr(len(seeds) - 1, -statistic)))
    return float(means.mean()), half, min(p, 1)
