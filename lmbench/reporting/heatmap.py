"""The map of what each model can do: models by probes, within the trained range and beyond it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lmbench.render import printable
from lmbench.render.runs import heading
from lmbench.render.sizes import sizes_in_words
from lmbench.reporting.drawing import Inches, add_footnotes
from lmbench.results import Summary

PANELS = {"in the trained range": True, "beyond it": False}
CELL_WIDTH, CELL_HEIGHT = 0.52, 0.3
"""In inches."""
LONGEST_NAME = 30
DARK = 0.55
"""From this shade on, a cell's text is white."""


def heat_map(tasks: Mapping[str, Sequence[Summary]], size: Inches | None) -> Figure | None:
    """It needs two models and two probes. The colour runs from chance to a perfect score."""
    cells = {
        (each.model, task): each
        for task, models in tasks.items()
        for each in models
        if each.done and _is_probe(each)
    }
    labels = {model: printable(heading(each)) for (model, _), each in cells.items()}
    probes = list(dict.fromkeys(task for _, task in cells))
    if min(len(labels), len(probes)) < 2:
        return None
    usual = 2.6 + 2 * CELL_WIDTH * len(probes), 1.6 + CELL_HEIGHT * len(labels)
    figure = Figure(usual, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, (title, trained) in zip(panels, PANELS.items(), strict=True):
        grid = [[cells.get((model, probe)) for probe in probes] for model in labels]
        mesh = _fill(panel, grid, trained)
        panel.set_title(title)
        names = [_clipped(printable(probe)) for probe in probes]
        panel.set_xticks(range(len(probes)), names, rotation=40, ha="right", rotation_mode="anchor")
        panel.set_yticks(range(len(labels)), list(labels.values()))
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    panels[0].invert_yaxis()
    bar = figure.colorbar(mesh, ax=panels, aspect=14, pad=0.015)
    bar.set_ticks([0, 1], labels=["chance", "perfect"])
    footnotes = ["A cell is the mean accuracy over seeds and levels. A blank one was not measured."]
    for model, label in labels.items():
        sizes = [each.size for (name, _), each in cells.items() if name == model]
        if words := sizes_in_words(sizes):
            footnotes.append(f"{label}: {words}")
    add_footnotes(figure, footnotes, size)
    return figure


def _clipped(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _is_probe(summary: Summary) -> bool:
    run = summary.done[0]
    metric = run.metric(run.main or "")
    return run.provenance.generated and metric.solved is not None and metric.direction == "higher"


def _fill(panel: Any, grid: Sequence[Sequence[Summary | None]], trained: bool) -> Any:
    shades = np.full((len(grid), len(grid[0])), np.nan)
    for row, column in np.ndindex(shades.shape):
        summary = grid[row][column]
        if summary is None:
            continue
        estimate = summary.headline() if trained else summary.beyond()
        if estimate is None:
            continue
        chance = summary.chance(trained=trained) or 0
        shade = (estimate.mean - chance) / (1 - chance) if chance < 1 else 0
        shades[row, column] = shade
        colour = "white" if shade > DARK else "black"
        panel.text(column, row, f"{estimate.mean:.2f}", ha="center", va="center", color=colour)
    style = {"cmap": "Blues", "vmin": 0, "vmax": 1, "edgecolors": "white", "linewidth": 1}
    rows, columns = shades.shape
    return panel.pcolormesh(
        np.arange(columns + 1) - 0.5, np.arange(rows + 1) - 0.5, shades, **style
    )
