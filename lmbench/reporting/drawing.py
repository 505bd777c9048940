"""Drawing charts. Past a few models each gets a panel of its own, so no reading rests on colour."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from lmbench.api import Metric
from lmbench.render import printable
from lmbench.reporting.looks import Look
from lmbench.results import Estimate, SliceMetrics, Summary

OVERLAID, COLUMNS, MOST_TICKS = 4, 4, 8
LINE_HEIGHT, LETTER_WIDTH = 0.13, 0.056
"""Of a footnote, in inches."""

Inches = tuple[float, float]


@dataclass(frozen=True)
class Line:
    label: str
    look: Look
    points: dict[float, Estimate]

    @property
    def style(self) -> dict[str, Any]:
        look = self.look
        return {"color": look.colour, "marker": look.marker, "linestyle": look.dashes}


@contextmanager
def style() -> Iterator[None]:
    settings: Any = {
        "font.size": 9,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.titlesize": 9,
        "axes.titleweight": "bold",
        "lines.markersize": 4,
        "text.parse_math": False,
        "svg.hashsalt": "lmbench",
        "svg.fonttype": "none",
        "pdf.fonttype": 42,
    }
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # In SVG, the browser finds a font for it.
        yield


def as_svg(figure: Figure) -> str:
    """An element for a page, which is the same whenever the chart is."""
    svg = io.StringIO()
    figure.savefig(svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"]))
    return "<svg" + svg.getvalue().partition("<svg")[2]


def _panels(labels: Sequence[str], x: str, y: str) -> tuple[Figure, list[Any]]:
    """The axes for each label: the same ones for all, if they are few."""
    count = 1 if len(labels) <= OVERLAID else len(labels)
    columns = min(count, COLUMNS)
    rows = math.ceil(count / columns)
    figure = Figure(
        (7.5, 3.4) if count == 1 else (3 * columns, 2.2 * rows + 0.4), layout="constrained"
    )
    axes = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    for number, panel in enumerate(axes):
        panel.set_visible(number < count)
        panel.tick_params(labelbottom=True)
        panel.set_title(labels[number] if number < count > 1 else "")
        panel.set_xlabel(x if number >= count - columns else "")
        panel.set_ylabel(y if count == 1 else "")
    if count > 1:
        figure.supylabel(y, fontsize=9)
    return figure, axes * len(labels) if count == 1 else axes[:count]


def _legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    if len(figure.axes) == 1:
        figure.legend(handles, labels, loc="outside right upper", frameon=False)


def add_footnotes(figure: Figure, lines: Sequence[str], size: Inches | None) -> None:
    """Make room below the chart, so that an exported one explains itself. `size` includes it."""
    if size is not None:
        figure.set_size_inches(size)
    characters = int(figure.get_figwidth() / LETTER_WIDTH)
    lines = [part for line in lines for part in textwrap.wrap(line, characters)]
    room = LINE_HEIGHT * len(lines)
    height = figure.get_figheight()
    if size is None:
        height += room
        figure.set_figheight(height)
    share = min(room / height, 0.5)
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    figure.text(0.01, 0.005, "\n".join(lines), fontsize=7, color="#535b63", va="bottom")


def ladder(
    lines: Sequence[Line], levels: Sequence[SliceMetrics], key: str, metric: Metric
) -> Figure:
    labels = [line.label for line in lines]
    xs = [float(part.by[key]) for part in levels]
    figure, axes = _panels(labels, key.replace("_", " "), metric.title)
    beyond = next((n for n, part in enumerate(levels) if part.trained is False), None)
    # A slice's chance is that of its first metric.
    chances = [part.chance if part.main == metric.name else None for part in levels]
    for panel in dict.fromkeys(axes):
        if xs[-1] >= max(16, 8 * xs[0], 4 * xs[1]) and levels[0].ladder:
            panel.set_xscale("symlog", base=2, linthresh=1, linscale=0.5)
        ticks = (
            xs if len(xs) <= MOST_TICKS else [x for x in xs if not x or math.log2(x) % 1 == 0] or xs
        )
        if levels[0].ladder:
            panel.set_xticks(ticks, [f"{x:g}" for x in ticks])
        panel.minorticks_off()
        if beyond is not None:
            panel.axvspan(xs[max(beyond - 1, 0)], xs[-1], color="#eceef0", zorder=0)
        panel.plot(xs, np.array(chances, float), "--", color="#6a7178", linewidth=1)
        if metric.of_logprobs:
            panel.set_yscale("log")
            panel.yaxis.set_major_formatter("{x:,g}")
            panel.yaxis.set_minor_formatter("")
        elif all(0 <= e.mean <= 1 for line in lines for e in line.points.values()):
            panel.set_ylim(-0.03, 1.03)
    _draw(figure, lines, axes)
    return figure


def curves(
    lines: Sequence[Line], title: str, names: Sequence[str], metric: Metric, chance: float | None
) -> Figure:
    """With `names`, the places 0, 1, ... on the axis stand for those."""
    figure, axes = _panels([line.label for line in lines], title, metric.title)
    xs = sorted({x for line in lines for x in line.points})
    positive = [x for x in xs if x > 0]
    for panel in dict.fromkeys(axes):
        gaps = np.diff(positive)
        if names:
            panel.set_xticks(range(len(names)), names, rotation=30, ha="right")
        elif len(gaps) > 1 and gaps[-1] >= 3 * gaps[0] and positive[-1] >= 7 * positive[0]:
            if xs[0] > 0:
                panel.set_xscale("log")
                if xs[-1] < 200 * xs[0]:
                    panel.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            else:
                panel.set_xscale("symlog", linthresh=positive[0], linscale=0.5)
            panel.xaxis.set_major_formatter("{x:,g}")
            panel.xaxis.set_minor_formatter("")
        if not names and len(xs) <= MOST_TICKS:
            panel.set_xticks(xs, [f"{x:,.10g}" for x in xs])
            panel.minorticks_off()
        if chance is not None:
            panel.axhline(chance, linestyle="--", color="#6a7178", linewidth=1)
        if metric.solved is not None and metric.direction == "higher":
            panel.set_ylim(-0.03, 1.03)
    _draw(figure, lines, axes)
    return figure


def _draw(figure: Figure, lines: Sequence[Line], axes: Sequence[Any]) -> None:
    """Each mean as a line, its interval as a band, and each seed as a dot."""
    handles = []
    for line, panel in zip(lines, axes, strict=True):
        x = list(line.points)
        estimates = line.points.values()
        colour = line.style["color"]
        ends = np.array([estimate.interval or (math.nan,) * 2 for estimate in estimates])
        panel.fill_between(x, *ends.T, color=colour, alpha=0.09, linewidth=0)
        panel.plot(x, ends, color=colour, alpha=0.5, linewidth=0.5)  # Edges show through others.
        seeds = [(at, value) for at, estimate in line.points.items() for value in estimate.values]
        panel.plot(*zip(*seeds, strict=True), ".", color=colour, alpha=0.55, markersize=3.5)
        handles += panel.plot(x, [estimate.mean for estimate in estimates], **line.style)
    _legend(figure, handles, [line.label for line in lines])


def dots(
    lines: Sequence[Line], parts: Sequence[str], metric: Metric, chance: float | None
) -> Figure:
    """A row for each slice, in which the models stand one below another."""
    is_one_slice = len(parts) == 1
    row_height = 0.24 * len(lines) if is_one_slice else 0.12 + 0.09 * len(lines)
    figure = Figure((7.5, 0.9 + row_height * len(parts)), layout="constrained")
    panel: Any = figure.subplots()
    offsets = ((np.arange(len(lines)) + 0.5) / len(lines) - 0.5) * 0.8
    handles = []
    for line, offset in zip(lines, offsets, strict=True):
        colour = line.look.colour
        for row, estimate in line.points.items():
            y = row + offset
            ends = list(estimate.interval or ())
            panel.plot(ends, [y] * len(ends), color=colour, alpha=0.45, linewidth=2.5)
            panel.plot(estimate.values, [y] * len(estimate.values), ".", color=colour, markersize=3)
        means = [estimate.mean for estimate in line.points.values()]
        rows = [row + offset for row in line.points]
        handles += panel.plot(means, rows, **line.style | {"linestyle": ""}, markersize=5)
    labels = [line.label for line in lines]
    if is_one_slice:
        panel.set_yticks(offsets, [label.replace("\n", " ") for label in labels])
    else:
        panel.set_yticks(range(len(parts)), [printable(part)[:50] or "all" for part in parts])
        _legend(figure, handles, labels)
    for row in range(1, len(parts), 2):
        panel.axhspan(row - 0.5, row + 0.5, color="#f5f6f7", zorder=0, linewidth=0)
    panel.set(ylim=(len(parts) - 0.5, -0.5), xlabel=metric.title)
    means = [estimate.mean for line in lines for estimate in line.points.values()]
    if not metric.of_logprobs and all(0 <= mean <= 1 for mean in means):
        panel.set_xlim(-0.02, 1.02)
    if chance is not None:
        panel.axvline(chance, linestyle="--", color="#6a7178", linewidth=1)
    return figure


def learning(models: dict[str, tuple[Look, Summary]]) -> Figure:
    figure, axes = _panels(list(models), "step", "development loss, nats a word")
    handles = []
    for (label, (look, summary)), panel in zip(models.items(), axes, strict=True):
        for run in summary.done:
            drawn = panel.plot(
                *zip(*run.curves[0], strict=True),
                **Line(label, look, {}).style,
                linewidth=1,
                markersize=3,
            )
        handles += drawn
    _legend(figure, handles, list(models))
    return figure
