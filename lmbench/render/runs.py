"""The tables of a result file: one for each task, with models side by side."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import fmean

from lmbench.api import Metric
from lmbench.render.formats import Cell, Table, fitted, html, render
from lmbench.render.notes import notes, warnings
from lmbench.render.sizes import TITLES, size_cells
from lmbench.render.tidy import tidy
from lmbench.results import (
    Estimate,
    Floor,
    Metrics,
    Reach,
    Results,
    Size,
    SliceMetrics,
    Summary,
    summarise,
)
from lmbench.settings import Format

OPTIONAL_COLUMNS = ("n", "chance", "best shortcut")
"""They stand before those of the models, unless they are empty."""
SEEDS_A_ROW = 5
MOST_IN_DETAIL = 8
"""Pairs of a model and a task."""


def format_results(
    results: Results,
    style: Format = "table",
    *,
    slices: Sequence[str] = (),
    detail: bool = True,
    width: int | None = None,
) -> str:
    """What `lmbench run` prints. JSON and CSV always hold everything.

    `slices` chooses the slices by the start of their names. Without `detail`, a run of many models
    and tasks has only its summary. A plain table that is wider than `width` is cut into parts.
    """
    if style == "json":
        return results.to_json()
    if style == "csv":
        return render([tidy(results)], style)
    tables = _tables(results, slices, detail)
    if style == "table" and width is not None:
        tables = [part for table in tables for part in fitted(table, width)]
    return render(tables, style)


def results_html(results: Results) -> str:
    return html(_tables(results, (), detail=True))


def _tables(results: Results, slices: Sequence[str], detail: bool) -> list[Table]:
    tasks = summarise(results.runs)
    by_task = (task_table(task, models, slices) for task, models in tasks.items())
    if len(tasks) == 1:
        tables = list(by_task)
    elif detail or slices or sum(map(len, tasks.values())) <= MOST_IN_DETAIL:
        tables = [overview(tasks), sizes_table(tasks), *by_task]
    else:
        tables = [_with_notes(overview(tasks), tasks), sizes_table(tasks)]
    if results.floors:
        tables.append(_floors(results.floors, tasks))
    return [table for table in tables if table.rows]


def _with_notes(summary: Table, tasks: Mapping[str, Sequence[Summary]]) -> Table:
    """The summary in place of the tasks' tables, with what they would have warned of."""
    tasks_by_note: dict[str, list[str]] = {}
    for task, models in tasks.items():
        for note in warnings(models):
            tasks_by_note.setdefault(note, []).append(task)
    gathered = [f"On {', '.join(names)}: {note}" for note, names in tasks_by_note.items()]
    advice = "--detail shows each task's slices, intervals and seeds."
    return replace(summary, notes=[*summary.notes, *gathered, advice])


def overview(tasks: Mapping[str, Sequence[Summary]]) -> Table:
    """Models against tasks."""
    names = dict.fromkeys(model.model for models in tasks.values() for model in models)
    cells = {(m.model, task): _headline(m) for task, models in tasks.items() for m in models}
    rows = [[name, *(cells.get((name, task), "") for task in tasks)] for name in names]
    note = "Each task's first metric; on a ladder, its mean over trained levels (median reach)."
    return Table("summary", ["", *tasks], rows, [note])


def sizes_table(tasks: Mapping[str, Sequence[Summary]]) -> Table:
    """A row for each model, or several if its size or training depends on the task."""
    alike: dict[str, dict[Size, list[str]]] = {}
    for task, models in tasks.items():
        for model in (model for model in models if model.size != Size()):
            alike.setdefault(model.model, {}).setdefault(model.size, []).append(task)
    rows = [
        [model, *size_cells(size), ", ".join(names)]
        for model, sizes in alike.items()
        for size, names in sizes.items()
    ]
    return Table("models", ["", *TITLES, "on"], rows)


def _headline(model: Summary) -> str:
    if not model.done:
        return model.runs[0].status
    first = model.done[0]
    name = first.main or ""
    ladder = next(iter(first.reach), None)
    estimate = model.headline()
    text = format_value(estimate.mean, model.metric(name)) if estimate else "too long"
    if ladder is not None:
        reaches = [run.reach[ladder] for run in model.done if ladder in run.reach]
        reaches.sort(key=lambda reach: -1 if reach.level is None else reach.level)
        median = reaches[(len(reaches) - 1) // 2]
        text += f" ({_reach(median)})"
    if model.unknown_share:
        text += f", {model.unknown_share:.1%} unknown"
    if first.provenance.tested_on_training_text:
        text += ", on its training text"
    return text


def _floors(floors: Sequence[Floor], tasks: Mapping[str, Sequence[Summary]]) -> Table:
    def found(floor: Floor) -> str:
        models = tasks.get(floor.task or "")
        if floor.found is None or not models:
            return "no such metric"
        return format_value(floor.found, declared_metric(floor.metric, models))

    rows: list[list[Cell]] = [
        [
            floor.model,
            floor.task,
            SliceMetrics(floor.slice).name,
            floor.metric,
            floor.at_least,
            floor.at_most,
            found(floor),
            "holds" if floor.holds else "FAILS",
        ]
        for floor in floors
    ]
    header = ["model", "task", "slice", "metric", "at least", "at most", "found", ""]
    return Table("floors", header, rows)


def task_table(task: str, models: Sequence[Summary], slices: Sequence[str] = ()) -> Table:
    parts = [part for model in models for seeds in model.parts.values() for part in seeds]
    names = dict.fromkeys(name for part in parts for name in part.metrics)
    rows = [row for name in names for row in _section(name, models, slices)]
    rows += _size_rows(models)
    header = ["", *OPTIONAL_COLUMNS, *map(heading, models)]
    optional = range(1, 1 + len(OPTIONAL_COLUMNS))
    used = [n for n in range(len(header)) if n not in optional or any(row[n] for row in rows)]
    rows = [[row[n] for n in used] for row in rows]
    return Table(task, [header[n] for n in used], rows, list(notes(models)))


def _size_rows(models: Sequence[Summary]) -> list[list[Cell]]:
    by_title = zip(TITLES, *(size_cells(model.size) for model in models), strict=True)
    return [[title, None, None, None, *cells] for title, *cells in by_title if any(cells)]


def heading(model: Summary) -> str:
    provenance = model.runs[0].provenance
    if provenance.tested_on_training_text:
        return f"{model.model} (on its training text)"
    return (
        f"{model.model} (zero-shot)"
        if provenance.zero_shot and provenance.generated
        else model.model
    )


def format_value(value: float, metric: Metric) -> str:
    return f"{value:.{metric.digits}f}".replace("inf", "∞")


def declared_metric(name: str, models: Sequence[Summary]) -> Metric:
    """As the first of these models that has it records it."""
    having = (
        model for model in models if any(name in run.provenance.metrics for run in model.done)
    )
    return next(having, models[0]).metric(name)


def _section(name: str, models: Sequence[Summary], wanted: Sequence[str]) -> Iterator[list[Cell]]:
    """The rows of one metric: the whole, every seed, then each kind of slice."""

    def plain(label: str, cells: Sequence[str] = ()) -> list[Cell]:
        return [f"  {label}", None, None, None, *(cells or [""] * len(models))]

    def each_seed(label: str, values: list[list[str]], gap: str) -> Iterator[list[Cell]]:
        for first in range(0, max(map(len, values)), SEEDS_A_ROW):
            cells = [gap.join(seeds[first : first + SEEDS_A_ROW]) for seeds in values]
            yield plain("" if first else label, cells)

    metric = declared_metric(name, models)
    yield [metric.title, *_row("", name, models)]
    whole = [model.estimate("", name) for model in models]
    if any(estimate and len(estimate.values) > 1 for estimate in whole):
        seeds = [[format_value(value, metric) for value in e.values] if e else [] for e in whole]
        yield from each_seed("each seed", seeds, " ")
    runs = [run for model in models for run in model.done]
    slices = {
        part.name: part
        for run in runs
        for part in run.slices
        if name in part.metrics or (part.too_long and name in run.metrics)
        if part.is_among(wanted)
    }
    for ladder, levels in groupby(slices.values(), lambda part: part.ladder):
        trained = None
        for part in levels:
            if trained and part.trained is False:
                yield plain("── trained range ends ──")
            trained = part.trained
            label = f"{part.name} (seen)" if part.seen else part.name
            yield [f"  {label}", *_row(part.name, name, models)]
        if ladder and metric.solved is not None and part.main in (name, None):
            reaches = [[_reach(run.reach.get(ladder)) for run in m.done] for m in models]
            yield from each_seed(f"reach in {ladder.replace('_', ' ')}", reaches, ", ")


def _row(part: str, name: str, models: Sequence[Summary]) -> list[Cell]:
    seeds = max((model.parts.get(part, []) for model in models), key=len)
    cells = [_cell(model, part, name) for model in models]
    if not seeds or seeds[0].main not in (name, None):
        return [None, None, None, *cells]
    chance = seeds[0].chance
    size = seeds[0].items + seeds[0].too_long
    return [size or None, None if chance is None else f"{chance:.3f}", _shortcut(seeds), *cells]


def _cell(model: Summary, part: str, name: str) -> str:
    seeds = model.parts.get(part, [])
    if not model.done:
        return "" if part else model.runs[0].status
    estimate = model.estimate(part, name)
    if estimate is None:
        return "too long" if any(measured.too_long for measured in seeds) else ""
    if all(measured.blind and measured.main == name for measured in seeds):
        return f"{format_value(estimate.mean, model.metric(name))} blind"
    return with_interval(estimate, model.metric(name))


def with_interval(estimate: Estimate, metric: Metric) -> str:
    digits = max(metric.digits - 1, 2)
    ends = ", ".join(f"{end:.{digits}f}" for end in estimate.interval or ())
    return (
        f"{format_value(estimate.mean, metric)} [{ends}]"
        if ends
        else format_value(estimate.mean, metric)
    )


def _shortcut(seeds: Sequence[Metrics]) -> str:
    best = [measured.shortcut for measured in seeds if measured.shortcut]
    if not best:
        return ""
    accuracy = fmean(shortcut.accuracy for shortcut in best)
    if accuracy <= (seeds[0].chance or 0) + 1e-9:
        return "none"
    return f"{accuracy:.2f} {max(best, key=lambda shortcut: shortcut.accuracy).rule}"


def _reach(reach: Reach | None) -> str:
    if reach is None or reach.level is None:
        return "none"
    return f"≥ {reach.level}" if reach.at_least else str(reach.level)
