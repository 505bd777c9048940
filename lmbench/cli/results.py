"""The commands that read result files."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lmbench
from lmbench.cli.app import app
from lmbench.cli.command import Command, Output
from lmbench.cli.options import Limit, Plugins, Slices, Style
from lmbench.errors import log
from lmbench.settings import GATE_LEVEL, GATE_MARGIN, FigureFormat


@app.command(cls=Command)
def compare(
    base: Annotated[Path, Argument(help="The baseline.")],
    new: Annotated[Path | None, Argument(help="The results to judge.")] = None,
    model: Annotated[
        list[str] | None,
        Option("--model", "-m", help="Twice: set two models side by side instead."),
    ] = None,
    level: Annotated[
        float, Option(help="The significance level of the whole comparison.")
    ] = GATE_LEVEL,
    margin: Annotated[
        float, Option(help="The drop to tolerate where runs vary at random.")
    ] = GATE_MARGIN,
    style: Style = "table",
) -> Output:
    """Exit 1 if results got worse, or set two models side by side."""
    from lmbench.render.comparisons import format_comparison, format_contrast

    if model and len(model) == 2:
        differences = lmbench.contrast(model[0], model[1], base, new)
        return Output(format_contrast(differences, model, style))
    if new and not model:
        comparison = lmbench.compare(base, new, level=level, margin=margin)
        return Output(format_comparison(comparison, style), passed=comparison.passed)
    raise lmbench.InputError("give two result files, or give --model twice")


@app.command(cls=Command)
def report(
    results: Annotated[list[Path], Argument(help="Result files.")],
    out: Annotated[Path, Option("--out", "-o", help="The page to write.")] = Path("report.html"),
    x: Annotated[
        str | None,
        Option(
            "--x",
            metavar="KEY",
            help="Draw curves over a varied option, step, parameters or state.",
        ),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each chart here.")
    ] = None,
    figure_format: Annotated[FigureFormat, Option(help="The format of those charts.")] = "svg",
    figure_size: Annotated[
        tuple[float, float] | None, Option(metavar="WIDTH HEIGHT", help="Of each chart, in inches.")
    ] = None,
    slices: Slices = None,
) -> None:
    """Write one HTML page with tables and charts."""
    lmbench.report(
        results,
        out,
        x=x,
        figures=figures,
        figure_format=figure_format,
        figure_size=figure_size,
        slices=slices or (),
    )
    log.info("wrote %s", out)


@app.command(cls=Command)
def mistakes(
    results: Annotated[Path, Argument(help="A result file.")],
    model: Annotated[str | None, Option("--model", "-m", help="Only this model's.")] = None,
    limit: Limit = 3,
    style: Style = "table",
    plugin: Plugins = None,
) -> Output:
    """Show the items that models got wrong."""
    from lmbench.render.items import format_items

    found = lmbench.mistakes(results, model=model, limit=limit, plugins=plugin or [])
    return Output(format_items(found, style))
