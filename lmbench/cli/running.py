"""The commands that run models."""

import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import lmbench
from lmbench.cli.app import app
from lmbench.cli.command import Command, Output
from lmbench.cli.options import (
    LABELLED,
    SPEC,
    Dev,
    Device,
    Encoding,
    OneModel,
    Plugins,
    Seed,
    Slices,
    Splitting,
    Style,
    Train,
    Unwrap,
    parse_values,
)
from lmbench.errors import log
from lmbench.settings import Unit


@app.command(cls=Command)
def run(
    model: Annotated[
        list[str] | None,
        Option("--model", "-m", metavar=LABELLED, help="A model, or all. Repeatable."),
    ] = None,
    task: Annotated[
        list[str] | None,
        Option("--task", "-t", metavar=LABELLED, help="A task or group. Repeatable."),
    ] = None,
    suite: Annotated[
        Path | None, Option(metavar="FILE.toml", help="Models, tasks and floors.")
    ] = None,
    train: Train = None,
    dev: Dev = None,
    split: Splitting = None,
    encoding: Encoding = None,
    unwrap: Unwrap = None,
    seed: Annotated[int | None, Option(help="The first seed. [default: 0]")] = None,
    seeds: Annotated[
        int | None, Option(help="How many seeds. [default: 3 if training is random]")
    ] = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="KEY=V1,V2", help="Try model options. Repeatable.")
    ] = None,
    vary: Annotated[
        list[str] | None,
        Option(
            metavar="KEY=V1,V2", help="Keep each value of an option in the results. Repeatable."
        ),
    ] = None,
    tune: Annotated[
        bool, Option("--tune", help="Choose each learning rate on development data.")
    ] = False,
    device: Device = "auto",
    jobs: Annotated[
        int | None, Option("--jobs", "-j", help="Runs at once. [default: by the cores]")
    ] = None,
    threads: Annotated[
        int | None, Option(help="Threads for each run. [default: its share]")
    ] = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask cluster.")
    ] = None,
    out: Annotated[Path | None, Option("--out", "-o", help="Keep the results as JSON.")] = None,
    items: Annotated[
        Path | None, Option(help="Write each item's scores as .csv, .tsv, .jsonl or .parquet.")
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Do only the runs that --out lacks.")] = False,
    detail: Annotated[
        bool, Option("--detail", help="On a terminal, show every task's table in a large run.")
    ] = False,
    slices: Slices = None,
    style: Style = "table",
    plugin: Plugins = None,
) -> Output:
    """Run models on tasks."""
    from lmbench.runner.journal import UnsavedError

    def shown(results: "lmbench.Results") -> str:
        on_terminal = sys.stdout.isatty() and style == "table"
        return lmbench.format_results(
            results,
            style,
            slices=slices or (),
            detail=detail or not on_terminal,
            width=shutil.get_terminal_size().columns if on_terminal else None,
        )

    try:
        results = lmbench.run(
            model or [],
            task or [],
            suite=suite,
            train=train,
            dev=dev,
            split=split,
            encoding=encoding,
            unwrap=unwrap,
            seed=seed,
            seeds=seeds,
            sweep=parse_values("--sweep", sweep or []),
            vary=parse_values("--vary", vary or []),
            tune=tune or None,
            items=items or False,
            plugins=plugin or [],
            device=device,
            jobs=jobs,
            threads=threads,
            scheduler=scheduler,
            out=out,
            resume=resume,
        )
    except UnsavedError as unsaved:
        return Output(partial(shown, unsaved.results), error=unsaved)
    return Output(partial(shown, results), passed=results.passed)


@app.command(cls=Command)
def score(
    file: Annotated[Path, Argument(help="One text a line, or a CSV, TSV, JSONL or XLSX table.")],
    model: Annotated[list[str], Option("--model", "-m", metavar=SPEC, help="A model. Repeatable.")],
    column: Annotated[str | None, Option(help="The table's column of texts.")] = None,
    group: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="Join its rows into one text. Repeatable.")
    ] = None,
    order: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Positions in the group. [default: as they stand]"),
    ] = None,
    join: Annotated[
        str | None, Option(help="What joins a group's rows. [default: a space]")
    ] = None,
    alone: Annotated[bool, Option("--alone", help="Score single words with no context.")] = False,
    also: Annotated[
        list[str] | None,
        Option(metavar="entropy,rank,top", help="More columns: entropy, rank, top."),
    ] = None,
    out: Annotated[
        Path | None, Option("--out", "-o", help="Write a .csv, .tsv, .jsonl or .parquet instead.")
    ] = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    unit: Annotated[Unit, Option(help="The unit of surprisal. JSON is always in nats.")] = "nats",
    train: Train = None,
    dev: Dev = None,
    split: Splitting = None,
    encoding: Encoding = None,
    unwrap: Unwrap = None,
    seed: Seed = 0,
    device: Device = "auto",
    style: Style = "table",
    plugin: Plugins = None,
) -> Output:
    """Give the surprisal of each word."""
    texts = lmbench.score(
        model,
        file,
        column=column,
        group=group or (),
        order=order,
        join=join,
        alone=alone,
        also=also or (),
        out=out,
        unit=unit,
        sheet=sheet,
        train=train,
        dev=dev,
        split=split,
        encoding=encoding,
        unwrap=unwrap,
        seed=seed,
        device=device,
        plugins=plugin or [],
    )
    if out:
        log.info("wrote %s", out)
        return Output("")
    return Output(lmbench.format_scores(texts, style, unit))


@app.command("train", cls=Command)
def train_model(
    model: OneModel,
    out: Annotated[
        Path, Option("--out", "-o", help="A folder for saved:DIR, or a file such as FILE.arpa.")
    ],
    train: Train = None,
    task: Annotated[str | None, Option(metavar=SPEC, help="Train on this task's rows.")] = None,
    dev: Dev = None,
    split: Splitting = None,
    encoding: Encoding = None,
    unwrap: Unwrap = None,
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
        encoding=encoding,
        unwrap=unwrap,
        seed=seed,
        device=device,
        overwrite=overwrite,
        plugins=plugin or [],
    )
    log.info("wrote %s", out)
