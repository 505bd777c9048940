"""What `lmbench items` and `lmbench mistakes` print."""

from collections.abc import Sequence
from dataclasses import astuple, fields

from lmbench.commands.items import Item, Mistake
from lmbench.files import to_json
from lmbench.render.formats import Table, render
from lmbench.settings import Format


def format_items(rows: Sequence[Item] | Sequence[Mistake], style: Format = "table") -> str:
    if style == "json":
        return to_json(rows)
    header = [field.name for field in fields(rows[0] if rows else Mistake)]
    title = "" if rows else "nothing is wrong"
    return render([Table(title, header, list(map(astuple, rows)))], style)
