"""The two tests of whether a metric got worse: over items, and over runs."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from lmbench.comparison.samples import Sample
from lmbench.text import Floats


class Evidence(NamedTuple):
    p: float
    """One-sided, and not corrected."""
    visible: float
    """The least fall in the mean outcome that would have been significant."""


def paired_p(changes: Floats) -> float:
    """The chance of changes this negative if each were as likely to go the other way.

    It is exact, a sign test, if all changes are of one size, and Student's test otherwise.
    """
    from scipy import special

    moved = changes[changes != 0]
    if not len(moved):
        return 1.0
    if np.isinf(moved).any():
        moved = np.sign(moved[np.isinf(moved)])
    if np.allclose(np.abs(moved), abs(moved[0]), atol=0):
        return float(special.bdtr((moved > 0).sum(), len(moved), 0.5))
    statistic = moved.mean() / (moved.std(ddof=1) / math.sqrt(len(moved)))
    return max(float(special.stdtr(len(moved) - 1, statistic)), 0.5 ** len(moved))


def over_items(sample: Sample, level: float) -> Evidence:
    """For a model that the seed does not change: the paired test of each item's change."""
    changes = np.concatenate([base.changes_to(new) * base.weights for base, new in sample.pairs])
    total = sum(base.weights.sum() for base, _ in sample.pairs)
    spread = NormalDist().inv_cdf(1 - level) * np.linalg.norm(changes[np.isfinite(changes)])
    fewest_flips = -math.log2(level)
    return Evidence(paired_p(sample.metric.sign * changes), max(spread, fewest_flips) / total)


def over_runs(sample: Sample, level: float) -> Evidence:
    """Student's test of the runs' means. Their variance is at least what their items give.

    Without random training that variance is known. With it, it is only estimated from the seeds.
    """
    from scipy import special

    base, new = sample.means
    if not np.isfinite([*base, *new]).all():
        return Evidence(1.0, math.inf)
    spare_runs = max(len(base) + len(new) - 2, 1)
    between_seeds = (base.var() * len(base) + new.var() * len(new)) / spare_runs
    variance = max(between_seeds, _item_variance(sample))
    error = math.sqrt(variance * (1 / len(base) + 1 / len(new)))
    freedom = spare_runs if sample.random_training else math.inf
    gain = sample.metric.sign * (new.mean() - base.mean())
    p = float(special.stdtr(freedom, gain / error)) if error else 1.0
    return Evidence(p, float(special.stdtrit(freedom, 1 - level)) * error)


def _item_variance(sample: Sample) -> float:
    """The variance of a run's mean if nothing had changed, and items varied independently.

    Seeds can agree by luck, as when three score 6 of 10 and three score 5. This keeps that from
    counting as certainty.
    """
    runs = [*sample.base, *sample.new]
    if sample.same_items:
        by_item = np.array([each.values for each in runs]).var(0, ddof=1)
        return float(by_item @ runs[0].shares ** 2)
    centre = np.mean([each.mean for each in runs])
    return float(np.mean([(each.values - centre) ** 2 @ each.shares**2 for each in runs]))
