"""What two sets of runs measured of one metric in one slice, on the items that all judged."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from lmbench.api import Metric
from lmbench.comparison.pairing import paired_runs
from lmbench.results import Metrics, Run, Summary
from lmbench.results.packing import unpack_numbers
from lmbench.text import Floats

ROUNDING = 1e-4
"""Outcomes closer than this are equal. Another processor moves scores by less."""

_Seeds = Sequence[tuple[Run, Metrics]]


@dataclass(frozen=True, eq=False)
class Outcomes:
    """One run's items. One that was not judged has the weight 0."""

    run: Run
    part: Metrics
    values: Floats
    weights: Floats

    @cached_property
    def shares(self) -> Floats:
        shares: Floats = self.weights / self.weights.sum()
        return shares

    @cached_property
    def mean(self) -> float:
        judged = self.weights > 0
        return float(self.values[judged] @ self.shares[judged])

    def changes_to(self, other: "Outcomes") -> Floats:
        """For each item, the other's outcome minus this one, or 0 unless both judged it."""
        judged = (self.weights > 0) & (other.weights > 0)
        with np.errstate(invalid="ignore"):
            changes = other.values - self.values
        equal = (self.values == other.values) | (np.abs(changes) < ROUNDING)
        return np.where(judged & ~equal, changes, 0)


@dataclass(frozen=True, eq=False)
class Sample:
    slice: str
    metric: Metric
    base: Sequence[Outcomes]
    new: Sequence[Outcomes]
    same_items: bool
    """Every run took the same items."""

    @cached_property
    def pairs(self) -> list[tuple[Outcomes, Outcomes]]:
        """The runs that can be compared item by item."""
        of_base = {id(each.run): each for each in self.base}
        of_new = {id(each.run): each for each in self.new}
        runs = paired_runs([each.run for each in self.base], [each.run for each in self.new])
        pairs = ((of_base[id(a)], of_new[id(b)]) for a, b in runs)
        return [(a, b) for a, b in pairs if len(a.values) == len(b.values)]

    @property
    def unchanged(self) -> bool:
        """Every new run has a twin in the base."""
        twins = len({id(new) for _, new in self.pairs}) == len(self.new)
        return twins and not any(base.changes_to(new).any() for base, new in self.pairs)

    @property
    def random_training(self) -> bool:
        return self.base[0].run.provenance.stochastic or self.new[0].run.provenance.stochastic

    @property
    def is_paired(self) -> bool:
        """Whether the choice of items is the only source of noise."""
        return bool(self.pairs) and not self.random_training

    @cached_property
    def means(self) -> tuple[Floats, Floats]:
        """The mean outcome of each run of the base, and of each new one."""
        base = np.array([each.mean for each in self.base])
        new = np.array([each.mean for each in self.new])
        return base, new

    @property
    def varies_with_seed(self) -> bool:
        """The share of unknown words does not, say, even if training is random."""
        return not self.is_paired and any(side.max() > side.min() + ROUNDING for side in self.means)

    @property
    def fall(self) -> float:
        """How much worse it got: in the metric's units, or as a share of a perplexity."""
        base, new = self.means
        return self._fall(base.mean(), new.mean())

    @property
    def least_fall(self) -> float:
        """The same from the worst run of the base to the best new one."""
        base, new = self.means
        if self.metric.sign > 0:
            return self._fall(base.min(), new.max())
        return self._fall(base.max(), new.min())

    def fall_by(self, loss: float) -> float:
        """The same if the base's mean outcome were worse by `loss`."""
        mean = float(self.means[0].mean())
        return self._fall(mean, mean - self.metric.sign * loss)

    def _fall(self, before: float, after: float) -> float:
        metric = self.metric
        before = float(before)  # Python's floats do not warn about infinity.
        after = float(after)
        if metric.of_logprobs:
            return metric.value(after) / (metric.value(before) or math.ulp(1)) - 1
        return metric.sign * (before - after)

    @property
    def values(self) -> tuple[float, float]:
        """The metric in the base and in the new runs, each as a mean over seeds."""
        base = np.mean([self.metric.value(each.mean) for each in self.base])
        new = np.mean([self.metric.value(each.mean) for each in self.new])
        return float(base), float(new)


def samples(base: Summary, new: Summary) -> Iterator[Sample]:
    """One for each metric of each slice that means the same on both sides. The whole is first."""
    for part, base_seeds in base.measured.items():
        for name in dict.fromkeys(name for _, each in base_seeds for name in each.outcomes):
            before = _having(name, base_seeds)
            after = _having(name, new.measured.get(part, []))
            if after and (sample := _sample(part, new.metric(name), before, after)):
                yield sample


def _having(metric: str, seeds: _Seeds) -> _Seeds:
    return [(run, part) for run, part in seeds if metric in part.outcomes]


def _sample(part: str, metric: Metric, before: _Seeds, after: _Seeds) -> Sample | None:
    base_run, _ = before[0]
    new_run, new_part = after[0]
    other_text = base_run.provenance.train_hash != new_run.provenance.train_hash
    if metric.of_logprobs and part and other_text:
        return None  # Running text is sliced by what the training text holds.
    other_vocabulary = base_run.provenance.vocabulary_hash != new_run.provenance.vocabulary_hash
    other_words = metric.of_logprobs and other_vocabulary
    if other_words:
        if metric.name not in new_part.by_word:
            return None  # It counts unknown words, which cost what each model pleases.
        metric = replace(metric, title="perplexity of the words that both know")

    by_word = all(metric.name in each.by_word for _, each in [*before, *after])
    if by_word and not other_words:  # The test is sharper with more items.
        words = len(unpack_numbers(new_part.by_word[metric.name][0]))
        by_word = words > len(new_part.outcome(metric.name))
    base = [_read(run, each, metric.name, by_word) for run, each in before]
    new = [_read(run, each, metric.name, by_word) for run, each in after]
    sizes = {len(each.values) for each in base + new}
    same_items = not base_run.provenance.generated and len(sizes) == 1
    if same_items:
        _keep_shared(base + new, metric)
    if not all(each.weights.any() for each in base + new):
        return None
    return Sample(part, metric, base, new, same_items)


def _read(run: Run, part: Metrics, name: str, by_word: bool) -> Outcomes:
    if by_word:
        values, weights = map(unpack_numbers, part.by_word[name])
    else:
        values = part.outcome(name)
        weights = part.weight(name)
    judged = ~np.isnan(values) & (weights > 0)
    return Outcomes(run, part, np.where(judged, values, 0), np.where(judged, weights, 0))


def _keep_shared(runs: Sequence[Outcomes], metric: Metric) -> None:
    """Give all runs the last one's weights, and 0 wherever one of them did not judge an item.

    A log-probability is a mean over words, so with another weight it is about other words.
    """
    weights = np.array([each.weights for each in runs])
    shared = (weights == weights[-1]).all(0) if metric.of_logprobs else weights.all(0)
    for each in runs:
        each.weights[:] = np.where(shared, weights[-1], 0)
