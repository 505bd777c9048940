"""A result file as one long table, for a spreadsheet or a data frame."""

from typing import Any

from lmbench.render import sizes
from lmbench.render.formats import Cell, Table
from lmbench.results import Results, SliceMetrics

MEASURED = ("metric", "value", "low", "high", "items", "chance")
ABOUT = (*sizes.COLUMNS, "state", "step", "unknown_share", "on_training_text")


def tidy(results: Results) -> Table:
    """One row for each run, slice and metric."""
    labels = list(dict.fromkeys(key for run in results.runs for s in run.slices for key in s.by))
    swept = list(dict.fromkeys(key for run in results.runs for key in run.sweep))
    varied = list(dict.fromkeys(key for run in results.runs for key in run.vary))
    rows: list[list[Cell]] = []
    for run in results.runs:
        setting = [*map(run.sweep.get, swept), int(run.chosen)] if swept else []
        setting += [_cell(run.vary.get(key)) for key in varied]
        scored = run.counts.get("scored_words")
        unknown_share = run.counts.get("unknown_words", 0) / scored if scored else None
        about: list[Cell] = [getattr(run, name) for name in sizes.COLUMNS]
        about += [run.state, run.step, unknown_share, int(run.provenance.tested_on_training_text)]
        for part in run.parts.values():
            by = part.by if isinstance(part, SliceMetrics) else {}
            place = run.model, run.task, run.seed, run.status, *setting, *map(by.get, labels)
            for name in part.metrics or [""]:
                low, high = part.intervals.get(name, (None, None))
                measured = name, part.metrics.get(name), low, high, part.items, part.chance
                rows.append([*place, *measured, *about])
    settings = [*swept, "chosen"] if swept else []
    header = ["model", "task", "seed", "status", *settings, *varied, *labels, *MEASURED, *ABOUT]
    return Table("", _distinct(header), rows)


def _distinct(names: list[str]) -> list[str]:
    """A swept option or a slice's label may have the name of a later column, such as `steps`."""
    header: list[str] = []
    for name in names:
        while name in header:
            name = f"run_{name}"
        header.append(name)
    return header


def _cell(value: Any) -> Cell:
    cell: Cell = " ".join(map(str, value)) if isinstance(value, list) else value
    return cell
