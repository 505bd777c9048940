"""95% intervals."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import numpy as np

from lmbench.api import Metric
from lmbench.text import Floats

Interval = tuple[float, float]

CONFIDENCE = 0.95
_Z = NormalDist().inv_cdf((1 + CONFIDENCE) / 2)


def over_items(values: Floats, weights: Floats, kind: Metric) -> Interval | None:
    """For a share, Wilson's interval with the spread that the items really have.

    Sets that all score exactly one half thus give no width, while ten right out of ten still
    leave room for doubt. Other metrics get a normal interval.
    """
    size = len(values)
    if size < 2 or not np.isfinite(values).all():
        return None
    shares = weights / weights.sum()
    mean = float((values * weights).sum() / weights.sum())
    variance = float(((shares * (values - mean)) ** 2).sum())
    if kind.of_logprobs or values.min() < 0 or values.max() > 1:
        half = _Z * math.sqrt(variance * size / (size - 1))
        low, high = sorted(map(kind.value, (mean - half, mean + half)))
        return low, high
    # Wilson's 1 / n, with the n at which items of 0 or 1 would give this variance.
    per_item = variance / (mean * (1 - mean)) if 0 < mean < 1 else 1 / size
    pull = _Z**2 * per_item
    centre = (mean + pull / 2) / (1 + pull)
    half = math.sqrt(pull * mean * (1 - mean) + pull**2 / 4) / (1 + pull)
    return max(min(centre - half, mean), 0.0), min(max(centre + half, mean), 1.0)


def student(values: Floats, confidence: float = CONFIDENCE) -> Interval:
    """Student's interval for the mean of two or more values."""
    from scipy.special import stdtrit

    quantile = stdtrit(len(values) - 1, (1 + confidence) / 2)
    half = float(quantile * values.std(ddof=1) / math.sqrt(len(values)))
    return float(values.mean()) - half, float(values.mean()) + half


def over_seeds(
    means: Sequence[float], own: Sequence[Interval], kind: Metric, *, fresh_items: bool
) -> Interval | None:
    """Student's interval over seeds, never narrower than their items allow.

    More seeds mean more items only if each draws its own.
    """
    values = np.array(means)
    if len(own) < len(means) or not np.isfinite(values).all():
        return None
    if len(means) == 1:
        return own[0]
    mean = values.mean()
    item_sets = len(means) if fresh_items else 1
    items_low, items_high = mean + (np.mean(own, axis=0) - mean) / math.sqrt(item_sets)
    seeds_low, seeds_high = student(values)
    low = min(seeds_low, float(items_low))
    high = max(seeds_high, float(items_high))
    if kind.of_logprobs:
        return max(low, 0.0), high
    is_share = 0 <= np.min(own) <= np.max(own) <= 1
    return (max(low, 0.0), min(high, 1.0)) if is_share else (low, high)
