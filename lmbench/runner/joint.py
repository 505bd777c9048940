"""Tasks that judge all the models of a command together, as on the words that all of them know."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from lmbench.api import Joint
from lmbench.errors import NotApplicableError
from lmbench.results import Metrics, measure
from lmbench.runner.jobs import Finished
from lmbench.runner.seeded import SeededTask


def joint_items(seeded: SeededTask) -> Joint | None:
    """They come from a file, and are their task's only group of items."""
    groups = [items for episode in seeded.read or () for items in episode.items]
    return groups[0] if len(groups) == 1 and isinstance(groups[0], Joint) else None


def judge_together(finished: Sequence[tuple[SeededTask, Finished]]) -> Iterator[Finished]:
    """The runs whose metrics change once the others are known."""
    by_task = defaultdict(list)
    for seeded, each in finished:
        if each.run.status == "ok" and joint_items(seeded):
            by_task[seeded].append(each)
    for seeded, runs in by_task.items():
        items = joint_items(seeded)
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
            measure(run, measurement.tallies, seeded.task.spec.metrics)
            yield Finished(run, [measurement.columns])


def _unmeasured() -> dict[str, object]:
    blank = Metrics()
    return {name: getattr(blank, name) for name in blank.__struct_fields__} | {"slices": []}
