"""`lmbench report`: one self-contained page, and its charts for a paper."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lmbench.building.recovering import ItemTexts
from lmbench.errors import InputError, file_errors, log, unknown
from lmbench.files import check_replaceable, replacing
from lmbench.reporting.curves import Axis
from lmbench.reporting.merging import merged
from lmbench.reporting.sections import families_of, sections_of
from lmbench.results import ResultsLike, Run, summarise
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
    _check_slices(slices, runs)
    tasks = summarise(runs)
    axis = Axis.named(x, runs)
    if x and axis:
        _warn_of_unplaced(axis, runs)
    sections = sections_of(tasks, axis)
    design = charts.Design(looks.looks_of(families_of(sections)), slices, figure_size)

    def drawn(figure: Any, name: str) -> str:
        if figures is not None:
            _export(figure, Path(figures), name, figure_format)
        return drawing.as_svg(figure)

    drawings: dict[str, list[tuple[str, str]]] = {}
    with drawing.style():
        heat_map = heatmap.heat_map(tasks, figure_size)
        overview = "" if heat_map is None else drawn(heat_map, "0 map")
        for number, section in enumerate(sections, 1):
            drawings[section.title] = [
                (title, drawn(figure, f"{number} {section.task_name} {title}"))
                for title, figure in charts.of_section(section, design)
            ]
    html = page.write(tasks, overview, drawings, ItemTexts(sources), slices)
    if out is not None:
        with replacing(Path(out)) as draft:
            draft.write_text(html, "utf-8")
    return html


def _check_slices(patterns: Sequence[str], runs: Sequence[Run]) -> None:
    parts = [part for run in runs for part in run.slices]
    for pattern in patterns:
        if not any(part.is_among([pattern]) for part in parts):
            raise unknown("slice", pattern, {key for part in parts for key in part.by})


def _warn_of_unplaced(axis: Axis, runs: Sequence[Run]) -> None:
    unplaced = [run.model for run in runs if run.status == "ok" and axis.of(run) is None]
    for model in dict.fromkeys(unplaced):
        log.warning("%s has no %s in some runs, which the curves leave out", model, axis.key)


def _export(figure: Any, folder: Path, name: str, figure_format: FigureFormat) -> None:
    with file_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    stem = re.sub(r"\W+", "-", name)
    with replacing(folder / f"{stem}.{figure_format}") as draft:
        figure.savefig(draft, dpi=200)
