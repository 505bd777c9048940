"""Tasks that judge all the models of a command together, as on the words that all of them know."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from lmbench.api import Joint
from lmbench.errors import NotApplicableError
from lmbench.results import Figures, measure
from lmbench.runner.jobs import Finished
from lmbench.runner.trials import Trial


def joint_items(trial: Trial) -> Joint | None:
    """They come from a file, and are their task's only group of items."""
    groups = [items for episode in trial.read or () for items in episode.items]
    return groups[0] if len(groups) == 1 and isinstance(groups[0], Joint) else None


def judge_together(finished: Sequence[tuple[Trial, Finished]]) -> Iterator[Finished]:
    """The runs whose metrics change once the others are known."""
    by_trial = defaultdict(list)
    for trial, each in finished:
        if each.run.status == "ok" and joint_items(trial):
            by_trial[trial].append(each)
    for trial, runs in by_trial.items():
        items = joint_items(trial)
        if items is None or len(runs) < 2:
            continue
        try:
            measurements = items.measure_together([each.columns[0] for each in runs])
        except NotApplicableError as lack:
            reason = f"with the other models, {lack}"
            for each in runs:
                yield Finished(replace(each.run, **_unmeasured(), status="n/a", reason=reason))
            continue
        for each, measurement in zip(runs, measurements, strict=True):
            run = replace(
                each.run, **_unmeasured(), counts={**each.run.counts, **measurement.counts}
            )
            measure(run, measurement.tallies, trial.task.spec.metrics)
            yield Finished(run, [measurement.columns])


def _unmeasured() -> dict[str, object]:
    blank = Figures()
    return {name: getattr(blank, name) for name in blank.__struct_fields__} | {"slices": []}
