"""What all charts share: their style, panels, legend and footnotes."""

import io
import math
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from lmbench.reporting.looks import Look
from lmbench.results import Estimate

MOST_OVERLAID = 4
"""With more models than this, a chart has panels, so that no reading rests on colour."""
COLUMNS = 4
WIDTH, HEIGHT = 5.8, 3.5
"""Of a chart with one panel, in inches. It fits the text of a paper, or a phone."""
LINE_HEIGHT, LETTER_WIDTH = 0.13, 0.056
"""Of a footnote, in inches."""
LABEL_WIDTH = 0.075
"""Of a letter in a legend or on an axis, in inches."""
SHARE_LIMITS = (-0.03, 1.03)
CHANCE_STYLE: dict[str, Any] = {"linestyle": "--", "color": "#6a7178", "linewidth": 1}

Inches = tuple[float, float]


@dataclass(frozen=True)
class Line:
    """One model's estimates, by their place on an axis."""

    label: str
    look: Look
    points: dict[float, Estimate]


def means_of(lines: Iterable[Line]) -> list[float]:
    return [estimate.mean for line in lines for estimate in line.points.values()]


def are_shares(lines: Iterable[Line]) -> bool:
    return all(0 <= mean <= 1 for mean in means_of(lines))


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
    kind = "wide" if figure.get_figwidth() > WIDTH else "narrow"
    return f'<svg class="{kind}"' + svg.getvalue().partition("<svg")[2]


def grid(
    titles: Sequence[str], x_label: str, panel_size: Inches, margin: float = 0.4
) -> tuple[Figure, list[Any]]:
    """A panel for each title, all with the same axes. `margin` is for the labels on the left."""
    columns = min(len(titles), COLUMNS)
    rows = math.ceil(len(titles) / columns)
    width, height = panel_size
    figure = Figure((margin + columns * width, 0.4 + rows * height), layout="constrained")
    every = list(figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).flat)
    panels = every[: len(titles)]
    for spare in every[len(titles) :]:
        spare.set_visible(False)
    for panel, title in zip(panels, titles, strict=True):
        panel.set_title(textwrap.fill(title, 28))
        panel.tick_params(labelbottom=True)
    for panel in panels[-columns:]:
        panel.set_xlabel(x_label)
    return figure, panels


def label_plainly(axis: Axis) -> None:
    """For a logarithmic axis, whose usual labels need the mathematical text that is turned off."""
    axis.set_major_formatter("{x:,g}")
    axis.set_minor_formatter("")


def add_legend(figure: Figure, handles: Sequence[Any], labels: Sequence[str]) -> None:
    """Above a chart that has one panel, in as many columns as fit."""
    if len(figure.axes) > 1:
        return
    entry_width = 0.6 + LABEL_WIDTH * max(map(len, labels), default=0)
    columns = max(int(WIDTH / entry_width), 1)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)


def add_footnotes(figure: Figure, paragraphs: Sequence[str], size: Inches | None) -> None:
    """Make room below the chart, so that an exported one explains itself. `size` includes it."""
    if size is not None:
        figure.set_size_inches(size)
    characters = int(figure.get_figwidth() / LETTER_WIDTH)
    lines = [line for text in paragraphs for line in textwrap.wrap(text, characters)]
    room = LINE_HEIGHT * len(lines)
    if size is None:
        figure.set_figheight(figure.get_figheight() + room)
    share = min(room / figure.get_figheight(), 0.5)
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    figure.text(0.01, 0.005, "\n".join(lines), fontsize=7, color="#535b63", va="bottom")
