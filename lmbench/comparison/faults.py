"""Regressions that need no test: what is missing, failed, NaN or newly infinite."""

import math
from collections.abc import Iterator

from lmbench.comparison.pairing import paired_runs
from lmbench.results import Summary


def faults(old: Summary | None, now: Summary | None) -> Iterator[str]:
    if now is None:
        if old:
            yield "the run is missing"
        return
    for run in now.tried:
        lost = run.status == "failed" or (old and run.status == "n/a")
        if run.status == "pending" or (lost and run.chosen):
            yield f"seed {run.seed} is {run.status}: {run.reason}".removesuffix(": ")
    for part, seeds in now.measured.items():
        for run, measured in seeds:
            for name, value in measured.metrics.items():
                if math.isnan(value):
                    yield f"seed {run.seed}: {name} is NaN for {part or 'all'}"
    if old and now.done:
        yield from _lost_metrics(old, now)
        for before, after in paired_runs(old.done, now.done)[:1]:
            if after.too_long > before.too_long:
                yield f"{after.too_long - before.too_long:,} more items are too long for it"


def _lost_metrics(old: Summary, now: Summary) -> Iterator[str]:
    for part, seeds in old.parts.items():
        for name in dict.fromkeys(name for measured in seeds for name in measured.outcomes):
            metric = old.metric(name)
            before = old.values(part, name)
            after = now.values(part, name)
            if not after:
                # Such slices come and go with the training text, and such metrics with the words.
                is_overall = not part and name == seeds[0].main
                if is_overall or not metric.of_logprobs:
                    yield f"{name} is missing for {part or 'all'}"
            elif metric.of_logprobs and math.inf in after and math.inf not in before:
                yield f"{name} has become infinite for {part or 'all'}"
