"""The regions of all sentences, each with the surprisal that a model gives it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from lmbench.api import Requests, Scores
from lmbench.text import Floats, Ints, Split
from lmbench_tasks.syntaxgym.suites import RegionMetric, Suite

METRICS: dict[RegionMetric, Callable[[Floats], Any]] = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "range": np.ptp,
    "max": np.max,
    "min": np.min,
}


class PlacedRegion(NamedTuple):
    item: int
    """Among the items of all suites."""
    condition: str
    number: int
    text: str
    metric: RegionMetric


@dataclass(frozen=True, eq=False)
class Regions:
    every: Sequence[PlacedRegion]
    of_words: Ints
    """For each word of each sentence, the index of its region."""

    @classmethod
    def of(cls, suites: Sequence[Suite], split: Split) -> Self:
        every: list[PlacedRegion] = []
        of_words = []
        items = ((suite.meta.metric, item) for suite in suites for item in suite.items)
        for item_number, (metric, item) in enumerate(items):
            for condition in item.conditions:
                indices = {}
                for number, text in condition.contents.items():
                    indices[number] = len(every)
                    every.append(
                        PlacedRegion(
                            item_number, condition.condition_name, int(number), text, metric
                        )
                    )
                of_words += [indices[number] for number in condition.regions_of_words(split)]
        return cls(every, np.array(of_words, np.int64))

    def columns(self, requests: Requests, scores: Scores) -> dict[str, NDArray[Any]]:
        """An empty region has 0, and one whose first word is only context has NaN."""
        size = len(self.every)
        of_targets = self.of_words[requests.targets]
        tokens = np.bincount(of_targets, scores.token_counts, size).astype(np.int32)
        logprobs = scores.logprobs if scores.by_token is None else scores.by_token.logprobs
        surprisals = np.split(-logprobs / math.log(2), np.cumsum(tokens)[:-1])
        values = np.zeros(size)
        with np.errstate(invalid="ignore"):
            for index in np.flatnonzero(tokens).tolist():
                values[index] = METRICS[self.every[index].metric](surprisals[index])
        totals = np.bincount(of_targets, scores.logprobs, size)
        unscored = np.delete(self.of_words, requests.targets)
        values[unscored] = totals[unscored] = np.nan
        unknown = np.bincount(of_targets[scores.unknown_flags], minlength=size)
        return {"logprob": totals, "tokens": tokens, "unknown": unknown, "region_bits": values}
