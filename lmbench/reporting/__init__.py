"""`lmbench report`: one self-contained page, and its figures for a paper."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from lmbench.errors import InputError, file_errors
from lmbench.files import check_replaceable, replacing
from lmbench.results import Results, Run, summarise
from lmbench.settings import FigureFormat

Source = Results | str | Path


def report(
    results: Source | Sequence[Source],
    out: str | Path | None = None,
    *,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "svg",
) -> str:
    """The page as HTML, also written to `out`. Each chart goes into the folder `figures` too."""
    from lmbench.reporting import charts, drawing, page

    if out is not None:
        check_replaceable(Path(out), page.MARK, "a report")
    tasks = summarise(_merged([results] if isinstance(results, Source) else results))
    models = list(dict.fromkeys(each.model for summaries in tasks.values() for each in summaries))
    drawings: dict[str, list[tuple[str, str]]] = {}
    with drawing.style():
        for number, (task, summaries) in enumerate(tasks.items(), 1):
            drawings[task] = []
            for title, figure in charts.of_task(summaries, models):
                svg = io.StringIO()
                figure.savefig(
                    svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
                )
                drawings[task].append((title, "<svg" + svg.getvalue().partition("<svg")[2]))
                if figures is not None:
                    stem = re.sub(
                        r"\W+", "-", f"{number} {summaries[0].runs[0].provenance.task_name} {title}"
                    )
                    with file_errors(Path(figures)):
                        Path(figures).mkdir(parents=True, exist_ok=True)
                    with replacing(Path(figures, f"{stem}.{figure_format}")) as draft:
                        figure.savefig(draft, dpi=200)
    html = page.write(tasks, drawings)
    if out is not None:
        with replacing(Path(out)) as draft:
            draft.write_text(html, "utf-8")
    return html


def _merged(sources: Sequence[Source]) -> list[Run]:
    """Files may add models, tasks or seeds. What only shares a label is told apart by its file."""
    runs: list[Run] = []
    for number, source in enumerate(sources, 1):
        name = f"file {number}" if isinstance(source, Results) else str(source)
        added = (source if isinstance(source, Results) else Results.load(source)).runs
        earlier = {(run.model, run.task, run.seed): run for run in runs}
        firsts = {run.task: _posed(run) for run in runs if run.status == "ok"}
        made = {(run.model, run.task): _made(run) for run in runs}
        other_tasks = {
            r.task for r in added if r.status == "ok" and firsts.get(r.task, _posed(r)) != _posed(r)
        }
        other_models = {
            (run.model, run.task)
            for run in added
            if (run.model, run.task, run.seed) in earlier
            or made.get((run.model, run.task), _made(run)) != _made(run)
        }
        for run in added:
            if run.task in other_tasks:
                run = replace(run, task=f"{run.task} ({name})")
            elif (run.model, run.task) in other_models:
                run = replace(run, model=f"{run.model} ({name})")
            runs.append(run)
    if not runs:
        raise InputError("there are no runs to report")
    return runs


def _posed(run: Run) -> object:
    made = run.provenance
    return made.task_name, made.task_version, made.task_options, made.generated or made.items_hash


def _made(run: Run) -> object:
    made = run.provenance
    return made.family, made.options, made.convention, made.generated or made.train_hash
