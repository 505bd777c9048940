"""The seeds of one model on one task, taken together."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from statistics import fmean, median_low
from typing import TYPE_CHECKING, Any

import numpy as np

from lmbench.api import Metric
from lmbench.results.document import Metrics, Run, SliceMetrics
from lmbench.results.frames import free_name
from lmbench.results.intervals import Interval, over_seeds

if TYPE_CHECKING:
    import polars


@dataclass(frozen=True)
class Estimate:
    values: list[float]
    """One for each seed."""
    interval: Interval | None

    @property
    def mean(self) -> float:
        return fmean(self.values)


@dataclass(frozen=True)
class Size:
    """What a fair comparison of two models must show of each."""

    parameters: int | None = None
    layers: int | None = None
    learning_rate: float | None = None
    steps: int | None = None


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
    def measured(self) -> dict[str, list[tuple[Run, Metrics]]]:
        """Each slice's metrics in every run that has it. The whole has the name `""`."""
        measured = defaultdict(list)
        for run in self.done:
            for name, part in run.parts.items():
                measured[name].append((run, part))
        return dict(measured)

    @cached_property
    def parts(self) -> dict[str, list[Metrics]]:
        return {name: [part for _, part in seeds] for name, seeds in self.measured.items()}

    def headline(self) -> Estimate | None:
        """The first metric, within the trained range if there is one."""
        if levels := self._levels(trained=True):
            return self._over(levels)
        return self.estimate("", self.done[0].main or "")

    def beyond(self) -> Estimate | None:
        """The first metric, over the levels that training did not cover."""
        return self._over(self._levels(trained=False))

    def chance(self, *, trained: bool) -> float | None:
        """That of `headline`, or of `beyond`."""
        parts: Sequence[Metrics] = self._levels(trained=trained) or self.done[:1]
        chances = [part.chance for part in parts if part.chance is not None]
        return fmean(chances) if chances else None

    def _levels(self, *, trained: bool) -> list[SliceMetrics]:
        """Those of the first ladder, without the seen ones if any others are left."""
        first = self.done[0]
        ladder = next(iter(first.reach), None)
        on_ladder = [part for part in first.slices if part.ladder == ladder]
        levels = [part for part in on_ladder if part.trained is trained]
        return [part for part in levels if not part.seen] or levels

    def _over(self, chosen: Sequence[SliceMetrics]) -> Estimate | None:
        first = self.done[0]
        name = first.main or ""
        parts = [part.name for part in chosen]
        values, own = [], []
        for run in self.done:
            levels = [part for part in run.slices if part.name in parts and name in part.metrics]
            if levels:
                values.append(fmean(part.metrics[name] for part in levels))
                own.append(_mean_interval(levels, name))
        if not values:
            return None
        fresh = first.provenance.generated
        return Estimate(values, over_seeds(values, own, self.metric(name), fresh_items=fresh))

    @property
    def size(self) -> Size:
        """Where seeds differ, as in the steps until training stopped, this has their median."""

        def median(name: str) -> Any:
            values = [value for run in self.done if (value := getattr(run, name)) is not None]
            return median_low(values) if values else None

        return Size(*(median(field.name) for field in fields(Size)))

    @property
    def unknown_share(self) -> float:
        """Of the scored words, in all seeds."""
        scored = sum(run.counts.get("scored_words", 0) for run in self.done)
        return sum(run.counts.get("unknown_words", 0) for run in self.done) / max(scored, 1)

    def metric(self, name: str) -> Metric:
        declaring = (run for run in self.done if name in run.provenance.metrics)
        return next(declaring, self.runs[0]).metric(name)

    def values(self, part: str, name: str) -> list[float]:
        """One for each seed that has it."""
        return [each.metrics[name] for each in self.parts.get(part, []) if name in each.metrics]

    def estimate(self, part: str, name: str) -> Estimate | None:
        seeds = [each for each in self.parts.get(part, []) if name in each.metrics]
        values = self.values(part, name)
        own = [each.intervals[name] for each in seeds if name in each.intervals]
        if not seeds:
            return None
        fresh = self.done[0].provenance.generated
        return Estimate(values, over_seeds(values, own, self.metric(name), fresh_items=fresh))

    @property
    def unlearned(self) -> list[Run]:
        """The trained runs that fall short within the trained range, though they see the cue."""
        trained = (run for run in self.done if run.steps and not run.provenance.zero_shot)
        return [run for run in trained if run.provenance.generated and _falls_short(run)]


def _mean_interval(parts: Sequence[Metrics], name: str) -> Interval:
    """For the mean of slices with different items, whose errors add in squares."""
    values = np.array([part.metrics[name] for part in parts])
    ends = np.array([part.intervals.get(name, (part.metrics[name],) * 2) for part in parts])
    below, above = np.linalg.norm(ends - values[:, None], axis=0) / len(parts)
    return float(values.mean() - below), float(values.mean() + above)


def _falls_short(run: Run) -> bool:
    """A task with no trained range goes by its lowest level, or else by the whole."""
    lowest = [part for part in run.slices if part.ladder][:1]
    parts: Sequence[Metrics] = [part for part in run.slices if part.trained] or lowest or [run]
    for part in parts:
        if part.main and not part.blind:
            metric = run.metric(part.main)
            if metric.solved is not None and not metric.solves(part.metrics[part.main]):
                return True
    return False


def summarise(runs: Iterable[Run]) -> dict[str, list[Summary]]:
    """For each task, a summary of each model. Varied options and checkpoints stay apart."""
    runs = list(runs)
    steps = defaultdict(set)
    for run in runs:
        if run.step is not None:
            steps[run.model_label].add(run.step)
    grouped: dict[str, dict[str, list[Run]]] = defaultdict(lambda: defaultdict(list))
    for run in runs:
        label = run.model_label
        if len(steps[label]) > 1:
            label = f"{label} step={run.step}"
        grouped[run.task_label][label].append(run)
    return {
        task: [Summary(model, seeds) for model, seeds in models.items()]
        for task, models in grouped.items()
    }


def summary_table(runs: Iterable[Run]) -> "polars.DataFrame":
    import polars

    models = (model for models in summarise(runs).values() for model in models if model.done)
    rows = [row for model in models for row in _summary_rows(model)]
    return polars.DataFrame(rows, infer_schema_length=None, strict=False)


def _summary_rows(model: Summary) -> Iterator[dict[str, Any]]:
    run = model.done[0]
    for slice_name, seeds in model.parts.items():
        part = seeds[0]
        labels = {**run.vary, **getattr(part, "by", {})}
        for name in part.metrics:
            estimate = model.estimate(slice_name, name)
            assert estimate is not None
            low, high = estimate.interval or (None, None)
            row = {
                "model": run.model,
                "task": run.task,
                "slice": slice_name or "all",
                "metric": name,
                "value": estimate.mean,
                "low": low,
                "high": high,
                "seeds": len(estimate.values),
                "items": part.items,
                "chance": part.chance if name == part.main else None,
                **asdict(model.size),
                "state": run.state,
                "step": run.step,
                "unknown_share": model.unknown_share,
            }
            yield row | {free_name(key, row): value for key, value in labels.items()}
