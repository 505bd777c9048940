"""What `lmbench check` prints."""

from collections.abc import Sequence

from lmbench.checks import Verdict
from lmbench.files import to_json
from lmbench.render.formats import Table, render
from lmbench.settings import Format


def format_verdicts(verdicts: Sequence[Verdict], style: Format = "table") -> str:
    if style == "json":
        return to_json(verdicts)
    rows = [[verdict.check, verdict.status, verdict.detail] for verdict in verdicts]
    return render([Table("", ["check", "result", "detail"], rows)], style)
