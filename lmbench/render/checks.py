"""What `lmbench check` prints."""

from collections.abc import Sequence

from lmbench.checks import Verdict
from lmbench.files import to_json
from lmbench.render.formats import Cell, Table, render
from lmbench.settings import Format


def format_verdicts(verdicts: Sequence[Verdict], style: Format = "table") -> str:
    if style == "json":
        return to_json(verdicts)
    header = ["check", "result", "longest text (words)", "detail"]
    rows: list[list[Cell]] = [[v.check, v.status, v.longest, v.detail] for v in verdicts]
    if all(verdict.longest is None for verdict in verdicts):  # Those of a task.
        header = ["check", "result", "detail"]
        rows = [[v.check, v.status, v.detail] for v in verdicts]
    return render([Table("", header, rows)], style)
