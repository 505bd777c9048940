"""`lmbench report`: one self-contained page, and its figures for a paper."""

import io
import re
from collections.abc import Sequence
from pathlib import Path

from lmbench.building.recovering import ItemTexts
from lmbench.errors import file_errors
from lmbench.files import check_replaceable, replacing
from lmbench.reporting.merging import merged
from lmbench.results import ResultsLike, summarise
from lmbench.settings import FigureFormat


def report(
    results: ResultsLike | Sequence[ResultsLike],
    out: str | Path | None = None,
    *,
    figures: str | Path | None = None,
    figure_format: FigureFormat = "svg",
) -> str:
    """The page as HTML, also written to `out`. Each chart goes into the folder `figures` too."""
    from lmbench.reporting import charts, drawing, page

    if out is not None:
        check_replaceable(Path(out), page.MARK, "a report")
    sources = [results] if isinstance(results, ResultsLike) else results
    tasks = summarise(merged(sources))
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
    html = page.write(tasks, drawings, ItemTexts(sources))
    if out is not None:
        with replacing(Path(out)) as draft:
            draft.write_text(html, "utf-8")
    return html
