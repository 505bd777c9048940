"""`lmbench run`."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from lmbench.building.corpus import PathLike
from lmbench.building.naming import ModelLike, Several, TaskLike
from lmbench.commands.tablefiles import TableFile
from lmbench.errors import InputError
from lmbench.results import Results
from lmbench.runner.execution import Execution, Workers
from lmbench.runner.journal import Journal, UnsavedError
from lmbench.runner.outfile import claim
from lmbench.runner.plan import Plan
from lmbench.runner.seeded import forget_episodes
from lmbench.runner.suite import Suite
from lmbench.text import Split

ITEM_MARKS = ("seed", "logprob", "margin", "outcome", "weight")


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
    vary: Mapping[str, Sequence[object]] | None = None,
    tune: bool | None = None,
    plugins: Iterable[object] = (),
    device: str = "auto",
    jobs: int | None = None,
    threads: int | None = None,
    scheduler: str | None = None,
    out: PathLike | None = None,
    resume: bool = False,
    items: PathLike | bool = True,
) -> Results:
    """Run every model on every task. Bad input raises `InputError` before any training.

    Arguments take precedence over the `suite` file. A run that fails is recorded, and the others
    go on: see `Results.passed`. The results keep each item's scores for `item_table`, unless
    `items` is False. As a path, it is also where that table is written.
    """
    if resume and out is None:
        raise InputError("--resume needs --out, the file to go on with")
    if any(count is not None and count < 1 for count in (jobs, threads)):
        raise InputError("--jobs and --threads must be at least 1")
    base = Suite() if suite is None else Suite.read(Path(suite))
    wanted = (
        base.but(models=models, tasks=tasks, plugins=[*base.plugins, *plugins])
        .but(train=train, dev=dev, split=split, encoding=encoding, unwrap=unwrap)
        .but(seed=seed, seeds=seeds, sweep=sweep, vary=vary, tune=tune)
    )
    suite_folder = Path(suite or "").parent  # Paths in what the suite names are relative to it.
    folders = {
        "models": suite_folder if wanted.models is base.models else Path(),
        "tasks": suite_folder if wanted.tasks is base.tasks else Path(),
    }
    table_file = None if isinstance(items, bool) else TableFile(Path(items), ITEM_MARKS)
    if table_file and out and table_file.path.resolve() == Path(out).resolve():
        raise InputError("--out and --items name the same file")
    with ExitStack() as stack:
        stack.callback(forget_episodes)
        file = None if out is None else stack.enter_context(claim(Path(out)))
        plan = Plan(wanted, folders, device, local=scheduler is None)
        if table_file:
            _check_not_an_input(table_file.path, plan)
        first_jobs = plan.jobs()
        journal = Journal((blank for job in first_jobs for _, blank in job.pending), file)
        execution = Execution(plan, journal, Workers(jobs, threads, scheduler), bool(items))
        if file and resume and file.path.exists():
            execution.resume(first_jobs, needs_items=table_file is not None)
        elif file:
            file.shards.clear()
        execution.complete(first_jobs)
        results = journal.close(wanted.floors)
    if (item_scores := execution.item_scores()) is not None:
        results.keep_items(item_scores)
    if table_file:
        try:
            table_file.write(results.item_table())
        except InputError as error:
            raise UnsavedError(error, results) from None
    return results


def _check_not_an_input(path: Path, plan: Plan) -> None:
    named = (value for task in plan.tasks for value in vars(task.options).values())
    if any(path.resolve() == value.resolve() for value in named if isinstance(value, Path)):
        raise InputError(f"{path}: a task reads it; name another --items")
