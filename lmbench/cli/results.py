"""The commands that read result files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lmbench
from lmbench.cli.app import app, finish
from lmbench.cli.options import Limit, Style
from lmbench.errors import log
from lmbench.settings import GATE_LEVEL, GATE_MARGIN, FigureFormat


@app.command()
def compare(
    base: Annotated[Path, Argument(help="The results to hold to.")],
    new: Annotated[Path | None, Argument(help="The results to judge.")] = None,
    model: Annotated[
        list[str] | None,
        Option("--model", "-m", help="Twice: set two models side by side instead."),
    ] = None,
    level: Annotated[float, Option(help="The chance of a false alarm.")] = GATE_LEVEL,
    margin: Annotated[
        float, Option(help="The drop let pass where runs vary at random.")
    ] = GATE_MARGIN,
    style: Style = "table",
) -> None:
    """Exit 1 if results got worse, or set two models side by side."""
    from lmbench.render.comparisons import format_comparison, format_contrast

    if model and len(model) == 2:
        finish(format_contrast(lmbench.contrast(model[0], model[1], base, new), model, style))
    elif new and not model:
        comparison = lmbench.compare(base, new, level=level, margin=margin)
        finish(format_comparison(comparison, style), passed=comparison.passed)
    else:
        raise lmbench.InputError("give two result files, or give --model twice")


@app.command()
def report(
    results: Annotated[list[Path], Argument(help="Result files.")],
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("report.html"),
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each chart here.")
    ] = None,
    figure_format: Annotated[FigureFormat, Option(help="The format of those charts.")] = "svg",
) -> None:
    """Write one HTML page with tables and charts."""
    lmbench.report(results, out, figures=figures, figure_format=figure_format)
    log.info("wrote %s", out)


@app.command()
def mistakes(
    results: Annotated[Path, Argument(help="A result file.")],
    model: Annotated[str | None, Option("--model", "-m", help="Only this model's.")] = None,
    limit: Limit = 3,
    style: Style = "table",
) -> None:
    """Show the items that models got wrong."""
    from lmbench.render.items import format_items

    finish(format_items(lmbench.mistakes(results, model=model, limit=limit), style))
