"""Charts with a line for each model: ladders, curves over an option, and learning curves."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator

from lmbench.api import Metric
from lmbench.reporting import drawing
from lmbench.reporting.drawing import CHANCE_STYLE, SHARE_LIMITS, Line
from lmbench.reporting.looks import Look
from lmbench.results import SliceMetrics, Summary

MOST_TICKS, MOST_TICKS_IN_A_PANEL = 9, 6
PANEL_SIZE = (2.8, 2.1)


def ladder(
    lines: Sequence[Line], levels: Sequence[SliceMetrics], key: str, metric: Metric
) -> Figure:
    figure, axes = _axes([line.label for line in lines], key.replace("_", " "), metric.title)
    xs = [float(part.by[key]) for part in levels]
    # A slice's chance is that of its first metric.
    chances = [part.chance if part.main == metric.name else None for part in levels]
    untrained = [n for n, part in enumerate(levels) if part.trained is False]
    for panel in dict.fromkeys(axes):
        if levels[0].ladder:
            _mark_levels(panel, xs)
        if untrained:
            last_trained = xs[max(untrained[0] - 1, 0)]
            panel.axvspan(last_trained, xs[-1], color="#eceef0", zorder=0)
        panel.plot(xs, np.array(chances, float), **CHANCE_STYLE)
        if metric.of_logprobs:
            panel.set_yscale("log")
            drawing.label_plainly(panel.yaxis)
        elif drawing.are_shares(lines):
            panel.set_ylim(SHARE_LIMITS)
    _draw(figure, lines, axes)
    return figure


def _mark_levels(panel: Any, xs: Sequence[float]) -> None:
    grows_by_factors = xs[-1] >= max(16, 8 * xs[0], 4 * xs[1])
    if grows_by_factors:
        panel.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
    ticks = xs
    if len(xs) > _most_ticks(panel) and grows_by_factors:
        ticks = [x for x in xs if x == 0 or math.log2(x).is_integer()] or xs
        if len(ticks) > _most_ticks(panel):
            ticks = ticks[::2]
    panel.set_xticks(ticks, [f"{x:g}" for x in ticks])
    panel.minorticks_off()


def curves(
    lines: Sequence[Line], title: str, names: Sequence[str], metric: Metric, chance: float | None
) -> Figure:
    """With `names`, the places 0, 1, ... on the axis stand for those."""
    figure, axes = _axes([line.label for line in lines], title, metric.title)
    xs = sorted({x for line in lines for x in line.points})
    for panel in dict.fromkeys(axes):
        if names:
            panel.set_xticks(range(len(names)), names, rotation=30, ha="right")
        else:
            _mark_numbers(panel, xs, are_shared=all(len(line.points) == len(xs) for line in lines))
        if chance is not None:
            panel.axhline(chance, **CHANCE_STYLE)
        if metric.solved is not None and metric.direction == "higher":
            panel.set_ylim(SHARE_LIMITS)
    _draw(figure, lines, axes)
    return figure


def _mark_numbers(panel: Any, xs: Sequence[float], *, are_shared: bool) -> None:
    """Values that all models share each get a tick, if they are few."""
    positive = [x for x in xs if x > 0]
    gaps = np.diff(positive)
    grows_by_factors = len(gaps) > 1 and gaps[-1] >= 3 * gaps[0] and positive[-1] >= 7 * positive[0]
    if grows_by_factors:
        if xs[0] > 0:
            panel.set_xscale("log")
            if xs[-1] < 200 * xs[0]:
                panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        else:
            panel.set_xscale("symlog", linthresh=positive[0], linscale=0.5)
        drawing.label_plainly(panel.xaxis)
    if are_shared and len(xs) <= _most_ticks(panel):
        panel.set_xticks(xs, [f"{x:,.10g}" for x in xs])
        panel.minorticks_off()


def learning(models: Mapping[str, tuple[Look, Summary]]) -> Figure:
    figure, axes = _axes(list(models), "step", "development loss, nats per word")
    handles = []
    for (look, summary), panel in zip(models.values(), axes, strict=True):
        for run in summary.done:
            steps, losses = zip(*run.curves[0], strict=True)
            drawn = panel.plot(steps, losses, **look.style, linewidth=1, markersize=3)
        handles += drawn
        panel.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    drawing.add_legend(figure, handles, list(models))
    return figure


def _axes(labels: Sequence[str], x_label: str, y_label: str) -> tuple[Figure, list[Any]]:
    """The axes for each label: the same ones for all, if they are few."""
    if len(labels) > drawing.MOST_OVERLAID:
        figure, panels = drawing.grid(labels, x_label, PANEL_SIZE)
        figure.supylabel(y_label, fontsize=9)
        return figure, panels
    figure = Figure((drawing.WIDTH, drawing.HEIGHT), layout="constrained")
    panel = figure.add_subplot(xlabel=x_label, ylabel=textwrap.fill(y_label, 24))
    return figure, [panel] * len(labels)


def _most_ticks(panel: Any) -> int:
    return MOST_TICKS if len(panel.figure.axes) == 1 else MOST_TICKS_IN_A_PANEL


def _draw(figure: Figure, lines: Sequence[Line], axes: Sequence[Any]) -> None:
    """Each mean as a line, its interval as a band, and each seed as a dot."""
    handles = []
    for line, panel in zip(lines, axes, strict=True):
        xs = list(line.points)
        estimates = line.points.values()
        colour = line.look.colour
        ends = np.array([estimate.interval or (math.nan, math.nan) for estimate in estimates])
        panel.fill_between(xs, *ends.T, color=colour, alpha=0.09, linewidth=0)
        panel.plot(xs, ends, color=colour, alpha=0.5, linewidth=0.5)  # Edges show through others.
        seeds = [(x, value) for x, estimate in line.points.items() for value in estimate.values]
        panel.plot(*zip(*seeds, strict=True), ".", color=colour, alpha=0.55, markersize=3.5)
        handles += panel.plot(xs, [estimate.mean for estimate in estimates], **line.look.style)
    drawing.add_legend(figure, handles, [line.label for line in lines])
