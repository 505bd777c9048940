"""The map of what each model can do: models by probes, within the trained range and beyond it."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lmbench.render import printable
from lmbench.reporting.drawing import LABEL_WIDTH, Inches, finish
from lmbench.reporting.names import chart_label, short_names, sizes_note
from lmbench.results import Summary

PANELS = {"in the trained range": True, "beyond it": False}
KEY = "A cell is the mean accuracy over seeds and levels. A blank one was not measured."
SLANTED = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
CELL_WIDTH, CELL_HEIGHT = 0.48, 0.3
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
    names = short_names(model for model, _ in cells)
    labels = {model: chart_label(each, names) for (model, _), each in cells.items()}
    probes = _probe_names(cells)
    if min(len(labels), len(probes)) < 2:
        return None

    figure = Figure(_usual_size(labels.values(), probes.values()), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    grid = [[cells.get((model, probe)) for probe in probes] for model in labels]
    for panel, (title, trained) in zip(panels, PANELS.items(), strict=True):
        mesh = _fill(panel, grid, trained)
        panel.set_title(title)
        panel.set_xticks(range(len(probes)), list(probes.values()), **SLANTED)
        panel.set_yticks(range(len(labels)), list(labels.values()))
        panel.tick_params(length=0)
        panel.spines[:].set_visible(False)
    panels[0].invert_yaxis()
    bar: Any = figure.colorbar(mesh, ax=panels, aspect=14, pad=0.015)
    bar.set_ticks([0, 1], labels=["chance", "perfect"])
    bar.solids.set(rasterized=False, edgecolor="face")  # The page allows no images.

    by_model: dict[str, list[Summary]] = {}
    for (model, _), each in cells.items():
        by_model.setdefault(names[model], []).append(each)
    finish(figure, KEY, sizes_note(by_model), size, smallest=0.9)
    return figure


def _probe_names(cells: Mapping[tuple[str, str], Summary]) -> dict[str, str]:
    """A task goes without its options, unless another would then have its name."""
    bare = {task: task.partition(":")[0] for _, task in cells}
    uses = Counter(bare.values())
    return {
        task: _clipped(printable(name if uses[name] == 1 else task)) for task, name in bare.items()
    }


def _usual_size(models: Collection[str], probes: Collection[str]) -> Inches:
    model_room = LABEL_WIDTH * max(map(len, models))
    probe_room = 0.75 * LABEL_WIDTH * max(map(len, probes))  # Both ways, as they slant.
    width = 1.2 + model_room + probe_room + 2 * CELL_WIDTH * max(len(probes), 3)
    return width, 0.6 + probe_room + CELL_HEIGHT * len(models)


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
    x_edges = np.arange(columns + 1) - 0.5
    y_edges = np.arange(rows + 1) - 0.5
    return panel.pcolormesh(x_edges, y_edges, shades, **style)
