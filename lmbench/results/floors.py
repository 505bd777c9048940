"""Bounds that a metric must keep, whatever earlier runs gave."""

from collections.abc import Iterable, Iterator

import msgspec

from lmbench.results.document import Floor, Run, SliceMetrics
from lmbench.results.summary import summarise


def judge_floors(floors: Iterable[Floor], runs: Iterable[Run]) -> Iterator[Floor]:
    """Each floor for each model and task that it covers, with the mean over seeds found there."""
    tasks = summarise(runs)
    for floor in floors:
        for task, models in tasks.items():
            for model in models:
                first = model.runs[0]
                if floor.task in (None, first.task) and floor.model in (None, first.model):
                    estimate = model.estimate(SliceMetrics(floor.slice).name, floor.metric)
                    found = estimate.mean if estimate else None
                    yield msgspec.structs.replace(floor, model=model.model, task=task, found=found)
