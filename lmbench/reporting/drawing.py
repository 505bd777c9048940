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
import numpy as np
from matplotlib.axis import Axis
from matplotlib.figure import Figure

from lmbench.errors import log
from lmbench.reporting.looks import Look
from lmbench.results import Estimate

MOST_OVERLAID = 4
"""With more models than this, a chart has panels, so that no reading rests on colour."""
MOST_COLUMNS = 4
WIDTH, HEIGHT = 5.8, 3.5
"""Of a chart with one panel, in inches. It fits the text of a paper, or a phone."""
LINE_HEIGHT, LETTER_WIDTH = 0.13, 0.056
"""Of a footnote, in inches."""
LABEL_WIDTH = 0.075
"""Of a letter in a legend or on an axis, in inches."""
SMALLEST = 0.55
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
    rows = math.ceil(len(titles) / MOST_COLUMNS)
    columns = math.ceil(len(titles) / rows)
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
    columns = max(int(figure.get_figwidth() / entry_width), 1)
    figure.legend(handles, labels, loc="outside upper center", ncols=columns, frameon=False)


def finish(
    figure: Figure, key: str, sizes: str, size: Inches | None, smallest: float = SMALLEST
) -> None:
    """Add the footnote, so that an exported chart explains itself.

    A chart of a given `size` includes the key, and leaves the models' `sizes` to the tables. It
    shrinks no further than to the share `smallest` of its usual size.
    """
    if size is not None:
        _resize(figure, size, smallest)
    characters = int(figure.get_figwidth() / LETTER_WIDTH)
    lines = textwrap.wrap(key, characters)
    if size is None:
        lines += textwrap.wrap(sizes, characters)
        figure.set_figheight(figure.get_figheight() + LINE_HEIGHT * len(lines))
    share = LINE_HEIGHT * len(lines) / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, share, 1, 1 - share))
    figure.text(0.01, 0.005, "\n".join(lines), fontsize=7, color="#535b63", va="bottom")


def _resize(figure: Figure, size: Inches, smallest: float) -> None:
    width, height = np.maximum(size, smallest * figure.get_size_inches())
    if (width, height) != tuple(size):
        log.warning("a chart needs %.1f by %.1f inches to be legible, and gets that", width, height)
    figure.set_size_inches(width, height)
    for legend in list(figure.legends):  # Its columns depend on the width.
        legend.remove()
        add_legend(figure, legend.legend_handles, [text.get_text() for text in legend.texts])
