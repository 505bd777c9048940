"""Which charts a task gets."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence

from matplotlib.figure import Figure

from lmbench.api import Metric
from lmbench.render import printable
from lmbench.render.runs import heading
from lmbench.render.sizes import size_in_words, sizes_in_words
from lmbench.reporting import drawing
from lmbench.reporting.curves import Axis, Curves
from lmbench.results import Measured, Summary

MOST_SLICES = 40
"""In a chart with a row for each. The table has them all."""


def of_task(summaries: Sequence[Summary], models: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    """`models` holds those of all tasks, so that each keeps its look throughout."""
    sizes = ((printable(each.model), size_in_words(each.size)) for each in summaries)
    footnotes = [f"{model}: {size}" for model, size in sizes if size]
    for title, figure in _charts(summaries, models):
        drawing.add_footnotes(figure, footnotes)
        yield title, figure


def over_axis(curves: Curves, axis: Axis, models: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    values = list(dict.fromkeys(x for points in curves.values() for x, _ in points))
    names = [] if all(isinstance(x, int | float) for x in values) else list(map(str, values))
    lines, footnotes = [], []
    for label, points in curves.items():
        placed = {names.index(str(x)) if names else x: each.headline() for x, each in points}
        found = {float(x): placed[x] for x in sorted(placed)}
        estimates = {x: estimate for x, estimate in found.items() if estimate}
        if estimates:
            lines.append(
                drawing.Line(textwrap.fill(printable(label), 30), models.index(label), estimates)
            )
        if sizes := sizes_in_words([each.size for _, each in points]):
            footnotes.append(f"{printable(label)}: {sizes}")
    if lines:
        first = next(
            each.done[0] for points in curves.values() for _, each in points if each.done[0].main
        )
        metric = first.metric(first.main or "")
        chances = {each.done[0].chance for points in curves.values() for _, each in points}
        chance = first.chance if len(chances) == 1 and not first.reach else None
        figure = drawing.curves(
            lines, axis.title, [printable(n)[-24:] for n in names], metric, chance
        )
        drawing.add_footnotes(figure, footnotes)
        yield f"{metric.title} by {axis.title}", figure


def _charts(summaries: Sequence[Summary], models: Sequence[str]) -> Iterator[tuple[str, Figure]]:
    done = {_label(each): (models.index(each.model), each) for each in summaries if each.done}
    runs = [each.done[0] for _, each in done.values()]
    slices = list({part.name: part for run in runs for part in run.slices if part.metrics}.values())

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
        kind = (
            []
            if series
            else [part.name for part in slices if part.by.keys() == slices[0].by.keys()]
        )
        parts = ["", *kind] if len(kind) <= MOST_SLICES else [""]
        drawn = lines(main, {name: row for row, name in enumerate(parts)})
        yield metric(main).title, drawing.dots(drawn, parts, metric(main), runs[0].chance)
    for (name, key, rest), levels in series.items():
        drawn = lines(name, {part.name: float(part.by[key]) for part in levels})
        title = f"{metric(name).title} by {key.replace('_', ' ')}{rest}"
        yield title, drawing.ladder(drawn, levels, key, metric(name))
    if curves := {label: found for label, found in done.items() if found[1].done[0].curves}:
        yield "learning curves", drawing.learning(curves)


def _series(
    slices: Iterable[Measured], metric: Callable[[str], Metric]
) -> dict[tuple[str, str, str], list[Measured]]:
    """Slices that differ only in one number: by metric, that number, and other labels."""
    series: dict[tuple[str, str, str], list[Measured]] = {}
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


def _label(summary: Summary) -> str:
    return textwrap.fill(printable(heading(summary)), 30)
