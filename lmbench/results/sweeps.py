"""Choosing among the settings of a sweep, by development loss alone."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from lmbench.results.document import Run


def candidates(runs: Iterable[Run]) -> list[tuple[float, list[Run]]]:
    """The runs of each setting, with their mean loss over the seeds that all settings have.

    The loss is infinite if one of those did not finish.
    """
    settings = defaultdict(list)
    for run in runs:
        settings[repr(run.sweep)].append(run)
    shared = set.intersection(*({run.seed for run in seeds} for seeds in settings.values()))
    found = []
    for seeds in settings.values():
        losses = [run.dev_loss for run in seeds if run.seed in shared or not shared]
        found.append((fmean(math.inf if loss is None else loss for loss in losses), seeds))
    return found


def mark_chosen(runs: Iterable[Run]) -> None:
    swept = defaultdict(list)
    for run in runs:
        swept[run.model_label, run.task_label].append(run)
    for group in swept.values():
        _, best = min(candidates(group), key=lambda candidate: candidate[0])
        for run in group:
            run.chosen = run.sweep == best[0].sweep
