"""Which runs may be compared, and which of them took the same items."""

from collections.abc import Iterator, Sequence

from lmbench.errors import InputError
from lmbench.results import Run


def check_comparable(
    task: str, one: Sequence[Run], other: Sequence[Run], *, same_model: bool
) -> None:
    for what, before, after in _settings(one[0], other[0], same_model):
        if before != after:
            raise InputError(f"{task}: cannot be compared: {what} is {before!r} and {after!r}")
    for a, b in paired_runs(one, other):
        if a.provenance.items_hash != b.provenance.items_hash:
            what = f"the items of seed {a.seed}" if a.provenance.generated else "the test files"
            raise InputError(f"{task}: cannot be compared: {what} differ")


def _settings(one: Run, other: Run, same_model: bool) -> Iterator[tuple[str, object, object]]:
    """What must be equal. A later lmbench may add options and conventions, which are left out."""
    ours = one.provenance
    theirs = other.provenance
    yield "the task", ours.task_name, theirs.task_name
    yield "the task's version", ours.task_version, theirs.task_version
    same_items = not ours.generated and ours.items_hash == theirs.items_hash
    for key, value in ours.task_options.items():
        now = theirs.task_options.get(key, value)
        auto_came_to_the_same = same_items and None in (value, now)
        if not auto_came_to_the_same:
            yield f"the task option {key}", value, now
    for key, value in ours.convention.items():
        # Two models may each have conventions, and special tokens, that the other lacks.
        if same_model or (key in theirs.convention and key != "tokens"):
            yield f"the scoring convention {key}", value, theirs.convention.get(key)


def paired_runs(one: Sequence[Run], other: Sequence[Run]) -> list[tuple[Run, Run]]:
    """Runs on the same items: those of one seed or, on a file, the seeds taken in turn."""
    if one[0].provenance.generated:
        by_seed = {run.seed: run for run in other}
        return [(run, by_seed[run.seed]) for run in one if run.seed in by_seed]
    if len(one) == 1:
        return [(one[0], run) for run in other]
    if len(other) == 1:
        return [(run, other[0]) for run in one]
    return list(zip(one, other, strict=False))
