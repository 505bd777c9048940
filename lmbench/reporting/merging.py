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
        earlier = {(_point(run), run.seed) for run in runs}
        firsts = {run.task_label: _posed(run) for run in runs if run.status == "ok"}
        made = {_point(run): _made(run) for run in runs}
        other_tasks = {
            r.task
            for r in added
            if r.status == "ok" and firsts.get(r.task_label, _posed(r)) != _posed(r)
        }
        other_models = {
            (run.model, run.task)
            for run in added
            if (_point(run), run.seed) in earlier or made.get(_point(run), _made(run)) != _made(run)
        }
        for run in added:
            if run.task in other_tasks:
                run = replace(run, task=f"{run.task} ({name})")
            elif (run.model, run.task) in other_models:
                run = replace(run, model=f"{run.model} ({name})")
            runs.append(run)
    if not runs:
        raise InputError("there are no runs to report")
    return runs


def _posed(run: Run) -> object:
    made = run.provenance
    return made.task_name, made.task_version, made.task_options, made.generated or made.items_hash


def _made(run: Run) -> object:
    made = run.provenance
    return made.family, made.options, made.convention, made.generated or made.train_hash


def _identity(run: Run) -> str:
    place = _point(run), run.seed, run.sweep
    return repr((place, run.status, _posed(run), _made(run), run.metrics, run.outcomes))


def _point(run: Run) -> tuple[str, str, int | None]:
    return run.model_label, run.task_label, run.step
