"""`--tune`: a sweep of the learning rate, whose grid widens while the best rate is at an edge."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lmbench.registry import Model
from lmbench.results import Run, candidates

RATE = "lr"
FIRST_RATES = (0.001, 0.003, 0.01)
ALL_RATES = (1e-5, 3e-5, 1e-4, 3e-4, *FIRST_RATES, 0.03, 0.1, 0.3)


def next_rates(runs: Iterable[Run]) -> Iterator[tuple[Run, float]]:
    """For each model and task that needs one: a run of its best setting, and the rate to add."""
    groups = defaultdict(list)
    for run in runs:
        if run.sweep.get(RATE) is not None:
            groups[run.model_label, run.task_label].append(run)
    for group in groups.values():
        loss, [best, *_] = min(candidates(group), key=lambda candidate: candidate[0])
        tried, rate = {run.sweep[RATE] for run in group}, best.sweep[RATE]
        lower = [each for each in ALL_RATES if each < min(tried)]
        higher = [each for each in ALL_RATES if each > max(tried)]
        if math.isinf(loss):  # If every rate diverged, a lower one may not.
            if lower and any(map(diverged, group)):
                yield best, lower[-1]
        elif rate == min(tried) and lower:
            yield best, lower[-1]
        elif rate == max(tried) and higher:
            yield best, higher[0]


def at_rate(model: Model, rate: float) -> Model:
    options = replace(model.options, **{RATE: rate})
    return replace(model, options=options, sweep={**model.sweep, RATE: rate})


def diverged(run: Run) -> bool:
    return run.status == "failed" and run.reason.startswith("training diverged")
