"""Two models side by side, by their paired differences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist, fmean

import numpy as np

from lmbench.api import Metric
from lmbench.comparison.pairing import check_comparable
from lmbench.comparison.samples import Sample, samples
from lmbench.comparison.statistics import paired_p
from lmbench.errors import InputError
from lmbench.results import Results, ResultsLike, Size, Summary, summarise
from lmbench.results.intervals import CONFIDENCE, student

_SCALES = {"mean": 1.0, "perplexity": -1.0, "bits": -1 / math.log(2)}
"""From a change in the mean outcome to the difference that is shown."""


@dataclass(frozen=True)
class Difference:
    """The second model's metric minus the first's. For perplexity, the log of their ratio."""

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
    declared: Metric
    sizes: tuple[Size, Size]


def contrast(
    first: str, second: str, results: ResultsLike, others: ResultsLike | None = None
) -> list[Difference]:
    """Compare two models on each task that both ran. The second may come from another file."""
    one = _tasks(results, first)
    other = _tasks(others or results, second)
    shared = [task for task in one if task in other]
    found = [each for task in shared for each in _on_task(task, one[task], other[task])]
    if not found:
        raise InputError(f"{first} and {second} share no task with the same seed or test file")
    return found


def _tasks(results: ResultsLike, model: str) -> dict[str, Summary]:
    loaded = Results.of(results)
    tasks = {}
    for task, summaries in summarise(loaded.runs).items():
        if named := [summary for summary in summaries if summary.model == model]:
            tasks[task] = named
    tasks = tasks or summarise(loaded.of_model(model))
    for summaries in tasks.values():
        if len(summaries) > 1:
            raise InputError(
                f"{model} stands for several models; name one, such as {summaries[0].model!r}"
            )
    return {task: summary for task, [summary] in tasks.items() if summary.done}


def _on_task(task: str, one: Summary, other: Summary) -> Iterator[Difference]:
    check_comparable(task, one.done, other.done, same_model=False)
    tested = list(samples(one, other))
    if one.done[0].provenance.vocabulary_hash != other.done[0].provenance.vocabulary_hash:
        ranks = any(sample.metric.name == one.done[0].main for sample in tested)
        if not ranks and not any(sample.metric.of_logprobs for sample in tested):
            raise InputError(
                f"{task}: the vocabularies differ, so perplexity does not rank the models"
            )
    confidence = 1 - (1 - CONFIDENCE) / max(len(tested), 1)  # Bonferroni's correction.
    sizes = one.size, other.size
    for sample in tested:
        if not sample.pairs:
            continue
        centre, half, p = _estimate(sample, confidence)
        scale = _SCALES[sample.metric.transform]
        low, high = sorted([scale * (centre - half), scale * (centre + half)])
        first = fmean(sample.metric.value(ours.mean) for ours, _ in sample.pairs)
        second = fmean(sample.metric.value(theirs.mean) for _, theirs in sample.pairs)
        yield Difference(
            task,
            sample.slice,
            sample.metric.name,
            first,
            second,
            scale * centre,
            low,
            high,
            p,
            seeds=len(sample.pairs),
            declared=sample.metric,
            sizes=sizes,
        )


def _estimate(sample: Sample, confidence: float) -> tuple[float, float, float]:
    """The mean change, half of its interval, and p: over items and, if wider, over seeds."""
    from scipy.special import stdtr

    seed_means, errors, ps = [], [], []
    with np.errstate(invalid="ignore", divide="ignore"):
        for first, second in sample.pairs:
            changes = first.changes_to(second)
            weights = np.where(second.weights > 0, first.weights, 0)
            shares = weights / weights.sum()
            seed_means.append(changes @ shares)
            errors.append(np.linalg.norm((changes - seed_means[-1]) * shares))
            ps.append(2 * min(paired_p(changes * weights), paired_p(-changes * weights)))
        means = np.array(seed_means)
        p = float(np.median(ps))
        half = NormalDist().inv_cdf((1 + confidence) / 2) * float(np.mean(errors))
        if len(means) > 1 and np.ptp(means) > 0:
            low, high = student(means, confidence)
            statistic = abs(means.mean()) / means.std(ddof=1) * math.sqrt(len(means))
            half = max(half, (high - low) / 2)
            p = max(p, 2 * float(stdtr(len(means) - 1, -statistic)))
    return float(means.mean()), half, min(p, 1)
