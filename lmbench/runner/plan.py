"""From a suite to jobs. All that can be wrong with the input is found here."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from lmbench.api import Setting
from lmbench.building.builder import check_seed
from lmbench.building.corpus import Corpus
from lmbench.building.devices import choose_device
from lmbench.errors import InputError, log, unknown
from lmbench.registry import Model, Task
from lmbench.results import Run
from lmbench.runner import tuning
from lmbench.runner.jobs import Job
from lmbench.runner.overlap import tests_on
from lmbench.runner.provenance import Recorder
from lmbench.runner.seeded import SeededTask
from lmbench.runner.suite import Suite
from lmbench.runner.variants import MAX_RUNS, resolve

SEEDS = 3


class _Build(NamedTuple):
    """Runs with the same key share one built model."""

    task: Task | None
    """If the model trains on that task's own rows."""
    seed: int | None
    """If the seed bears on the model."""


class Plan:
    def __init__(
        self, suite: Suite, folders: Mapping[str, Path], device: str, *, local: bool
    ) -> None:
        """`folders` says what the paths of models, and those of tasks, are relative to."""
        self.suite = suite
        self.device = device
        self.local = local
        self.models, self.tasks = resolve(suite, folders)
        _check(suite, self.models, self.tasks)
        self.corpus = Corpus.read(
            self.models, suite.train, suite.dev, suite.split, suite.encoding, suite.unwrap
        )
        self._seeded_tasks: dict[tuple[Task, int], SeededTask] = {}
        self._on_text = [task for task in self.tasks if self._trains_on_text(task)]
        self._check_text()
        self._recorder = Recorder(self.corpus, list(self._tested_on_training_text()))

    @property
    def seeds(self) -> range:
        """Those of a model whose training is random."""
        return range(self.suite.seed, self.suite.seed + (self.suite.seeds or SEEDS))

    def jobs(self) -> list[Job]:
        jobs: list[Job] = []
        for model in self.models:
            is_tuned = self.suite.tune and tuning.RATE in model.sweep
            jobs += self._jobs(model, self.tasks, self.seeds[:1] if is_tuned else self.seeds)
        return jobs

    def further_jobs(self, runs: Iterable[Run]) -> list[Job]:
        """What `--tune` must run next, given these finished runs: a rate, or the other seeds."""
        if not self.suite.tune:
            return []
        runs = list(runs)
        first = self.seeds[:1]
        others = self.seeds[1:]
        complete = {(run.model_label, run.task_label) for run in runs if run.seed in others}
        wanted: dict[tuple[Model, float, range], list[Task]] = defaultdict(list)
        for best, rate in tuning.next_rates(runs):
            model = next(model for model in self.models if _is_model_of(model, best))
            task = next(task for task in self.tasks if _is_task_of(task, best))
            if rate is not None:
                wanted[model, rate, first].append(task)
            elif (best.model_label, best.task_label) not in complete:
                wanted[model, best.sweep[tuning.RATE], others].append(task)
        return [
            job
            for (model, rate, seeds), tasks in wanted.items()
            for job in self._jobs(tuning.at_rate(model, rate), tasks, seeds)
        ]

    def _jobs(self, model: Model, tasks: Sequence[Task], seeds: range) -> Iterator[Job]:
        """Of these seeds, a model that is not random takes only those that bear on its result."""
        properties = model.properties
        first = self.suite.seed
        device = choose_device(self.device, model) if self.local else self.device
        builds: dict[_Build, list[tuple[SeededTask, Run]]] = defaultdict(list)
        for task in tasks:
            varies = properties.stochastic or (task.generated and self.suite.seeds is not None)
            own_seeds = [seed for seed in seeds if varies or seed == first]
            for seed in own_seeds:
                seeded = self._seeded(task, seed if task.generated else first)
                if task not in self._on_text and not properties.pretrained:
                    build = _Build(task, seed)
                else:
                    build = _Build(None, seed if properties.stochastic else None)
                builds[build].append((seeded, self._recorder.pending(model, seeded, seed, device)))
        return (Job(model, pending, self.corpus, device) for pending in builds.values())

    def _seeded(self, task: Task, seed: int) -> SeededTask:
        if (task, seed) not in self._seeded_tasks:
            text = None if task.generated or self.corpus.train is None else self.corpus.train.texts
            self._seeded_tasks[task, seed] = SeededTask.of(
                task, Setting(seed, self.corpus.split, text)
            )
        return self._seeded_tasks[task, seed]

    def _trains_on_text(self, task: Task) -> bool:
        return any(
            episode.train is None for episode in self._seeded(task, self.suite.seed).episodes
        )

    def _check_text(self) -> None:
        if self.corpus.train and not self._on_text:
            log.warning("--train is not used, as generated tasks bring their own training rows")
        for model, task in product(self.models, self._on_text):
            self.corpus.require(model, task.label)
            if model.sweep and not model.properties.stochastic and self.corpus.dev is None:
                raise InputError(
                    f"sweeping {model.label} on {task.label} needs --dev FILE to choose by"
                )

    def _tested_on_training_text(self) -> Iterator[Task]:
        if all(model.properties.pretrained for model in self.models):
            return
        for task in self._on_text:
            if self.suite.dev is not None:
                tests_on(task, Path(self.suite.dev), "--dev")
            if self.suite.train is not None and tests_on(task, Path(self.suite.train), "--train"):
                yield task


def _is_model_of(model: Model, run: Run) -> bool:
    """Whatever its learning rate."""
    same_setting = {**model.sweep, tuning.RATE: None} == {**run.sweep, tuning.RATE: None}
    return model.label == run.model and model.vary.items() <= run.vary.items() and same_setting


def _is_task_of(task: Task, run: Run) -> bool:
    return task.label == run.task and task.vary.items() <= run.vary.items()


def _check(suite: Suite, models: Sequence[Model], tasks: Sequence[Task]) -> None:
    check_seed(suite.seed)
    if suite.seeds is not None and suite.seeds < 1:
        raise InputError(f"--seeds must be at least 1, not {suite.seeds}")
    runs = len(models) * len(tasks) * (suite.seeds or 1)
    if runs > MAX_RUNS:
        raise InputError(f"this asks for {runs:,} runs; the limit is {MAX_RUNS:,}")
    labels = {"model": [model.label for model in models], "task": [task.label for task in tasks]}
    for floor, (kind, known) in product(suite.floors, labels.items()):
        if getattr(floor, kind) not in (None, *known):
            raise unknown(f"{kind} in a floor", getattr(floor, kind), set(known))
