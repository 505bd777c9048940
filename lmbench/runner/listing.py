"""`lmbench list`."""

from collections.abc import Iterable
from dataclasses import dataclass

from lmbench.api.options import describe_options
from lmbench.errors import unknown
from lmbench.files import to_json
from lmbench.registry import SAVED, Registry
from lmbench.render import Format, Table, render


@dataclass(frozen=True)
class Option:
    name: str
    default: str
    about: str


@dataclass(frozen=True)
class Entry:
    kind: str
    name: str
    summary: str
    options: list[Option]
    """The main option comes first."""


@dataclass(frozen=True)
class Listing:
    entries: list[Entry]
    problems: list[str]
    """Plugins that did not load, and names that are taken twice."""


def listing(name: str | None = None, *, plugins: Iterable[object] = ()) -> Listing:
    """Every model and task with its options, or those called `name`."""
    registry = Registry(plugins)
    kinds = {"model": registry.specs("model") | {SAVED.name: SAVED}, "task": registry.specs("task")}
    entries = [
        Entry(kind, key, spec.summary, [Option(*row) for row in describe_options(spec.options)])
        for kind, specs in kinds.items()
        for key, spec in sorted(specs.items())
        if name is None or name.lower() == key
    ]
    if name is not None and not entries:
        raise unknown("model or task", name, [key for specs in kinds.values() for key in specs])
    broken = [f"the plugin {point} did not load: {why}" for point, why in registry.broken.items()]
    return Listing(entries, [*broken, *registry.clashes()])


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
