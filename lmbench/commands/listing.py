"""`lmbench list`."""

from collections.abc import Iterable
from dataclasses import dataclass

from lmbench.api.options import describe_options
from lmbench.errors import unknown
from lmbench.registry import SAVED, Registry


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
