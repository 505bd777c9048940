"""The commands."""

import logging
from importlib.metadata import version as version_of
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import lmbench
from lmbench.checks import format_verdicts
from lmbench.cli.options import SPEC, Dev, Device, OneModel, Plugins, Seed, Splitting, Style, Train
from lmbench.runner.printing import Unit, format_listing

log = logging.getLogger("lmbench")
app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print(text: str) -> None:
    print(text, end="", flush=True)


def _version(asked: bool) -> None:
    if asked:
        _print(f"lmbench {version_of('lmbench-probes')}\n")
        raise typer.Exit


@app.callback()
def start(
    debug: Annotated[bool, Option("--debug", help="Show tracebacks.")] = False,
    _: Annotated[bool, Option("--version", callback=_version, help="Show the version.")] = False,
) -> None:
    """Show what a language model can and cannot do.

    Try: lmbench run --model lstm --task agreement
    """
    if debug:
        log.setLevel(logging.DEBUG)


@app.command()
def run(
    model: Annotated[
        list[str] | None, Option("--model", "-m", metavar=SPEC, help="Repeatable.")
    ] = None,
    task: Annotated[
        list[str] | None, Option("--task", "-t", metavar=SPEC, help="Repeatable.")
    ] = None,
    train: Train = None,
    dev: Dev = None,
    split: Splitting = None,
    seed: Seed = 0,
    seeds: Annotated[
        int | None, Option(help="How many. [default: 3 if training is random]")
    ] = None,
    device: Device = "auto",
    threads: Annotated[int | None, Option(min=1, help="Threads for each run.")] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="Write the results as JSON.")] = None,
    style: Style = "table",
    plugin: Plugins = None,
) -> None:
    """Run models on tasks."""
    results = lmbench.run(
        model or [],
        task or [],
        train=train,
        dev=dev,
        split=split,
        seed=seed,
        seeds=seeds,
        device=device,
        threads=threads,
        out=out,
        plugins=plugin or [],
    )
    _print(lmbench.format_results(results, style))
    raise typer.Exit(bool(results.failed))


@app.command()
def score(
    file: Annotated[Path, Argument(help="One text a line, or a CSV, TSV, JSONL or XLSX table.")],
    model: OneModel,
    column: Annotated[str | None, Option(help="The table's column of texts.")] = None,
    unit: Annotated[Unit, Option(help="The unit of surprisal. JSON is always in nats.")] = "nats",
    train: Train = None,
    dev: Dev = None,
    split: Splitting = None,
    seed: Seed = 0,
    device: Device = "auto",
    style: Style = "table",
    plugin: Plugins = None,
) -> None:
    """Give the surprisal of each word."""
    texts = lmbench.score(
        model,
        file,
        column=column,
        train=train,
        dev=dev,
        split=split,
        seed=seed,
        device=device,
        plugins=plugin or [],
    )
    if slid := sum(text.windowed for text in texts):
        log.warning(
            "%d texts are longer than the model's context, so a window slid over them", slid
        )
    _print(lmbench.format_scores(texts, style, unit))


@app.command("train")
def train_model(
    model: OneModel,
    out: Annotated[Path, Option("--out", "-o", help="A folder for saved:DIR, or FILE.arpa[.gz].")],
    train: Train = None,
    task: Annotated[str | None, Option(metavar=SPEC, help="Train on this task's rows.")] = None,
    dev: Dev = None,
    split: Splitting = None,
    seed: Seed = 0,
    device: Device = "auto",
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier model.")] = False,
    plugin: Plugins = None,
) -> None:
    """Train a model and save it."""
    lmbench.train(
        model,
        train,
        out=out,
        task=task,
        dev=dev,
        split=split,
        seed=seed,
        device=device,
        overwrite=overwrite,
        plugins=plugin or [],
    )
    log.info("wrote %s", out)


@app.command()
def check(
    model: Annotated[str, Argument(metavar=SPEC, help="The model to check.")],
    examples: Annotated[int, Option(min=1, help="Inputs to try in each check.")] = 25,
    device: Device = "auto",
    style: Style = "table",
    plugin: Plugins = None,
) -> None:
    """Check that a model plugin's scores and gradients are sound."""
    verdicts = lmbench.check(model, device=device, examples=examples, plugins=plugin or [])
    _print(format_verdicts(verdicts, style))
    raise typer.Exit(any(verdict.status == "failed" for verdict in verdicts))


@app.command("list")
def list_names(
    name: Annotated[str | None, Argument(help="Show the options of this one.")] = None,
    style: Style = "table",
    plugin: Plugins = None,
) -> None:
    """List the models and tasks."""
    _print(format_listing(lmbench.list(name, plugins=plugin or []), style, options=bool(name)))
