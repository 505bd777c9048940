"""`lmbench run`."""

import logging
from collections.abc import Iterable
from pathlib import Path

from lmbench.errors import InputError
from lmbench.files import check_writable
from lmbench.progress import track
from lmbench.registry import Model, Registry, Task
from lmbench.results import Results
from lmbench.runner.corpus import Corpus, PathLike
from lmbench.runner.devices import cores
from lmbench.runner.naming import ModelLike, Several, TaskLike, name_all
from lmbench.runner.plan import plan
from lmbench.text import Split

log = logging.getLogger("lmbench")


def run(
    models: Several[ModelLike],
    tasks: Several[TaskLike],
    *,
    train: PathLike | None = None,
    dev: PathLike | None = None,
    split: Split | None = None,
    seed: int = 0,
    seeds: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    out: PathLike | None = None,
    plugins: Iterable[object] = (),
) -> Results:
    """Run every model on every task. Bad input raises `InputError` before any training."""
    extra = list(plugins)
    model_names, task_names = name_all("model", models, extra), name_all("task", tasks, extra)
    registry = Registry(extra)
    chosen = [Model.resolve(registry, text, label) for label, text in model_names.items()]
    posed = [Task.resolve(registry, text, label) for label, text in task_names.items()]
    if out is not None:
        if Path(out).is_dir():
            raise InputError(f"{out}: is a folder")
        check_writable(Path(out))
    corpus = Corpus.read(chosen, train, dev, split)
    jobs = plan(
        chosen, posed, corpus, seed=seed, seeds=seeds, device=device, threads=threads or cores()
    )
    results = Results(runs=[])
    for done in track(
        (run for job in jobs for run in job.runs()), "runs", sum(len(j.tests) for j in jobs)
    ):
        results.runs.append(done)
        if done.status == "failed":
            log.error("%s failed on %s, seed %d: %s", done.model, done.task, done.seed, done.reason)
    results.runs.sort(
        key=lambda run: (
            list(model_names).index(run.model),
            list(task_names).index(run.task),
            run.seed,
        )
    )
    if out is not None:
        results.save(out)
    return results
