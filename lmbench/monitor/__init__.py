"""Measuring a model again and again while it trains."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from operator import index
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lmbench.api import Setting
from lmbench.building.builder import check_seed
from lmbench.building.corpus import Corpus, PathLike
from lmbench.building.naming import (
    ModelLike,
    Several,
    TaskLike,
    expand,
    frames_of,
    name_all,
    one_model,
)
from lmbench.errors import InputError, log
from lmbench.registry import Registry, Task
from lmbench.results import Results, Run
from lmbench.runner.jobs import Job
from lmbench.runner.journal import slot
from lmbench.runner.outfile import claim
from lmbench.runner.provenance import Recorder
from lmbench.runner.seeded import SeededTask
from lmbench.text import Split

if TYPE_CHECKING:
    from transformers import Trainer, TrainerCallback


class Monitor:
    """Reads its tasks once, and scores them with the model's present weights at each call.

    After each call, `out` is a result file with a run for each step and task. Runs that it held
    before are kept, unless their step comes again.
    """

    def __init__(
        self,
        tasks: Several[TaskLike],
        *,
        out: PathLike | None = None,
        slices: bool = False,
        split: Split | None = None,
        seed: int = 0,
        plugins: Iterable[object] = (),
    ) -> None:
        check_seed(seed)
        self._out = None if out is None else Path(out)
        self._slices = slices
        self._seed = seed
        self._plugins = list(plugins)
        self._corpus = Corpus.read([], None, None, split, None, None)
        setting = Setting(seed, self._corpus.split)
        self._seeded_tasks = [
            SeededTask(task, setting, task.spec.episodes(task.options, setting))
            for task in _tasks(tasks, self._plugins)
        ]
        self._planned_for: ModelLike | None = None
        self._planned: Job | None = None
        self._measured: list[Run] = []
        self.results = Results(runs=[])
        """The runs of all steps so far."""
        if self._out is not None:
            with claim(self._out):
                self.results = self._on_disk(self._out)
            self._refuse_other_tasks()

    def __call__(self, model: ModelLike, step: int) -> dict[str, float]:
        """Each metric under the name `TASK/METRIC`, and with `slices` also `TASK/SLICE/METRIC`.

        A task that fails is logged and left out, so that it does not stop a training.
        """
        import torch

        step = index(step)
        job = replace(self._job(model), threads=torch.get_num_threads())
        runs = [finished.run for finished in job.runs()]
        for run in runs:
            run.step = step
            if run.status != "ok":
                log.warning("%s has no %s at step %d: %s", run.model, run.task, step, run.reason)
            elif not run.metrics:
                log.warning("%s: every item is too long for %s", run.task, run.model)
        self._record(runs)
        return {name: value for run in runs for name, value in self._metrics(run)}

    def callback(
        self, trainer: "Trainer", *, every: int, tokenizer: Any = None, **options: Any
    ) -> "TrainerCallback":
        """For `trainer.add_callback`. It measures at the start, every so many steps and at the end.

        The metrics go to the trainer's loggers. `options` are those of `subword.wrap`.
        """
        from lmbench.monitor.callback import MonitorCallback

        return MonitorCallback(self, trainer, every, tokenizer, options)

    def _refuse_other_tasks(self) -> None:
        """One curve would otherwise join the scores of different items."""
        hashes = {seeded.task.label: seeded.items_hash for seeded in self._seeded_tasks}
        for run in self.results.runs:
            earlier = run.provenance.items_hash
            if earlier and hashes.get(run.task, earlier) != earlier:
                raise InputError(
                    f"{self._out}: it holds {run.task} with other items; name another file or task"
                )

    def _job(self, given: ModelLike) -> Job:
        if self._planned is None or self._planned_for is not given:
            model = one_model(given, self._plugins)
            if not model.properties.pretrained:
                raise InputError(
                    f"{model.label} has no weights to monitor; give a model from subword.wrap"
                )
            recorder = Recorder(self._corpus, [])
            pending = [
                (task, recorder.pending(model, task, self._seed, "auto"))
                for task in self._seeded_tasks
            ]
            self._planned = Job(model, pending, self._corpus, "auto")
            self._planned_for = given
        return self._planned

    def _metrics(self, run: Run) -> Iterator[tuple[str, float]]:
        parts = run.parts if self._slices else {"": run}
        for name, part in parts.items():
            prefix = f"{run.task}/{name}" if name else run.task
            yield from ((f"{prefix}/{key}", float(value)) for key, value in part.metrics.items())

    def _record(self, runs: list[Run]) -> None:
        """The file is read again each time, since another monitor may share it."""
        self._measured += runs
        self.results = _joined(self.results.runs, runs)
        if self._out is None:
            return
        try:
            with claim(self._out):
                self.results = _joined(self._on_disk(self._out).runs, self._measured)
                self.results.save(self._out)
        except InputError as error:
            log.warning("%s; it will be tried again at the next step", error)

    @staticmethod
    def _on_disk(out: Path) -> Results:
        is_new = not out.exists() or out.stat().st_size == 0
        return Results(runs=[]) if is_new else Results.load(out)


def _tasks(given: Several[TaskLike], plugins: list[object]) -> list[Task]:
    """Tasks that are given as objects are added to `plugins`."""
    names = name_all(given, plugins)
    frames = frames_of(given)
    registry = Registry(plugins)
    tasks = []
    for label, text in expand("task", names, registry).items():
        changes = {"path": frames[label]} if label in frames else {}
        tasks.append(Task.resolve(registry, text, label, changes=changes))
    return tasks


def _joined(earlier: list[Run], later: list[Run]) -> Results:
    by_point = {(*slot(run), run.step): run for run in [*earlier, *later]}
    return Results(runs=sorted(by_point.values(), key=lambda run: run.step or 0))
