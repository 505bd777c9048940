"""Which charts a task gets."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from matplotlib.figure import Figure

from lmbench.api import Metric
from lmbench.render import printable
from lmbench.render.runs import declared_metric
from lmbench.reporting import drawing, lines
from lmbench.reporting.curves import Axis, Curves
from lmbench.reporting.dots import dots
from lmbench.reporting.drawing import Line
from lmbench.reporting.looks import Look
from lmbench.reporting.names import chart_label, short_names, sizes_note
from lmbench.reporting.sections import Section
from lmbench.results import Run, SliceMetrics, Summary

MOST_SLICES = 40
"""In a chart with a row for each, unless they were asked for. The table has them all."""
SMALLEST_WITH_ROWS = 0.75
CHANCE = "The dashed grey line is chance."
BEYOND = "The grey area lies beyond the trained range."
TRAINED = "Each value is the mean over the trained levels."
SEEDS = "Markers are means, {}s 95% intervals, and small dots single seeds."


@dataclass(frozen=True)
class Design:
    """What all the charts of a report share."""

    looks: Mapping[str, Look]
    slices: Sequence[str]
    size: drawing.Inches | None


class Chart(NamedTuple):
    title: str
    figure: Figure


class _Series(NamedTuple):
    """Slices that differ only in one number."""

    metric: str
    key: str
    """The label that holds that number."""
    others: str
    """The other labels, in words."""


def of_section(section: Section, design: Design) -> Iterator[Chart]:
    if section.axis and section.curves:
        yield from _over_axis(section.curves, section.axis, design)
    yield from _TaskCharts([each for each in section.models if each.done], design).all()


def _over_axis(curves: Curves, axis: Axis, design: Design) -> Iterator[Chart]:
    values = list(dict.fromkeys(x for points in curves.values() for x, _ in points))
    are_numbers = all(isinstance(x, int | float) for x in values)
    categories = [] if are_numbers else list(map(str, values))
    names = short_names(curves)
    drawn = []
    for label, points in curves.items():
        estimates = {}
        for x, summary in points:
            if estimate := summary.headline():
                estimates[float(x if are_numbers else categories.index(str(x)))] = estimate
        if estimates:
            drawn.append(Line(names[label], design.looks[label], dict(sorted(estimates.items()))))
    if not drawn:
        return

    by_model = {names[label]: [each for _, each in points] for label, points in curves.items()}
    summaries = [each for points in by_model.values() for each in points]
    first = next(each.done[0] for each in summaries if each.done[0].main)
    metric = first.metric(first.main or "")
    chances = {each.chance(trained=True) for each in summaries}
    chance = chances.pop() if len(chances) == 1 else None
    ticks = [printable(category)[-24:] for category in categories]
    figure = lines.curves(drawn, axis.title, ticks, metric, chance)
    key = _key("band", has_chance=chance is not None)
    if any(part.trained for part in first.slices):
        key = f"{TRAINED} {key}"
    drawing.finish(figure, key, sizes_note(by_model), design.size)
    yield Chart(f"{metric.title} by {axis.title}", figure)


def _key(interval: str, *, has_chance: bool, has_untrained: bool = False) -> str:
    """The sentences that say how to read a chart."""
    sentences = [SEEDS.format(interval)]
    if has_chance:
        sentences.append(CHANCE)
    if has_untrained:
        sentences.append(BEYOND)
    return " ".join(sentences)


@dataclass(frozen=True, eq=False)
class _TaskCharts:
    models: Sequence[Summary]
    """Those with a finished run."""
    design: Design

    def all(self) -> Iterator[Chart]:
        series = self._series()
        main = next((name for run in self._runs for name in run.metrics), None)
        if main and (not series or self._metric(main).of_logprobs):
            yield self._dots(main, [] if series else self._slices)
        for each, levels in series.items():
            yield self._ladder(each, levels)
        if learners := [each for each in self.models if _has_curve(each.done[0])]:
            yield self._learning(learners)

    def _dots(self, name: str, slices: Sequence[SliceMetrics]) -> Chart:
        rows = _rows(slices, are_chosen=bool(self.design.slices))
        drawn = self._lines(name, {part: row for row, part in enumerate(rows)})
        chance = self._runs[0].chance
        figure = dots(list(drawn.values()), list(rows.values()), self._metric(name), chance)
        key = _key("bar", has_chance=chance is not None)
        smallest = drawing.SMALLEST if len(rows) == 1 else SMALLEST_WITH_ROWS
        self._explain(figure, key, list(drawn), smallest)
        return Chart(self._metric(name).title, figure)

    def _ladder(self, series: _Series, levels: Sequence[SliceMetrics]) -> Chart:
        metric = self._metric(series.metric)
        drawn = self._lines(metric.name, {part.name: float(part.by[series.key]) for part in levels})
        figure = lines.ladder(list(drawn.values()), levels, series.key, metric)
        has_chance = any(part.main == metric.name and part.chance is not None for part in levels)
        has_untrained = any(part.trained is False for part in levels)
        key = _key("band", has_chance=has_chance, has_untrained=has_untrained)
        self._explain(figure, key, list(drawn))
        return Chart(f"{metric.title} by {series.key.replace('_', ' ')}{series.others}", figure)

    def _learning(self, learners: Sequence[Summary]) -> Chart:
        looks = self.design.looks
        labelled = {self._names[each.model]: (looks[each.model], each) for each in learners}
        figure = lines.learning(labelled)
        self._explain(figure, "Each line is one seed.", [each.model for each in learners])
        return Chart("learning curves", figure)

    def _lines(self, metric: str, places: Mapping[str, float]) -> dict[str, Line]:
        """For each model that has this metric. `places` puts each slice on the axis."""
        drawn = {}
        for each in self.models:
            estimates = {x: each.estimate(part, metric) for part, x in places.items()}
            if points := {x: estimate for x, estimate in estimates.items() if estimate}:
                label = chart_label(each, self._names)
                drawn[each.model] = Line(label, self.design.looks[each.model], points)
        return drawn

    def _explain(
        self, figure: Figure, key: str, shown: Sequence[str], smallest: float = drawing.SMALLEST
    ) -> None:
        models = {self._names[each.model]: [each] for each in self.models if each.model in shown}
        drawing.finish(figure, key, sizes_note(models), self.design.size, smallest)

    def _series(self) -> dict[_Series, list[SliceMetrics]]:
        """Each with its levels in order. A ladder needs two."""
        found: dict[_Series, list[SliceMetrics]] = {}
        for part in self._slices:
            numbers = [key for key, value in part.by.items() if not isinstance(value, str)]
            is_diagnostic = all(self._metric(name).direction is None for name in part.metrics)
            if len(numbers) != 1 or not (part.ladder or is_diagnostic):
                continue
            [number] = numbers
            others = "".join(f", {value} {key}" for key, value in part.by.items() if key != number)
            for name in part.metrics:
                found.setdefault(_Series(name, number, others), []).append(part)
        return {
            series: sorted(levels, key=lambda part: part.by[series.key])
            for series, levels in found.items()
            if len(levels) > 1
        }

    def _metric(self, name: str) -> Metric:
        return declared_metric(name, self.models)

    @cached_property
    def _names(self) -> dict[str, str]:
        return short_names(each.model for each in self.models)

    @cached_property
    def _runs(self) -> list[Run]:
        return [each.done[0] for each in self.models]

    @cached_property
    def _slices(self) -> list[SliceMetrics]:
        by_name = {part.name: part for run in self._runs for part in run.slices if part.metrics}
        return [part for part in by_name.values() if part.is_among(self.design.slices)]


def _has_curve(run: Run) -> bool:
    return bool(run.curves) and len(run.curves[0]) > 1


def _rows(slices: Sequence[SliceMetrics], *, are_chosen: bool) -> dict[str, str]:
    """The whole and the slices of the first kind, or those that were chosen, with short names."""
    alike = [part for part in slices if part.by.keys() == slices[0].by.keys()]
    shown = slices if are_chosen else alike
    if not are_chosen and len(shown) > MOST_SLICES:
        shown = []
    rows = {"": "all"}
    for part in shown:
        # A word stands for itself, but a number needs the name of what it counts.
        labels = (v if isinstance(v, str) else f"{key} {v}" for key, v in part.by.items())
        is_of_one_kind = len(shown) == len(alike)
        rows[part.name] = ", ".join(labels).replace("_", " ") if is_of_one_kind else part.name
    return rows
