"""Which charts a task gets."""

import re
import textwrap
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from matplotlib.figure import Figure

from lmbench.api import Metric
from lmbench.render import printable
from lmbench.render.runs import heading
from lmbench.render.sizes import size_in_words, sizes_in_words
from lmbench.reporting import drawing
from lmbench.reporting.curves import Axis, Curves
from lmbench.reporting.looks import Look
from lmbench.results import SliceMetrics, Summary

MOST_SLICES = 40
"""In a chart with a row for each, unless they were asked for. The table has them all."""
CHANCE = "The dashed grey line is chance."
BEYOND = "The grey area lies beyond the trained range."
SEEDS = "A marker is the mean over seeds, a {} its 95% interval, and a small dot one seed."


@dataclass(frozen=True)
class Design:
    """What all the charts of a report share."""

    looks: Mapping[str, Look]
    slices: Sequence[str]
    size: drawing.Inches | None


def of_task(summaries: Sequence[Summary], design: Design) -> Iterator[tuple[str, Figure]]:
    sizes = ((_short(each.model, summaries), size_in_words(each.size)) for each in summaries)
    footnotes = [f"{model}: {size}" for model, size in sizes if size]
    for title, figure, key in _charts(summaries, design):
        drawing.add_footnotes(figure, [" ".join(key), *footnotes], design.size)
        yield title, figure


def over_axis(curves: Curves, axis: Axis, design: Design) -> Iterator[tuple[str, Figure]]:
    values = list(dict.fromkeys(x for points in curves.values() for x, _ in points))
    names = [] if all(isinstance(x, int | float) for x in values) else list(map(str, values))
    lines, footnotes = [], []
    for label, points in curves.items():
        placed = {names.index(str(x)) if names else x: each.headline() for x, each in points}
        found = {float(x): placed[x] for x in sorted(placed)}
        estimates = {x: estimate for x, estimate in found.items() if estimate}
        if estimates:
            lines.append(
                drawing.Line(textwrap.fill(printable(label), 30), design.looks[label], estimates)
            )
        if sizes := sizes_in_words([each.size for _, each in points]):
            footnotes.append(f"{printable(label)}: {sizes}")
    if lines:
        first = next(
            each.done[0] for points in curves.values() for _, each in points if each.done[0].main
        )
        metric = first.metric(first.main or "")
        chances = {each.chance(trained=True) for points in curves.values() for _, each in points}
        chance = chances.pop() if len(chances) == 1 else None
        figure = drawing.curves(
            lines, axis.title, [printable(n)[-24:] for n in names], metric, chance
        )
        key = SEEDS.format("band") if chance is None else f"{SEEDS.format('band')} {CHANCE}"
        drawing.add_footnotes(figure, [key, *footnotes], design.size)
        yield f"{metric.title} by {axis.title}", figure


def _charts(
    summaries: Sequence[Summary], design: Design
) -> Iterator[tuple[str, Figure, list[str]]]:
    """Each with its title, and the sentences that say how to read it."""
    done = {
        _label(each, summaries): (design.looks[each.model], each) for each in summaries if each.done
    }
    runs = [each.done[0] for _, each in done.values()]
    slices = list({part.name: part for run in runs for part in run.slices if part.metrics}.values())
    slices = [part for part in slices if part.is_among(design.slices)]

    def lines(name: str, places: dict[str, float]) -> list[drawing.Line]:
        points = {
            label: {x: found for part, x in places.items() if (found := each.estimate(part, name))}
            for label, (_, each) in done.items()
        }
        return [drawing.Line(label, done[label][0], at) for label, at in points.items() if at]

    def metric(name: str) -> Metric:
        return next((run for run in runs if name in run.provenance.metrics), runs[0]).metric(name)

    series = _series(slices, metric)
    main = next((name for run in runs for name in run.metrics), None)
    if main and (not series or metric(main).of_logprobs):
        rows = _rows([] if series else slices, chosen=bool(design.slices))
        drawn = lines(main, {name: row for row, name in enumerate(rows)})
        chance = runs[0].chance
        figure = drawing.dots(drawn, list(rows.values()), metric(main), chance)
        key = [SEEDS.format("bar")] if chance is None else [SEEDS.format("bar"), CHANCE]
        yield metric(main).title, figure, key
    for (name, ladder, rest), levels in series.items():
        drawn = lines(name, {part.name: float(part.by[ladder]) for part in levels})
        title = f"{metric(name).title} by {ladder.replace('_', ' ')}{rest}"
        key = [SEEDS.format("band")]
        if any(part.main == name and part.chance is not None for part in levels):
            key.append(CHANCE)
        if any(part.trained is False for part in levels):
            key.append(BEYOND)
        yield title, drawing.ladder(drawn, levels, ladder, metric(name)), key
    if curves := {label: found for label, found in done.items() if found[1].done[0].curves}:
        yield "learning curves", drawing.learning(curves), ["Each line is one seed."]


def _rows(slices: Sequence[SliceMetrics], *, chosen: bool) -> dict[str, str]:
    """The whole and the slices of the first kind, or those that were chosen, with short names."""
    alike = [part for part in slices if part.by.keys() == slices[0].by.keys()]
    shown = slices if chosen else alike
    if not chosen and len(shown) > MOST_SLICES:
        shown = []
    rows = {"": "all"}
    for part in shown:
        values = ", ".join(map(str, part.by.values())).replace("_", " ")
        is_clear = len(shown) == len(alike) and part.ladder is None
        rows[part.name] = values if is_clear else part.name
    return rows


def _series(
    slices: Iterable[SliceMetrics], metric: Callable[[str], Metric]
) -> dict[tuple[str, str, str], list[SliceMetrics]]:
    """Slices that differ only in one number: by metric, that number, and other labels."""
    series: dict[tuple[str, str, str], list[SliceMetrics]] = {}
    for part in slices:
        numbers = [key for key, value in part.by.items() if not isinstance(value, str)]
        diagnostic = all(metric(name).direction is None for name in part.metrics)
        if len(numbers) == 1 and (part.ladder or diagnostic):
            rest = "".join(f", {v} {key}" for key, v in part.by.items() if key not in numbers)
            for name in part.metrics:
                series.setdefault((name, numbers[0], rest), []).append(part)
    return {
        (name, key, rest): sorted(levels, key=lambda part: part.by[key])
        for (name, key, rest), levels in series.items()
        if len(levels) > 1
    }


def _label(summary: Summary, others: Sequence[Summary]) -> str:
    name = printable(heading(summary)).replace(summary.model, _short(summary.model, others), 1)
    return textwrap.fill(name, 30)


def _short(model: str, others: Sequence[Summary]) -> str:
    """`hf:openai-community/gpt2` as `gpt2`, unless another model would have that name too."""

    def last_part(label: str) -> str:
        return re.sub(r"^[\w-]+:[^,=]*/(?=[^/])", "", label)

    alike = [each for each in others if last_part(each.model) == last_part(model)]
    return printable(last_part(model) if len(alike) == 1 else model)
