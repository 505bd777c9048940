"""The report's HTML."""

from collections.abc import Mapping, Sequence
from itertools import islice

import jinja2
from markupsafe import Markup

from lmbench.building.recovering import ItemTexts
from lmbench.render import Cell, Table, printable
from lmbench.render.runs import overview, sizes_table, task_table
from lmbench.results import Summary

MARK = b'content="lmbench"'
"""How a report opens, and so is known from other files."""
ERRORS = 3


def write(
    tasks: Mapping[str, Sequence[Summary]],
    heat_map: str,
    drawings: Mapping[str, Sequence[tuple[str, str]]],
    texts: ItemTexts,
    slices: Sequence[str],
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        finalize=_shown,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    sections: list[dict[str, object]] = []
    for task, charts in drawings.items():
        sections.append({"title": task, "charts": [(title, Markup(svg)) for title, svg in charts]})
        if models := tasks.get(task):  # Curves over a task's option have a section of their own.
            sections[-1]["metrics"] = task_table(task, models, slices)
            sections[-1]["errors"] = _errors(models, texts)
            sections[-1]["provenance"] = _provenance(models)
    template = environment.get_template("page.html")
    return template.render(
        heat_map=Markup(heat_map),
        summary=overview(tasks),
        models=sizes_table(tasks),
        sections=sections,
    )


def _shown(value: object) -> object:
    """`Markup`, which is a kind of string, stays as it is."""
    if value is None:
        return ""
    return printable(value) if type(value) is str else value


def _errors(models: Sequence[Summary], texts: ItemTexts) -> Table:
    rows: list[list[Cell]] = [
        [model.model, run.seed, text]
        for model in models
        for run in model.done[:1]
        for text in islice(texts.wrong_items(run, run).values(), ERRORS)
    ]
    return Table("", ["model", "seed", "item"], rows)


def _provenance(models: Sequence[Summary]) -> Table:
    header = ["model", "seed", "parameters", "steps", "seconds", "device", "items"]
    header += ["training text", "options"]
    rows: list[list[Cell]] = []
    notes = []
    for run in (run for model in models for run in model.done):
        source = run.provenance
        cost = run.parameters, run.steps, f"{sum(run.seconds.values()):.1f}"
        device = f"{source.device}, {source.threads} threads"
        hashes = source.items_hash, source.train_hash
        options = _spelt({**source.options, **source.convention})
        rows.append([run.model_label, run.seed, *cost, device, *hashes, options])
        task = f"{source.task_name}, version {source.task_version}"
        notes += [f"{task}: {_spelt(source.task_options)}", _spelt(source.versions)]
    return Table("", header, rows, list(dict.fromkeys(notes)))


def _spelt(values: Mapping[str, object]) -> str:
    return ", ".join(f"{key}={value}" for key, value in values.items())
