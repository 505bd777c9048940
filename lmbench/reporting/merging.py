"""The runs of several result files, as one list."""

from collections.abc import Sequence

from msgspec.structs import replace

from lmbench.errors import InputError
from lmbench.results import Results, ResultsLike, Run


def merged(sources: Sequence[ResultsLike]) -> list[Run]:
    """Files may add models, tasks or seeds. What only shares a label is told apart by its file.

    A run that several files hold counts once.
    """
    runs: list[Run] = []
    seen: set[str] = set()
    for number, source in enumerate(sources, 1):
        name = f"file {number}" if isinstance(source, Results) else str(source)
        held = {_identity(run): run for run in Results.of(source).runs}
        added = [run for identity, run in held.items() if identity not in seen]
        seen |= held.keys()
        runs += _told_apart(added, runs, name)
    if not runs:
        raise InputError("there are no runs to report")
    return runs


def _told_apart(added: Sequence[Run], earlier: Sequence[Run], file: str) -> list[Run]:
    """The added runs. A task or model that differs from the earlier one gains the file's name."""
    taken = {(_point(run), run.seed) for run in earlier}
    tasks = {run.task_label: _task_identity(run) for run in earlier if run.status == "ok"}
    models = {_point(run): _model_identity(run) for run in earlier}
    other_tasks, other_models = set(), set()
    for run in added:
        if run.status == "ok" and tasks.get(run.task_label) not in (None, _task_identity(run)):
            other_tasks.add(run.task)
        if (_point(run), run.seed) in taken or models.get(_point(run)) not in (
            None,
            _model_identity(run),
        ):
            other_models.add((run.model, run.task))

    renamed = []
    for run in added:
        if run.task in other_tasks:
            run = replace(run, task=f"{run.task} ({file})")
        elif (run.model, run.task) in other_models:
            run = replace(run, model=f"{run.model} ({file})")
        renamed.append(run)
    return renamed


def _task_identity(run: Run) -> object:
    source = run.provenance
    return (
        source.task_name,
        source.task_version,
        source.task_options,
        source.generated or source.items_hash,
    )


def _model_identity(run: Run) -> object:
    source = run.provenance
    return source.family, source.options, source.convention, source.generated or source.train_hash


def _identity(run: Run) -> str:
    place = _point(run), run.seed, run.sweep
    return repr(
        (place, run.status, _task_identity(run), _model_identity(run), run.metrics, run.outcomes)
    )


def _point(run: Run) -> tuple[str, str, int | None]:
    return run.model_label, run.task_label, run.step
