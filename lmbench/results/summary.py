"""The seeds of one model on one task, taken together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from statistics import fmean

from lmbench.results.document import Figures, Run
from lmbench.results.intervals import Interval, over_seeds
from lmbench.results.measuring import SOLVED
from lmbench.results.metrics import metric


@dataclass(frozen=True)
class Estimate:
    values: list[float]
    """One for each seed."""
    interval: Interval | None

    @property
    def mean(self) -> float:
        return fmean(self.values)


@dataclass(frozen=True)
class Summary:
    model: str
    tried: list[Run]
    """Every run, with the settings of a sweep that were not chosen."""

    @cached_property
    def runs(self) -> list[Run]:
        return [run for run in self.tried if run.chosen] or self.tried[:1]

    @cached_property
    def done(self) -> list[Run]:
        return [run for run in self.runs if run.status == "ok"]

    @cached_property
    def parts(self) -> dict[str, list[Figures]]:
        """Each slice's figures in every seed. The whole has the name `""`."""
        parts = defaultdict(list)
        for run in self.done:
            for name, figures in run.parts.items():
                parts[name].append(figures)
        return dict(parts)

    def estimate(self, part: str, name: str) -> Estimate | None:
        seeds = [figures for figures in self.parts.get(part, []) if name in figures.metrics]
        values = [figures.metrics[name] for figures in seeds]
        own = [figures.intervals[name] for figures in seeds if name in figures.intervals]
        if not seeds:
            return None
        fresh = self.done[0].provenance.generated
        return Estimate(values, over_seeds(values, own, metric(name), fresh_items=fresh))

    @property
    def unlearned(self) -> list[Run]:
        """The trained runs that fall short within the trained range, though they see the cue."""
        trained = (run for run in self.done if run.steps and not run.provenance.zero_shot)
        return [run for run in trained if run.provenance.generated and _falls_short(run)]


def _falls_short(run: Run) -> bool:
    """A task with no trained range goes by its lowest level, or else by the whole."""
    lowest = [part for part in run.slices if part.ladder][:1]
    parts: Sequence[Figures] = [part for part in run.slices if part.trained] or lowest or [run]
    mains = (main for part in parts if not part.blind for main in islice(part.metrics.items(), 1))
    return any(metric(name).quality and value < SOLVED for name, value in mains)


def summarise(runs: Iterable[Run]) -> dict[str, list[Summary]]:
    """For each task, a summary of each model."""
    grouped: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        grouped[run.task][run.model].append(run)
    return {
        task: [Summary(model, seeds) for model, seeds in models.items()]
        for task, models in grouped.items()
    }
