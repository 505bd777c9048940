"""`lmbench list`."""

from collections.abc import Iterable
from dataclasses import dataclass

from lmbench.api.options import describe_options
from lmbench.errors import InputError, explain, unknown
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
    """Plugins that did not load, options that cannot be read, and names that are taken twice."""


def listing(name: str | None = None, *, plugins: Iterable[object] = ()) -> Listing:
    """Every model and task with its options, or only the one called `name`."""
    registry = Registry(plugins)
    kinds = {"model": registry.specs("model") | {SAVED.name: SAVED}, "task": registry.specs("task")}
    known = [key for specs in kinds.values() for key in specs]
    groups = registry.groups()
    known += groups
    if name is not None and name.lower() not in known:
        raise unknown("model or task", name, known)
    entries = []
    problems = [f"the plugin {point} did not load: {why}" for point, why in registry.broken.items()]
    for kind, specs in kinds.items():
        for key, spec in sorted(specs.items()):
            if name is not None and name.lower() != key:
                continue
            try:
                options = [Option(*row) for row in describe_options(spec.options)]
            except Exception as error:
                problem = f"the options of the {kind} {key} cannot be read: {explain(error)}"
                if name is not None:
                    raise InputError(problem) from error
                problems.append(problem)
            else:
                entries.append(Entry(kind, key, spec.summary, options))
    for group, members in sorted(groups.items()):
        if name is None or name.lower() == group:
            entries.append(Entry("group", group, ", ".join(sorted(members)), []))
    return Listing(entries, [*problems, *registry.clashes()])
