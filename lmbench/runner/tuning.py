"""`--tune`: a sweep of the learning rate, whose grid widens while the best rate is at an edge.

The sweep uses the first seed alone. The other seeds then run at the rate that it chose.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from lmbench.registry import Model
from lmbench.results import Run, best_candidate

RATE = "lr"
FIRST_RATES = (0.001, 0.003, 0.01)
ALL_RATES = (1e-5, 3e-5, 1e-4, 3e-4, *FIRST_RATES, 0.03, 0.1, 0.3)


def next_rates(runs: Iterable[Run]) -> Iterator[tuple[Run, float | None]]:
    """For each model and task: a run of its best setting, and the rate to add if there is one."""
    groups = defaultdict(list)
    for run in runs:
        if run.sweep.get(RATE) is not None:
            groups[run.model_label, run.task_label].append(run)
    for group in groups.values():
        loss, best_runs = best_candidate(group)
        best = best_runs[0]
        yield best, _next_rate(group, best.sweep[RATE], loss)


def _next_rate(group: list[Run], best: float, loss: float) -> float | None:
    tried = {run.sweep[RATE] for run in group}
    lower = max((rate for rate in ALL_RATES if rate < min(tried)), default=None)
    higher = min((rate for rate in ALL_RATES if rate > max(tried)), default=None)
    if math.isinf(loss):  # If every rate diverged, a lower one may not.
        return lower if any(map(diverged, group)) else None
    if best == min(tried) and lower is not None:
        return lower
    return higher if best == max(tried) else None


def at_rate(model: Model, rate: float) -> Model:
    options = replace(model.options, **{RATE: rate})
    return replace(model, options=options, sweep={**model.sweep, RATE: rate})


def diverged(run: Run) -> bool:
    return run.status == "failed" and run.reason.startswith("training diverged")
