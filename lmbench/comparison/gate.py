"""`lmbench compare`: did anything get worse?"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist

import numpy as np

from lmbench.comparison.pairing import (
    ROUNDING,
    Cell,
    Changes,
    cells,
    check_comparable,
    merit,
    pairs,
)
from lmbench.comparison.statistics import Evidence, over_runs, paired_p
from lmbench.errors import InputError
from lmbench.results import Results, ResultsLike, Summary, metric, summarise
from lmbench.settings import GATE_LEVEL, GATE_MARGIN
from lmbench.text import Floats

COLLAPSE = 0.2
"""The least gap between the worst old seed and the best new one that counts as a collapse."""
EXAMPLES = 3
_WORST = -1e3
"""Stands in for the merit of an infinite perplexity."""


@dataclass(frozen=True)
class Drop:
    slice: str
    metric: str
    base: float
    new: float
    p: float | None
    """Corrected for the number of figures. None for a collapse, which needs no test."""
    flipped: list[str]


@dataclass(frozen=True)
class Finding:
    """What became of one model on one task."""

    model: str
    task: str
    method: str = ""
    faults: list[str] = field(default_factory=list)
    """Runs or figures that are missing, failed or NaN."""
    drops: list[Drop] = field(default_factory=list)
    unseen: dict[str, float] = field(default_factory=dict)
    """The drops that could have passed unseen: in the main figure, and in the noisiest."""

    @property
    def regressed(self) -> bool:
        return bool(self.faults or self.drops)


@dataclass(frozen=True)
class Comparison:
    passed: bool
    findings: list[Finding]


def compare(
    base: ResultsLike, new: ResultsLike, *, level: float = GATE_LEVEL, margin: float = GATE_MARGIN
) -> Comparison:
    """`level` is the chance of a false alarm over the whole file. `margin` is the drop that is let
    pass where runs vary at random: in accuracy, or as a share of a perplexity."""
    if not (0 < level < 1 and margin >= 0):
        raise InputError("--level must lie between 0 and 1, and --margin must not be negative")
    olds, news = (
        {
            (task, each.model): each
            for task, models in summarise(Results.of(r).runs).items()
            for each in models
        }
        for r in (base, new)
    )
    gated = {key: old for key, old in olds.items() if old.done}
    if not gated:
        raise InputError("the base holds no finished run to compare with")
    findings = []
    for task, model in olds | news:
        old, now = gated.get((task, model)), news.get((task, model))
        faults = list(_faults(old, now, margin))
        if old and now and now.done:
            check_comparable(task, old.done, now.done, same_model=True)
        if faults or not (old and now):
            findings.append(Finding(model, task, "" if old else "not in the base", faults))
        else:
            findings.append(_judge(task, old, now, level / len(gated), margin))
    return Comparison(not any(finding.regressed for finding in findings), findings)


def _faults(old: Summary | None, now: Summary | None, margin: float) -> Iterator[str]:
    if now is None:
        yield from ["the run is missing"] if old else []
        return
    for run in now.runs:
        if run.status in {"failed", "pending"} or (old and run.status == "n/a"):
            yield f"seed {run.seed} is {run.status}: {run.reason}".removesuffix(": ")
        for name, figures in run.parts.items():
            nans = [key for key, value in figures.metrics.items() if math.isnan(value)]
            yield from (f"seed {run.seed}: {key} is NaN for {name or 'all'}" for key in nans)
    for part, name in _tested(old, now) if old and now.done else []:
        if now.estimate(part, name) is None:
            yield f"{name} is missing for {part or 'all'}"
    # A model can lower its perplexity by knowing fewer words.
    was, rate = (each and each.estimate("", "unknown_rate") for each in (old, now))
    if was and rate and rate.mean - was.mean > margin:
        yield f"the share of unknown words rose from {was.mean:.3f} to {rate.mean:.3f}"


def _tested(old: Summary, now: Summary) -> list[Cell]:
    """Perplexity is sliced by the training text, so its slices last only as long as that does."""
    retrained = old.done[0].provenance.train_hash != now.done[0].provenance.train_hash
    return [
        (part, name)
        for part, name in cells(old)
        if not (retrained and part and metric(name).of_mean)
    ]


def _judge(task: str, old: Summary, now: Summary, level: float, margin: float) -> Finding:
    tested = _tested(old, now)
    shared = list(pairs(old.done, now.done))
    changes = {cell: [c for a, b in shared if (c := Changes.of(a, b, cell))] for cell in tested}
    before, after = _merits(old, tested), _merits(now, tested)
    changed = any(
        len(each) < len(shared) or any(c.values.any() for c in each) for each in changes.values()
    )
    in_base = [old.done.index(a) for a, _ in shared]
    in_new = [now.done.index(b) for _, b in shared]
    changed |= not np.allclose(before[in_base], after[in_new], rtol=0, atol=2 * ROUNDING)
    if len(shared) >= len(now.done) and not changed:
        return Finding(old.model, task, "identical outcomes")

    stochastic = old.done[0].provenance.stochastic or now.done[0].provenance.stochastic
    if shared and not stochastic:
        method, margin = "paired test over items", 0
        evidence = _over_items([changes[cell] for cell in tested], level)
    else:
        method = f"test over {len(old.done)} and {len(now.done)} runs"
        noise = np.maximum(_noise(old, tested), _noise(now, tested))
        evidence = over_runs(before, after, noise, level, stochastic=stochastic)
    significant = (evidence.p <= level) & (before.mean(0) - after.mean(0) > margin)
    bar = _collapse(old, tested, before)
    collapsed = before.min(0) - after.max(0) >= bar
    drops = [
        _drop(old, now, tested[n], float(evidence.p[n]) if significant[n] else None)
        for n in np.flatnonzero(significant | collapsed)
    ]
    unseen = np.minimum(np.maximum(evidence.visible, margin), bar + np.ptp(before, axis=0))
    sizes = {"main": float(unseen[0]), "noisiest": float(unseen.max())} if tested else {}
    return Finding(old.model, task, method, [], drops, sizes)


def _merits(summary: Summary, tested: Sequence[Cell]) -> Floats:
    """[run, figure]. A run that lacks a figure takes the mean of the others."""
    columns = []
    for part, name in tested:
        seeds = [
            run.parts[part].metrics.get(name) if part in run.parts else None for run in summary.done
        ]
        known = np.array([np.nan if v is None else max(merit(v, name), _WORST) for v in seeds])
        columns.append(np.nan_to_num(known, nan=np.nanmean(known)))
    return np.array(columns).reshape(len(tested), len(summary.done)).T


def _noise(summary: Summary, tested: Sequence[Cell]) -> Floats:
    """The variance that drawing other items gives a run. Items from a file are never redrawn."""
    if not summary.done[0].provenance.generated:
        return np.zeros(len(tested))
    widths = [
        [
            merit(ends[1], name) - merit(ends[0], name)
            for f in summary.parts[part]
            if (ends := f.intervals.get(name))
        ]
        for part, name in tested
    ]
    return np.array([np.mean(np.square(each or [0])) for each in widths]) / (2 * 1.96) ** 2


def _over_items(changes: Sequence[Sequence[Changes]], level: float) -> Evidence:
    """Half of the level goes to the main figure, and the others share the rest."""
    shares = np.array([0.5, *[0.5 / max(len(changes) - 1, 1)] * (len(changes) - 1)])
    shares /= shares.sum()
    p, visible = [], []
    for seeds, share in zip(changes, shares, strict=True):
        values = np.concatenate([np.zeros(0), *(c.values * c.weights for c in seeds)])
        total = sum(c.weights.sum() for c in seeds) or 1
        p.append(min(paired_p(values) / share, 1))
        spread = NormalDist().inv_cdf(1 - level * share) * np.linalg.norm(
            values[np.isfinite(values)]
        )
        visible.append(max(spread, -math.log2(level * share)) / total)
    return Evidence(np.array(p), np.array(visible))


def _collapse(old: Summary, tested: Sequence[Cell], before: Floats) -> Floats:
    """The gap that is a collapse: half the way to chance, or the doubling of a cost."""
    chances = np.array([old.parts[part][0].chance or 0 for part, _ in tested])
    costs = np.array([bool(metric(name).of_mean) for _, name in tested], bool)
    return np.where(costs, math.log(2), np.maximum((before.mean(0) - chances) / 2, COLLAPSE))


def _drop(old: Summary, now: Summary, cell: Cell, p: float | None) -> Drop:
    flipped = []
    for a, b in pairs(old.done, now.done):
        changes = Changes.of(a, b, cell)
        if changes and cell[1] == next(iter(b.parts[cell[0]].metrics)):
            texts = b.parts[cell[0]].wrong_items()
            flipped += [texts[n] for n in changes.items[changes.values < 0].tolist() if n in texts]
    means = [estimate.mean for each in (old, now) if (estimate := each.estimate(*cell))]
    return Drop(
        *cell, means[0], means[1], p, sorted(set(flipped), key=lambda t: (len(t), t))[:EXAMPLES]
    )
