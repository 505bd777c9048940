"""What `lmbench list` prints."""

from lmbench.commands.listing import Listing
from lmbench.files import to_json
from lmbench.render.formats import Table, render
from lmbench.settings import Format


def format_listing(listing: Listing, style: Format = "table", *, options: bool = False) -> str:
    if style == "json":
        return to_json(listing)
    if options:
        tables = [
            Table(
                f"{entry.kind} {entry.name}: {entry.summary}",
                ["option", "default", ""],
                [[option.name, option.default, option.about] for option in entry.options],
            )
            for entry in listing.entries
        ]
        return render(tables, style)
    rows = [[entry.kind, entry.name, entry.summary] for entry in listing.entries]
    notes = [*listing.problems, "`lmbench list NAME` shows the options of one."]
    return render([Table("", ["kind", "name", "summary"], rows, notes)], style)
