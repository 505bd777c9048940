"""`lmbench run`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from lmbench.building.corpus import PathLike
from lmbench.building.naming import ModelLike, Several, TaskLike
from lmbench.errors import InputError
from lmbench.progress import track
from lmbench.results import Results
from lmbench.runner.dispatch import dispatch
from lmbench.runner.journal import Journal
from lmbench.runner.outfile import claim
from lmbench.runner.plan import plan
from lmbench.runner.suite import Suite
from lmbench.runner.trials import forget_trials
from lmbench.text import Split


def run(
    models: Several[ModelLike] = (),
    tasks: Several[TaskLike] = (),
    *,
    suite: PathLike | None = None,
    train: PathLike | None = None,
    dev: PathLike | None = None,
    split: Split | None = None,
    encoding: str | None = None,
    unwrap: bool | None = None,
    seed: int | None = None,
    seeds: int | None = None,
    sweep: Mapping[str, Sequence[object]] | None = None,
    plugins: Iterable[object] = (),
    device: str = "auto",
    jobs: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
) -> Results:
    """Run every model on every task. Bad input raises `InputError` before any training.

    Arguments take precedence over the `suite` file. A run that fails is recorded, and the others
    go on: see `Results.passed`.
    """
    if resume and out is None:
        raise InputError("--resume needs --out, the file to go on with")
    if min(1 if count is None else count for count in (jobs, threads)) < 1:
        raise InputError("--jobs and --threads must be at least 1")
    base = Suite() if suite is None else Suite.read(Path(suite))
    wanted = (
        base.but(models=models, tasks=tasks, plugins=[*base.plugins, *plugins])
        .but(train=train, dev=dev, split=split, encoding=encoding, unwrap=unwrap)
        .but(seed=seed, seeds=seeds, sweep=sweep)
    )
    folders = {
        key: Path(suite or "").parent if getattr(wanted, key) is getattr(base, key) else Path()
        for key in ("models", "tasks")
    }
    with ExitStack() as stack:
        stack.callback(forget_trials)
        file = None if out is None else stack.enter_context(claim(Path(out)))
        planned = plan(wanted, folders, device, local=scheduler is None)
        journal = Journal((blank for job in planned for _, blank in job.pending), file)
        if file and resume and file.path.exists():
            journal.resume(file)
        journal.checkpoint()
        left = [
            replace(job, pending=[p for p in job.pending if journal.lacks(p[1])]) for job in planned
        ]
        left = [job for job in left if job.pending]
        try:
            with closing(dispatch(left, jobs, threads, scheduler)) as finished:
                for done in track(finished, "runs", sum(len(job.pending) for job in left)):
                    journal.add(done)
        finally:
            journal.flush()
        return journal.close(wanted.floors)
