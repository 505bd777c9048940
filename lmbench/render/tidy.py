"""A result file as one long table, for a spreadsheet or a data frame."""

from lmbench.render.formats import Cell, Table
from lmbench.results import Measured, Results

FIGURES = ("metric", "value", "low", "high", "items", "chance")


def tidy(results: Results) -> Table:
    """One row for each run, slice and metric."""
    labels = list(dict.fromkeys(key for run in results.runs for s in run.slices for key in s.by))
    swept = list(dict.fromkeys(key for run in results.runs for key in run.sweep))
    rows: list[list[Cell]] = []
    for run in results.runs:
        setting = [*map(run.sweep.get, swept), int(run.chosen)] if swept else []
        for part in run.parts.values():
            by = part.by if isinstance(part, Measured) else {}
            place = run.model, run.task, run.seed, run.status, *setting, *map(by.get, labels)
            for name in part.metrics or [""]:
                low, high = part.intervals.get(name, (None, None))
                rows += [[*place, name, part.metrics.get(name), low, high, part.items, part.chance]]
    settings = [*swept, "chosen"] if swept else []
    return Table("", ["model", "task", "seed", "status", *settings, *labels, *FIGURES], rows)
