"""Choosing among the settings of a sweep, by development loss alone."""

import math
from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from lmbench.results.document import Run


class Candidate(NamedTuple):
    """One setting of a sweep."""

    loss: float
    """The mean over the seeds that all settings have. It is infinite if one did not finish."""
    runs: list[Run]


def candidates(runs: Iterable[Run]) -> list[Candidate]:
    settings = defaultdict(list)
    for run in runs:
        settings[repr(run.sweep)].append(run)
    shared = set.intersection(*({run.seed for run in seeds} for seeds in settings.values()))
    found = []
    for seeds in settings.values():
        losses = [run.dev_loss for run in seeds if run.seed in shared or not shared]
        mean = fmean(math.inf if loss is None else loss for loss in losses)
        found.append(Candidate(mean, seeds))
    return found


def best_candidate(runs: Iterable[Run]) -> Candidate:
    return min(candidates(runs), key=lambda candidate: candidate.loss)


def mark_chosen(runs: Iterable[Run]) -> None:
    swept = defaultdict(list)
    for run in runs:
        swept[run.model_label, run.task_label].append(run)
    for group in swept.values():
        best = best_candidate(group).runs[0]
        for run in group:
            run.chosen = run.sweep == best.sweep
