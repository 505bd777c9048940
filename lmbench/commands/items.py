"""`lmbench items` and `lmbench mistakes`: what a task asks, and what a model got wrong."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from lmbench.api import Setting
from lmbench.building.naming import expand
from lmbench.building.recovering import ItemTexts
from lmbench.registry import Registry, Task
from lmbench.registry.locating import items_of
from lmbench.results import Results, ResultsLike, SliceMetrics


@dataclass(frozen=True)
class Item:
    slice: str
    item: str


@dataclass(frozen=True)
class Mistake:
    model: str
    task: str
    seed: int
    slice: str
    item: str


def items(
    task: str, *, seed: int = 0, limit: int = 3, plugins: Iterable[object] = ()
) -> list[Item]:
    """The first `limit` items of each slice, or all of them if it is 0."""
    registry = Registry(plugins)
    members = expand("task", {task: task}, registry)
    shown = []
    for member in members.values():
        found = _items(Task.resolve(registry, member), seed, limit)
        prefix = f"{member}: " if len(members) > 1 else ""
        shown += [Item(prefix + each.slice, each.item) for each in found]
    return shown


def _items(task: Task, seed: int, limit: int) -> list[Item]:
    shown = []
    seen = Counter[str]()
    for episode in task.spec.episodes(task.options, Setting(seed)):
        for item in items_of([episode]):
            slices = getattr(item, "slices", ())
            name = SliceMetrics(dict(slices[-1].by)).name if slices else ""
            seen[name] += 1
            if not limit or seen[name] <= limit:
                shown.append(Item(name, str(item)))
    return shown


def mistakes(
    results: ResultsLike,
    *,
    model: str | None = None,
    limit: int = 3,
    plugins: Iterable[object] = (),
) -> list[Mistake]:
    """The first `limit` wrong items of each slice, or all that the file names if it is 0."""
    loaded = Results.of(results)
    texts = ItemTexts([results], plugins)
    runs = loaded.runs if model is None else loaded.of_model(model)
    found = []
    for run in runs:
        if not run.chosen:
            continue
        parts = {name: part for name, part in run.parts.items() if name or not run.slices}
        wrong: dict[str, str] = {}
        for name, part in parts.items():
            shown = list(texts.wrong_items(run, part).values())[: limit or None]
            wrong |= dict.fromkeys(shown, name)
        found += [
            Mistake(run.model_label, run.task_label, run.seed, name, text)
            for text, name in wrong.items()
        ]
    return found
