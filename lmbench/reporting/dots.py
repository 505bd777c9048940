"""Charts with a dot for each model and slice, grouped by slice."""

import math
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from lmbench.api import Metric
from lmbench.render import printable
from lmbench.reporting import drawing
from lmbench.reporting.drawing import Line
from lmbench.reporting.looks import Look
from lmbench.results import Estimate

ROW_HEIGHT = 0.18
"""Of a model with its name beside it, in inches."""
LONGEST_NAME, MOST_TICKS = 40, 5
LOGARITHMIC_FROM = 100
"""Perplexities that differ by this factor get a logarithmic axis."""


def dots(
    lines: Sequence[Line], slices: Sequence[str], metric: Metric, chance: float | None
) -> Figure:
    """The points of each line are at the numbers of the slices."""
    names = [printable(name)[:LONGEST_NAME] for name in slices]
    if len(slices) > 1 and len(lines) <= drawing.MOST_OVERLAID:
        figure, panels = _row_for_each_slice(lines, names, metric)
    else:
        figure, panels = _panel_for_each_slice(lines, names, metric)
    finite = list(filter(math.isfinite, drawing.means_of(lines)))
    is_spread = metric.of_logprobs and finite and max(finite) > LOGARITHMIC_FROM * min(finite) > 0
    for panel in panels:
        if is_spread:
            panel.set_xscale("log")
            panel.xaxis.set_major_locator(LogLocator(numticks=MOST_TICKS))
            drawing.label_plainly(panel.xaxis)
        elif not metric.of_logprobs and drawing.are_shares(lines):
            panel.set_xlim(drawing.SHARE_LIMITS)
        if chance is not None:
            panel.axvline(chance, **drawing.CHANCE_STYLE)
    return figure


def _row_for_each_slice(
    lines: Sequence[Line], names: Sequence[str], metric: Metric
) -> tuple[Figure, list[Any]]:
    row_height = 0.12 + 0.09 * len(lines)
    figure = Figure((drawing.WIDTH, 1.1 + row_height * len(names)), layout="constrained")
    panel = figure.add_subplot(xlabel=metric.title)
    handles = []
    for number, line in enumerate(lines):
        offset = 0.8 * ((number + 0.5) / len(lines) - 0.5)
        markers = [_dot(panel, row + offset, each, line.look) for row, each in line.points.items()]
        handles.append(markers[0])
    _name_rows(panel, names)
    drawing.add_legend(figure, handles, [line.label for line in lines])
    return figure, [panel]


def _panel_for_each_slice(
    lines: Sequence[Line], names: Sequence[str], metric: Metric
) -> tuple[Figure, list[Any]]:
    labels = [line.label for line in lines]
    height = 0.5 + ROW_HEIGHT * len(lines)
    if len(names) == 1:
        figure, panels = drawing.grid([""], metric.title, (drawing.WIDTH, height), margin=0)
    else:
        margin = drawing.LABEL_WIDTH * max(map(len, labels))
        figure, panels = drawing.grid(names, metric.title, (2.3, height), margin)
    for row, line in enumerate(lines):
        for number, estimate in line.points.items():
            _dot(panels[int(number)], row, estimate, line.look)
    for panel in panels:
        _name_rows(panel, labels)
    return figure, panels


def _dot(panel: Any, y: float, estimate: Estimate, look: Look) -> Any:
    """The interval as a bar, each seed as a small dot, and the mean as the model's marker."""
    if estimate.interval:
        panel.plot(estimate.interval, [y, y], color=look.colour, alpha=0.45, linewidth=2.5)
    panel.plot(estimate.values, [y] * len(estimate.values), ".", color=look.colour, markersize=3)
    [marker] = panel.plot(estimate.mean, y, look.marker, color=look.colour, markersize=5)
    return marker


def _name_rows(panel: Any, names: Sequence[str]) -> None:
    panel.set_yticks(range(len(names)), names)
    panel.set_ylim(len(names) - 0.5, -0.5)
    for row in range(1, len(names), 2):
        panel.axhspan(row - 0.5, row + 0.5, color="#f5f6f7", zorder=0, linewidth=0)
