"""Choosing among the settings of a sweep, by development loss alone."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from lmbench.results.document import Run


def candidates(runs: Iterable[Run]) -> list[tuple[float, list[Run]]]:
    """The seeds of each setting with their mean loss, which is infinite if one did not finish."""
    settings = defaultdict(list)
    for run in runs:
        settings[repr(run.sweep)].append(run)
    return [
        (fmean(math.inf if run.dev_loss is None else run.dev_loss for run in seeds), seeds)
        for seeds in settings.values()
    ]


def mark_chosen(runs: Iterable[Run]) -> None:
    swept = defaultdict(list)
    for run in runs:
        swept[run.model_label, run.task_label].append(run)
    for group in swept.values():
        _, best = min(candidates(group), key=lambda candidate: candidate[0])
        for run in group:
            run.chosen = run.sweep == best[0].sweep
