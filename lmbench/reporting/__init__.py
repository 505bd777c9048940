"""`lmbench report`: one self-contained page, and its figures for a paper."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lmbench.building.recovering import ItemTexts
from lmbench.errors import InputError, file_errors, log, unknown
from lmbench.files import check_replaceable, replacing
from lmbench.reporting.curves import Axis
from lmbench.reporting.merging import merged
from lmbench.results import ResultsLike, summarise
from lmbench.settings import FigureFormat

LEAST_INCHES, MOST_INCHES = 2, 50


def report(
    results: ResultsLike | Sequence[ResultsLike],
    out: str | Path | None = None,
    *,
    x: str | None = None,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "svg",
    figure_size: tuple[float, float] | None = None,
    slices: Sequence[str] = (),
) -> str:
    """The page as HTML, also written to `out`. Each chart goes into the folder `figures` too.

    `x` names a varied option, or `step`, `parameters` or `state`, to draw curves over. `slices`
    chooses the slices by the start of their names, and `figure_size` is in inches.
    """
    from lmbench.reporting import charts, drawing, heatmap, looks, page

    if figure_size is not None and not all(LEAST_INCHES <= n <= MOST_INCHES for n in figure_size):
        raise InputError(f"--figure-size must be from {LEAST_INCHES} to {MOST_INCHES} inches")
    if out is not None:
        check_replaceable(Path(out), page.MARK, "a report")
    sources = [results] if isinstance(results, ResultsLike) else results
    runs = merged(sources)
    parts = [part for run in runs for part in run.slices]
    for pattern in slices:
        if not any(part.is_among([pattern]) for part in parts):
            raise unknown("slice", pattern, {key for part in parts for key in part.by})
    tasks = summarise(runs)
    axis = Axis.named(x, runs)
    curves = dict(axis.curves(tasks)) if axis else {}
    unplaced = [run for run in runs if x and axis and run.status == "ok" and axis.of(run) is None]
    for model in dict.fromkeys(run.model for run in unplaced):
        log.warning("%s has no %s in some runs, which the curves leave out", model, x)
    on_curves = {
        id(each) for task in curves.values() for points in task.values() for _, each in points
    }
    shown = [(label, points[0][1]) for task in curves.values() for label, points in task.items()]
    shown += [(m.model, m) for models in tasks.values() for m in models if id(m) not in on_curves]
    families = {label: summary.runs[0].provenance.family for label, summary in shown}
    design = charts.Design(looks.looks_of(families), slices, figure_size)
    drawings: dict[str, list[tuple[str, str]]] = {}
    overview = ""
    with drawing.style():
        if (heat_map := heatmap.heat_map(tasks, figure_size)) is not None:
            overview = drawing.as_svg(heat_map)
            if figures is not None:
                _export(heat_map, Path(figures), "0 map", figure_format)
        for number, task in enumerate(dict.fromkeys([*curves, *tasks]), 1):
            others = [each for each in tasks.get(task, []) if id(each) not in on_curves]
            drawn = chain(
                charts.over_axis(curves[task], axis, design) if axis and task in curves else (),
                charts.of_task(others, design) if others else (),
            )
            named = tasks.get(task) or [next(iter(curves[task].values()))[0][1]]
            drawings[task] = []
            for title, figure in drawn:
                drawings[task].append((title, drawing.as_svg(figure)))
                if figures is not None:
                    name = f"{number} {named[0].runs[0].provenance.task_name} {title}"
                    _export(figure, Path(figures), name, figure_format)
    html = page.write(tasks, overview, drawings, ItemTexts(sources), slices)
    if out is not None:
        with replacing(Path(out)) as draft:
            draft.write_text(html, "utf-8")
    return html


def _export(figure: Any, folder: Path, name: str, figure_format: FigureFormat) -> None:
    with file_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"\W+", "-", name)
    with replacing(folder / f"{stem}.{figure_format}") as draft:
        figure.savefig(draft, dpi=200)
