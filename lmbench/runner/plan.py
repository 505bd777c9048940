"""From a suite to jobs. All that can be wrong with the input is found here."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import product
from pathlib import Path

from lmbench.api import Setting
from lmbench.api.options import option_values
from lmbench.building.builder import check_seed
from lmbench.building.corpus import Corpus
from lmbench.building.devices import choose_device
from lmbench.building.naming import expand, name_all
from lmbench.errors import InputError, log, unknown
from lmbench.registry import Model, Registry, Task
from lmbench.results import Run
from lmbench.runner.jobs import Job
from lmbench.runner.overlap import tests_on
from lmbench.runner.provenance import Recorder
from lmbench.runner.suite import Suite
from lmbench.runner.trials import Trial

SEEDS, MAX_RUNS = 3, 100_000


def plan(suite: Suite, folders: Mapping[str, Path], device: str, *, local: bool) -> list[Job]:
    """`folders` says what the paths of models, and those of tasks, are relative to."""
    models, tasks = _resolve(suite, folders)
    _check(suite, models, tasks)
    corpus = Corpus.read(models, suite.train, suite.dev, suite.split, suite.encoding, suite.unwrap)
    text = corpus.train.texts if corpus.train else None

    @cache
    def trial(task: Task, seed: int) -> Trial:
        return Trial.of(task, Setting(seed, corpus.split, None if task.generated else text))

    on_text = [t for t in tasks if any(e.train is None for e in trial(t, suite.seed).episodes)]
    if text and not on_text:
        log.warning("--train is not used, as generated tasks bring their own training rows")
    for model, task in product(models, on_text):
        corpus.require(model, task.label)
        if model.sweep and not model.properties.stochastic and corpus.dev is None:
            raise InputError(
                f"sweeping {model.label} on {task.label} needs --dev FILE to choose by"
            )

    on_own_text = []
    if any(not model.properties.pretrained for model in models):
        for task in on_text:
            if suite.dev is not None:
                tests_on(task, Path(suite.dev), "--dev")
            if suite.train is not None and tests_on(task, Path(suite.train), "--train"):
                on_own_text.append(task)
    recorder = Recorder(corpus, on_own_text)

    def jobs(model: Model) -> Iterator[Job]:
        properties = model.properties
        place = choose_device(device, model) if local or properties.pretrained else device
        builds: dict[object, list[tuple[Trial, Run]]] = {}
        for task in tasks:
            count = suite.seeds or (SEEDS if properties.stochastic else 1)
            varies = properties.stochastic or task.generated
            for seed in range(suite.seed, suite.seed + (count if varies else 1)):
                posed = trial(task, seed if task.generated else suite.seed)
                own_rows = task not in on_text and not properties.pretrained
                build = (task, seed) if own_rows else seed * properties.stochastic
                builds.setdefault(build, []).append(
                    (posed, recorder.pending(model, posed, seed, place))
                )
        return (Job(model, pending, corpus, place) for pending in builds.values())

    return [job for model in models for job in jobs(model)]


def _resolve(suite: Suite, folders: Mapping[str, Path]) -> tuple[list[Model], list[Task]]:
    plugins = list(suite.plugins)
    names = name_all(suite.models, plugins), name_all(suite.tasks, plugins)
    registry = Registry(plugins)
    models, options = list[Model](), set[str]()
    for label, text in expand("model", names[0], registry).items():
        plain = Model.resolve(registry, text, label, folder=folders["models"])
        own = {} if plain.properties.pretrained else option_values(plain.options)
        grid = {key: values for key, values in suite.sweep.items() if key in own}
        if math.prod(map(len, grid.values())) not in range(1, MAX_RUNS):
            raise InputError(f"a sweep must have from 1 to {MAX_RUNS:,} settings")
        settings = (dict(zip(grid, values, strict=True)) for values in product(*grid.values()))
        swept = (Model.resolve(registry, text, label, each, folders["models"]) for each in settings)
        models += {repr(model.sweep): model for model in swept}.values() if grid else [plain]
        options |= set(own)
    for key in suite.sweep.keys() - options:
        raise unknown("option to sweep", key, options)
    tasks = expand("task", names[1], registry).items()
    return models, [Task.resolve(registry, text, label, folders["tasks"]) for label, text in tasks]


def _check(suite: Suite, models: Sequence[Model], tasks: Sequence[Task]) -> None:
    check_seed(suite.seed)
    if suite.seeds is not None and suite.seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {suite.seeds}")
    if (runs := len(models) * len(tasks) * (suite.seeds or 1)) > MAX_RUNS:
        raise InputError(f"this asks for {runs:,} runs; the limit is {MAX_RUNS:,}")
    labels = {"model": [model.label for model in models], "task": [task.label for task in tasks]}
    for floor, (kind, known) in product(suite.floors, labels.items()):
        if getattr(floor, kind) not in (None, *known):
            raise unknown(f"{kind} in a floor", getattr(floor, kind), set(known))
