"""`lmbench compare`: did anything get worse?

For each model and task:

1. A run or a metric that is missing, failed, NaN or newly infinite is a regression.
2. The same outcomes as before pass.
3. Otherwise each metric of each slice gets one test, and a significant drop is a regression.

Only the tests can raise a false alarm, and their significance levels add up to `level`. Where they
have too little to go on, the gate says so instead of passing.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lmbench.building.recovering import ItemTexts
from lmbench.comparison.faults import faults
from lmbench.comparison.findings import Comparison, Drop, Finding
from lmbench.comparison.pairing import check_comparable
from lmbench.comparison.samples import Sample, samples
from lmbench.comparison.statistics import over_items, over_runs
from lmbench.errors import InputError
from lmbench.results import Results, ResultsLike, Summary, summarise
from lmbench.settings import GATE_LEVEL, GATE_MARGIN

FEWEST_RUNS = 4
"""In the base and the new results together, for a model whose training is random."""
COLLAPSE = 0.2
"""A fall of the overall metric that is never passed, even if it is not significant."""
EXAMPLES = 3


def compare(
    base: ResultsLike, new: ResultsLike, *, level: float = GATE_LEVEL, margin: float = GATE_MARGIN
) -> Comparison:
    """Find where the new results are significantly worse than the base.

    `level` is the chance of a false alarm over the whole file. `margin` is the drop that is let
    pass where runs vary at random: in accuracy, or as a share of a perplexity.

    If nothing regressed but something cannot be judged, it raises `InputError`.
    """
    if not (0 < level < 1 and margin >= 0):
        raise InputError("--level must lie between 0 and 1, and --margin must not be negative")
    olds = _by_task_and_model(base)
    news = _by_task_and_model(new)
    _check_finished(olds)
    gated = {key: old for key, old in olds.items() if old.done}
    if not gated:
        raise InputError("the base holds no finished run to compare with")
    judge = _Judge(level / len(gated), margin, ItemTexts([new]))
    findings = []
    for task, model in olds | news:
        old = gated.get((task, model))
        now = news.get((task, model))
        if old and now and now.done:
            check_comparable(task, old.done, now.done, same_model=True)
        finding = Finding(model, task, "" if old else "not in the base", list(faults(old, now)))
        if old and now and not finding.faults:
            finding = judge(finding, old, now)
        sizes = {name: side.size for name, side in (("base", old), ("new", now)) if side}
        findings.append(replace(finding, sizes=sizes))
    regressed = any(finding.regressed for finding in findings)
    undecided = [
        f"{each.model} on {each.task}: {each.undecided}" for each in findings if each.undecided
    ]
    if undecided and not regressed:
        raise InputError("\n".join(f"cannot judge {reason}" for reason in undecided))
    return Comparison(not regressed, findings)


def _by_task_and_model(results: ResultsLike) -> dict[tuple[str, str], Summary]:
    tasks = summarise(Results.of(results).runs)
    return {(task, each.model): each for task, models in tasks.items() for each in models}


def _check_finished(base: dict[tuple[str, str], Summary]) -> None:
    """A model that the base lacks would never be gated."""
    for (task, model), summary in base.items():
        for run in summary.tried:
            if run.status == "pending" or (run.status == "failed" and not summary.done):
                raise InputError(
                    f"the base is unfinished: seed {run.seed} of {model} on {task} is "
                    f"{run.status}; finish it with `lmbench run ... --resume`"
                )


@dataclass(frozen=True)
class _Judge:
    level: float
    """The share of the significance level that one model on one task gets."""
    margin: float
    texts: ItemTexts

    def __call__(self, finding: Finding, old: Summary, now: Summary) -> Finding:
        every = list(samples(old, now))
        if not any(part.outcomes for seeds in old.parts.values() for part in seeds):
            return replace(finding, method="a diagnostic, which is not gated")
        if not every:
            return replace(finding, undecided="no metric covers the same words in both")
        if all(sample.unchanged for sample in every):
            return replace(finding, method="identical outcomes")

        runs = f"{len(old.done)} and {len(now.done)} runs"
        if every[0].random_training and len(old.done) + len(now.done) < FEWEST_RUNS:
            reason = f"too few seeds: {runs} do not show how seeds vary; give the base --seeds 20"
            return replace(finding, undecided=reason)

        tested = [sample for sample in every if sample.metric.direction]
        drops, unseen = [], []
        for sample, share in zip(tested, _shares(len(tested)), strict=True):
            level = self.level * share
            test = over_items if sample.is_paired else over_runs
            p, visible = test(sample, level)
            margin = self.margin if sample.varies_with_seed else 0
            if p <= level and not sample.fall <= margin:  # A fall from infinity is NaN.
                drops.append(self._drop(sample, p / share))
            unseen.append(max(sample.fall_by(visible), margin))
        return replace(
            finding,
            method="paired test over items" if every[0].is_paired else f"test over {runs}",
            drops=drops,
            unseen={"main": unseen[0], "noisiest": max(unseen)} if unseen else {},
            undecided="" if drops else next(_doubts(every), ""),
        )

    def _drop(self, sample: Sample, p: float) -> Drop:
        flipped = set()
        for base, new in sample.pairs:
            if sample.metric.name == new.part.main:
                texts = self.texts.wrong_items(new.run, new.part)
                fell = np.flatnonzero(sample.metric.sign * base.changes_to(new) < 0)
                flipped |= {texts[number] for number in fell.tolist() if number in texts}
        shortest = sorted(flipped, key=lambda text: (len(text), text))[:EXAMPLES]
        return Drop(sample.slice, sample.metric.name, *sample.values, p, shortest, sample.metric)


def _shares(tests: int) -> list[float]:
    """Half of the significance level goes to the overall metric. The others share the rest."""
    if tests < 2:
        return [1.0] * tests
    return [0.5, *[0.5 / (tests - 1)] * (tests - 1)]


def _doubts(every: Sequence[Sample]) -> Iterator[str]:
    """Why a model that no test has failed still cannot be passed."""
    for sample in every:
        if sample.metric.direction is None and not sample.unchanged:
            yield (
                f"its task does not declare whether {sample.metric.name} should be higher or "
                "lower; list it in the TaskSpec's `metrics`"
            )
    overall = every[0]
    if overall.metric.direction and overall.least_fall >= COLLAPSE:
        base, new = overall.values
        yield (
            f"{overall.metric.name} went from {base:.3f} to {new:.3f}, but there are too few "
            f"{'seeds' if overall.random_training else 'items'} to rule out chance"
        )
