"""`lmbench report`: one self-contained page, and its figures for a paper."""

import re
from collections.abc import Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from lmbench.building.recovering import ItemTexts
from lmbench.errors import file_errors
from lmbench.files import check_replaceable, replacing
from lmbench.reporting.curves import Axis
from lmbench.reporting.merging import merged
from lmbench.results import ResultsLike, summarise
from lmbench.settings import FigureFormat


def report(
    results: ResultsLike | Sequence[ResultsLike],
    out: str | Path | None = None,
    *,
    x: str | None = None,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "svg",
) -> str:
    """The page as HTML, also written to `out`. Each chart goes into the folder `figures` too.

    `x` names a varied option, or `step`, `parameters` or `state`, to draw curves over.
    """
    from lmbench.reporting import charts, drawing, heatmap, page

    if out is not None:
        check_replaceable(Path(out), page.MARK, "a report")
    sources = [results] if isinstance(results, ResultsLike) else results
    runs = merged(sources)
    tasks, axis = summarise(runs), Axis.named(x, runs)
    curves = dict(axis.curves(tasks)) if axis else {}
    on_curves = {
        id(each) for task in curves.values() for points in task.values() for _, each in points
    }
    labels = [label for task in curves.values() for label in task]
    labels += [
        each.model for models in tasks.values() for each in models if id(each) not in on_curves
    ]
    looks = list(dict.fromkeys(labels))
    drawings: dict[str, list[tuple[str, str]]] = {}
    overview = ""
    with drawing.style():
        if (heat_map := heatmap.heat_map(tasks)) is not None:
            overview = drawing.as_svg(heat_map)
            if figures is not None:
                _export(heat_map, Path(figures), "0 map", figure_format)
        for number, task in enumerate(dict.fromkeys([*curves, *tasks]), 1):
            others = [each for each in tasks.get(task, []) if id(each) not in on_curves]
            drawn = chain(
                charts.over_axis(curves[task], axis, looks) if axis and task in curves else (),
                charts.of_task(others, looks) if others else (),
            )
            named = tasks.get(task) or [next(iter(curves[task].values()))[0][1]]
            drawings[task] = []
            for title, figure in drawn:
                drawings[task].append((title, drawing.as_svg(figure)))
                if figures is not None:
                    name = f"{number} {named[0].runs[0].provenance.task_name} {title}"
                    _export(figure, Path(figures), name, figure_format)
    html = page.write(tasks, overview, drawings, ItemTexts(sources))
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
