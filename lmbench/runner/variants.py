"""The models and tasks of a suite, with one for each value that is varied or swept."""

import glob
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from lmbench.api.options import option_values, parse_spec
from lmbench.building.naming import expand, frames_of, name_all
from lmbench.errors import InputError, unknown
from lmbench.registry import Model, Registry, Task
from lmbench.registry.resolved import option_names
from lmbench.results.document import OF_TASK
from lmbench.runner.suite import Suite
from lmbench.runner.tuning import FIRST_RATES, RATE

MAX_RUNS = 100_000

Grid = Mapping[str, Sequence[Any]]


def resolve(suite: Suite, folders: Mapping[str, Path]) -> tuple[list[Model], list[Task]]:
    """`folders` says what the paths of models, and those of tasks, are relative to."""
    plugins = list(suite.plugins)
    model_names = name_all(suite.models, plugins)
    task_names = name_all(suite.tasks, plugins)
    registry = Registry(plugins)
    model_names = expand("model", model_names, registry)
    task_names = expand("task", task_names, registry)
    of_models = _all_options(registry, "model", model_names.values())
    of_tasks = _all_options(registry, "task", task_names.values())
    model_axes, task_axes = _axes(suite, of_models, of_tasks)

    models = [
        model
        for label, text in model_names.items()
        for model in _models(registry, label, text, model_axes, suite, folders["models"])
    ]
    swept = {key for model in models for key in model.sweep}
    for key in suite.sweep.keys() - swept:
        trainable = (model for model in models if not model.properties.pretrained)
        known = {name for model in trainable for name in option_values(model.options)}
        raise unknown("option to sweep", key, known)
    if suite.tune and RATE not in swept:
        raise InputError(f"--tune: no model here is trained with an {RATE} that is left open")

    tasks = []
    frames = frames_of(suite.tasks)
    for label, text in task_names.items():
        data = {"path": frames[label]} if label in frames else {}
        for point in _points(task_axes, option_names(registry, "task", text), folders["tasks"]):
            task = Task.resolve(registry, text, label, folders["tasks"], point | data)
            vary = {OF_TASK + key: value for key, value in _values(task.options, point).items()}
            tasks.append(replace(task, vary=vary))
    distinct = {(task.label, repr(task.vary)): task for task in tasks}
    return models, list(distinct.values())


def _all_options(registry: Registry, kind: str, texts: Iterable[str]) -> set[str]:
    return {name for text in texts for name in option_names(registry, kind, text)}


def _axes(suite: Suite, of_models: set[str], of_tasks: set[str]) -> tuple[Grid, Grid]:
    """An option that both have is the models', unless it is written `task.KEY`."""
    model_axes, task_axes = {}, {}
    for key, values in suite.vary.items():
        if key in suite.sweep:
            raise InputError(f"{key} is both varied and swept; give it to one of them")
        if key in of_models:
            model_axes[key] = values
        elif key.removeprefix(OF_TASK) in of_tasks:
            task_axes[key.removeprefix(OF_TASK)] = values
        else:
            raise unknown("option to vary", key, of_models | of_tasks)
    return model_axes, task_axes


def _models(
    registry: Registry, label: str, text: str, axes: Grid, suite: Suite, folder: Path
) -> Iterator[Model]:
    names = option_names(registry, "model", text)
    seen = set()
    for point in _points(axes, names, folder):
        plain = Model.resolve(registry, text, label, point, folder)
        grid = {} if plain.properties.pretrained else dict(suite.sweep)
        rate_is_given = RATE in point or RATE in parse_spec(text)[1]
        if suite.tune and not plain.properties.pretrained and not rate_is_given:
            grid.setdefault(RATE, list(FIRST_RATES))
        vary = _values(plain.options, point)
        for setting in _points(grid, names, folder):
            model = plain
            if setting:
                model = Model.resolve(registry, text, label, point | setting, folder)
            sweep = {key: value for key, value in model.sweep.items() if key in setting}
            if repr((vary, sweep)) not in seen:
                seen.add(repr((vary, sweep)))
                yield replace(model, vary=vary, sweep=sweep)


def _points(grid: Grid, names: Sequence[str], folder: Path) -> list[dict[str, Any]]:
    """Every combination of values, for those options of the grid that are among `names`."""
    own = {
        key: [match for value in values for match in _matches(value, folder)]
        for key, values in grid.items()
        if key in names
    }
    if math.prod(map(len, own.values())) not in range(1, MAX_RUNS):
        raise InputError(f"a sweep must have from 1 to {MAX_RUNS:,} settings")
    return [dict(zip(own, values, strict=True)) for values in product(*own.values())]


def _matches(value: Any, folder: Path) -> list[Any]:
    """A text with `*` stands for the paths that it matches, in the order of their numbers."""
    if not isinstance(value, str) or "*" not in value:
        return [value]
    pattern = str(Path(value).expanduser())
    paths = glob.glob(pattern, root_dir=folder)  # noqa: PTH207  (It may be absolute.)
    if not paths:
        raise InputError(f"{value}: no path matches it")
    if folder != Path():
        paths = [path if Path(path).is_absolute() else f"./{path}" for path in paths]
    return sorted(paths, key=_with_padded_numbers)


def _with_padded_numbers(text: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), text)


def _values(options: object, point: Mapping[str, Any]) -> dict[str, Any]:
    """As the options read them. A list of one, such as one level of a ladder, is that value."""
    if not point:
        return {}
    read = option_values(options)
    values = {}
    for key, typed in point.items():
        value = read.get(key, str(typed))  # `saved` has the options of its family instead.
        is_single = isinstance(value, list) and len(value) == 1
        values[key] = value[0] if is_single else value
    return values
